# What jit()'s VM needs from R for S4.

# An entry for R's list of handlers, which rewords an error as R does while it selects a method. And
# the body of R's own handler, which can show in the call of that error.
selection_handler <- function(generic, parameter) {
  wording <- "error in evaluating the argument '%s' in selecting a method for function '%s': %s"
  names <- c(as.character(parameter), as.character(generic))
  reword <- function(cond) {
    gettextf(wording, names[[1L]], names[[2L]], conditionMessage(cond)[[1L]], domain = "methods")
  }
  handler <- eval(str2lang("function(cond) { stop(reword(cond), domain = NA) }"))
  list(
    list("error", globalenv(), compiler::cmpfun(handler), NULL, NULL),
    str2lang(".Internal(C_tryCatchHelper(addr, 1L, cond))")
  )
}

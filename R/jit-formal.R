# What jit()'s VM needs from R for S4.

# An entry for R's list of handlers, which rewords an error as R does while it selects a method. And
# the body of R's own handler, which can show in the call of that error.
selection_handler <- function(generic, parameter) {
  wording <- "error in evaluating the argument '%s' in selecting a method for function '%s': %s"
  names <- c(as.character(parameter), as.character(generic))
  reword <- function(cond) { # nolint: object_usage_linter.
    cause <- conditionMessage(cond)
    if (!is.character(cause)) {
      gettextf("unexpected type '%s' for condition message", typeof(cause), domain = "methods")
    } else if (length(cause) != 1L) {
      gettext("condition message must be length 1", domain = "methods")
    } else {
      gettextf(wording, names[[1L]], names[[2L]], cause, domain = "methods")
    }
  }
  handler <- eval(str2lang("function(cond) { .Call(C_jit_raise, enc2native(reword(cond))) }"))
  list(
    list("error", globalenv(), compiler::cmpfun(handler), NULL, NULL),
    str2lang(".Internal(C_tryCatchHelper(addr, 1L, cond))")
  )
}

loading_sets_generic <- function() {
  loader <- methods::getMethod("loadMethod", "MethodDefinition", where = asNamespace("methods"))
  any(grepl("\".Generic\"", deparse(body(loader)), fixed = TRUE))
}

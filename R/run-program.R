#' Run a program
#'
#' @section Engines:
#' All engines give the same results. `"native"` compiles the program to machine code at once, and
#' `"auto"` does so when a loop or recursion makes that pay. The program keeps its machine code for
#' later runs.
#'
#' On R's values, native code handles plain scalars. R still does whatever it must, such as an
#' operation on vectors, a warning or `print`, and native code takes over again at the next loop or
#' call. It needs fixed stack effects: the stack's depth at an instruction must not depend on the
#' path to it. `"native"` says where a program breaks this rule, and `"auto"` interprets it.
#'
#' @param prog A program from [assemble()], [program()], [compile_expr()] or [compile_script()];
#'   bytecode from [asm()]; or a machine from [init_vm()], which carries on from where it is.
#' @param envir Where variables are read and written. A machine uses its own unless this is given.
#' @param engine `"auto"`, `"interpreter"` or `"native"`.
#' @param stack_limit The most values on the stack, and the most nested calls. For a typed program
#'   it counts only calls. `NULL` gives the limits in [rbc_limits()].
#' @return The top of the stack at `halt` or at the end; `NULL`, invisibly, if the stack is empty.
#' @seealso [rbc_error] for the errors, and [trace_program()] to watch a run.
#' @export
#' @examples
#' triangle <- assemble("
#'   push 0
#'   again: load n; add
#'   load n; push 1; sub; dup; store n
#'   jump_if_true again
#' ")
#' n <- 1e6
#' run_program(triangle)
#'
#' variables <- list2env(list(n = 10))
#' run_program(triangle, variables, engine = "interpreter")
#' variables$n
run_program <- function(prog, envir = new.env(parent = parent.frame()),
                        engine = c("auto", "interpreter", "native"), stack_limit = NULL) {
  if (!is.list(prog) && typeof(prog) == "bytecode") {
    carried <- carried_program(prog)
    if (is.null(carried)) {
      return(run_bytecode(prog, envir))
    }
    prog <- carried
  }
  result <- if (is.environment(prog)) {
    run_vm(prog, if (!missing(envir)) envir, engine, stack_limit)
  } else if (missing(envir)) {
    .Call(C_run_program, prog, NULL, function() envir, engine, stack_limit)
  } else {
    .Call(C_run_program, prog, envir, NULL, engine, stack_limit)
  }
  if (length(result) > 0L) result[[1L]] else invisible()
}

# What the machine asks of R. Each `try_` function gives its value in a list, or R's message if R
# refuses. An error with a class of its own passes through.

# Forcing `leave` returns from this frame, at a fraction of the cost of tryCatch().
try_simply <- function(code, leave = return(refusal)) {
  refusal <- NULL
  withCallingHandlers(list(code), simpleError = function(failure) {
    refusal <<- conditionMessage(failure)
    if (!grepl("time limit", refusal, fixed = TRUE)) leave
  })
}

# The call is made from `envir`, whose S3 methods count, but which cannot hide the function.
try_base <- function(name, arguments, envir) {
  scope <- new.env(FALSE, envir)
  scope[[as.character(name)]] <- baseenv()[[as.character(name)]]
  for (i in seq_along(arguments)) {
    if (is.language(arguments[[i]])) arguments[[i]] <- enquote(arguments[[i]])
  }
  try_simply(eval(as.call(c(name, arguments)), scope))
}

try_condition <- function(condition) {
  try_simply(if (condition) TRUE else FALSE)
}

try_assign <- function(name, value, envir) {
  try_simply(assign(as.character(name), value, envir))
}

# The variables that a misspelt name may have meant.
visible_names <- function(envir) {
  found <- "pi"
  while (!identical(envir, emptyenv())) {
    found <- c(found, names(envir))
    envir <- if (identical(envir, topenv(envir))) emptyenv() else parent.env(envir)
  }
  found
}

check_envir <- function(envir) {
  if (!is.environment(envir)) abort("type", "`envir` must be an environment")
  envir
}

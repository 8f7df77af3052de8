#' Call a script's function from R
#'
#' Runs the script's top level once, and returns an R function with the script's parameter names.
#' The globals persist from call to call.
#'
#' | Script | From R | To R |
#' |---|---|---|
#' | `bool` | `TRUE` or `FALSE` | logical |
#' | `int` | An integer or a whole double | integer |
#' | `long` | The same up to 2^53, or a string of digits | double |
#' | `float`, `double` | An integer or a double | double |
#' | `string` | A string | character |
#' | 1-D or 2-D array | A vector or a matrix; a list for structs and objects | The same |
#' | 1-D array of structs | Also a data frame with exactly the fields' names | A list |
#' | struct | A list with exactly the fields' names | A named list |
#' | object | Any value, or `NULL` for null | The same |
#'
#' A value that does not fit, either way, is an `rbc_runtime_error`: `NA` never fits, though `NaN`
#' does. Arguments are never modified. A double vector given for `double[]`, or an integer one for
#' `int[]`, is read in place, and copied only if the script changes it or keeps it.
#'
#' So a function with reference parameters gives their final values, after its own result if it has
#' one: alone if that makes one value, and otherwise in a list with the names `value` and theirs.
#'
#' The function can be saved or sent to another process. There the top level runs again at the first
#' call, so the globals start afresh, from the values that `envir` had when the function was made.
#'
#' @param x A program from [compile_script()].
#' @param name The function's name, such as `"fib"` or `"geometry::area"`. It may be left out if
#'   the script has only one function.
#' @param engine As for [run_program()].
#' @param envir Where globals with no initialiser start from. It is not changed.
#' @param share An earlier result of `as.function()` on the same program. The two functions then
#'   have the same globals and engine, and the top level does not run again.
#' @param ... Not used.
#' @return A function.
#' @export
#' @examples
#' prog <- compile_script("
#'   long calls;
#'   long fib(int n) { calls++; return n < 2 ? n : fib(n - 1) + fib(n - 2); }
#'   long count() { return calls; }
#' ")
#' fib <- as.function(prog, "fib")
#' fib(n = 30)
#'
#' count <- as.function(prog, "count", share = fib)
#' count()
as.function.rbc_program <- function(x, name = NULL, engine = c("auto", "interpreter", "native"),
                                    envir = emptyenv(), share = NULL, ...) {
  if (...length() > 0L) abort("type", "as.function() has no use for further arguments")
  found <- unwrap(.Call(C_find_function, x, name))
  scope <- if (is.null(share)) new_script_scope(x, envir, engine) else shared_scope(share, x)
  formals <- rep(as.list(formals(function(x) NULL)), length(found$parameters))
  body <- script_call(found, scope$.script)
  f <- as.function(c(stats::setNames(formals, found$parameters), body), scope)
  # R would never compile a function so small, and bytecode has a quick way to `.Call()`.
  code <- try_compile_body(f)
  if (is.null(code)) f else make_closure(formals(f), code, scope)
}

# The body of the function that C_find_function has `found`. It holds the `script` itself,
# which saves a look-up in each call.
script_call <- function(found, script) {
  # A parameter may have the name of something that the body needs.
  ours <- function(name, package = "base") {
    if (name %in% found$parameters) call(":::", package, name) else as.name(name)
  }
  values <- lapply(found$parameters, as.name)
  is_few <- length(values) <= 4L
  entry <- ours(if (is_few) "C_call_script_4" else "C_call_script", "rbc")
  arguments <- if (is_few) values[1:4] else as.call(c(ours("list"), values))
  body <- as.call(c(quote(.Call), entry, script, found$number, arguments))
  if (found$is_void) as.call(c(ours("invisible"), body)) else body
}

# A script's names have no dots.
new_script_scope <- function(program, envir, engine) {
  script <- unwrap(.Call(C_load_script, program, envir, engine))
  list2env(list(.program = program, .script = script), NULL, topenv())
}

# The details hold all of a typed program but its bytecode, and a checksum of that.
shared_scope <- function(fn, program) {
  scope <- if (is.function(fn)) environment(fn)
  if (!identical(scope$.program$details, program$details)) {
    abort("type", "`share` must be a function that as.function() made from the same program")
  }
  scope
}

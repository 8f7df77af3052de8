#' Compile a C-style script
#'
#' Compiles a small, safe dialect of C to the stack machine's code. Run the result with
#' [run_program()], or call one of its functions through [as.function()][as.function.rbc_program].
#' `print()` shows each source line with its instructions, and what the optimiser reduced.
#' `vignette("scripts")` is the language reference.
#'
#' When the program runs, a global with no initialiser starts from `envir`'s own variable of that
#' name, and otherwise from zero. Afterwards the globals are in `envir`. A `return` at the top level
#' gives the result. `vignette("linking")` has the details.
#'
#' @param code The script, as a string or a vector of lines.
#' @param file The path of a script, in place of `code`; or several, which are read in turn as one
#'   script. `#include` is relative to the file that holds it, or for `code` to the working
#'   directory.
#' @param link A list of what [link_function()] and [link_class()] make. The script can reach
#'   nothing else but the console.
#' @param optimize Whether to optimise the stack code. Within [rbc_limits()], the results are the
#'   same either way. Optimised tail calls do not nest, so a recursion of them can go deeper.
#' @param define A named list of numbers, strings, `TRUE` and `FALSE`, each of which becomes a
#'   `#define`. A whole number is an integer in the script, whichever type R gave it.
#' @return An `rbc_program`. A script with mistakes gives an `rbc_syntax_error` or an
#'   `rbc_type_error` (see [rbc_error]) that lists several at a time. A change to a function's own
#'   copy of an array or a struct, which nothing then uses, gives an `rbc_warning`.
#' @export
#' @examples
#' prog <- compile_script("
#'   double x[];
#'   double total = 0;
#'   for (int i = 0; i < len(x); i++) total += x[i] * (2 + 3);
#'   return total / len(x);
#' ")
#' prog
#'
#' data <- list2env(list(x = c(1, 2, 6)))
#' run_program(prog, data)
#' data$total
compile_script <- function(code = NULL, file = NULL, link = list(), optimize = TRUE,
                           define = list()) {
  if (inherits(link, "rbc_link")) link <- list(link)
  if (!is.null(link) && !is.list(link) || !all(vapply(link, inherits, NA, "rbc_link"))) {
    abort("type", "`link` must be a list of what link_function() and link_class() make")
  }
  if (!is.null(define) && !is.vector(define)) abort("type", "`define` must be a named list")
  unwrap(.Call(C_compile_script, code, file, as.list(link), optimize, as.list(define)))
}

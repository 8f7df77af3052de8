#' Disassemble R code
#'
#' Lists the bytecode of a function or an expression, compiling it first if need be. `disq()` quotes
#' its argument.
#'
#' While its rows are unchanged, the result remembers what they do not show, so [compile_bcdf()]
#' rebuilds the same instructions and constants even without `incl_expr`. After an edit, the `expr`
#' column is used as it stands, and what it lacks is worked out from the instructions (see [asm()]).
#'
#' @param x A closure, a bytecode object or an expression.
#' @param incl_expr Whether to add the column `expr`, the stored expressions.
#' @return A [bcdf].
#' @export
#' @examples
#' disq(1 + x)
#' dis(function(x) if (x > 0) sqrt(x) else 0, incl_expr = TRUE)
dis <- function(x, incl_expr = FALSE) {
  unwrap(.Call(C_dis, as_bytecode(x, is_for_listing = TRUE), incl_expr))
}

#' @rdname dis
#' @export
disq <- function(x, incl_expr = FALSE) {
  if (missing(x)) abort("type", "`x` must be an expression to compile")
  dis(substitute(x), incl_expr)
}

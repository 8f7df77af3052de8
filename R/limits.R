#' Limits on size and nesting
#'
#' Input past one of these limits gets a quick `rbc_limit_error` (see [rbc_error]). There are
#' three exceptions. Past a `jit_` limit, R runs the code. A constant past `expression_depth` or
#' `text_elements` stays in its [bcdf], but has no text form. And R's own stack may run out before
#' `linked_calls` is reached, which gives the same class of error.
#'
#' @return A data frame with each limit's `name`, its value in `limit`, and what it `counts`.
#' @export
#' @examples
#' rbc_limits()
rbc_limits <- function() {
  .Call(C_limits)
}

#' Limits on size and nesting
#'
#' Input past one of these limits gets a quick `rbc_limit_error` (see [rbc_error]).
#'
#' @return A data frame with each limit's `name`, its value in `limit`, and what it `counts`.
#' @export
#' @examples
#' rbc_limits()
rbc_limits <- function() {
  .Call(C_limits)
}

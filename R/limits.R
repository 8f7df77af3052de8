#' Limits on size and nesting
#'
#' Input past one of these limits gets a quick `rbc_limit_error` (see [rbc_error]), but for these:
#'
#' | Past | What happens |
#' |---|---|
#' | A `jit_` limit | R runs the code. |
#' | A `compiled_` limit | R's own compiler takes over, though [dis()] refuses `compiled_parts`. |
#' | `expression_depth`, `text_elements` | A constant stays in its [bcdf], but has no text form. |
#' | `shown_bytes` | The variable is listed by its type. |
#' | `exported_bytes` | A global stays out of `envir`, with a warning. |
#'
#' R's own stack may run out before `linked_calls` or `expression_depth` is reached, which gives the
#' same class of error. A limit on a running program is met only once it has done that much work,
#' which for the gigabytes of a script's memory takes seconds. Code that is only a little past
#' `listing_rows` may be compiled before it is refused.
#'
#' @return A data frame with each limit's `name`, its value in `limit`, and what it `counts`.
#' @export
#' @examples
#' rbc_limits()
rbc_limits <- function() {
  list2DF(.Call(C_limits))
}

#' Errors that rbc signals
#'
#' Every error inherits from `rbc_error`, and has one of these subclasses:
#'
#' | Class | Cause |
#' |---|---|
#' | `rbc_syntax_error` | The text cannot be read. |
#' | `rbc_verify_error` | The code is unsound, or a saved object is damaged or too new. |
#' | `rbc_type_error` | A value or an argument has the wrong type. |
#' | `rbc_runtime_error` | The program failed as it ran. |
#' | `rbc_limit_error` | The input is past one of [rbc_limits()]. |
#' | `rbc_internal_error` | rbc has a bug. |
#'
#' The fields `line` and `column` count from 1, and are `NA` if the error has no place. `file` names
#' the source file, if there is one. `call_stack` lists a running program's calls, innermost first.
#' When several errors are found at once, the message shows them all and `others` lists the rest.
#'
#' A warning about a script has the class `rbc_warning`, and the same fields.
#'
#' @aliases rbc_warning
#' @name rbc_error
#' @examples
#' failure <- tryCatch(assemble("push 1; ad"), rbc_syntax_error = identity)
#' c(failure$line, failure$column)
NULL

# Signals an rbc_<kind>_error from R code. The parts in `...` are pasted into the message.
abort <- function(kind, ..., line = NA_integer_, column = NA_integer_) {
  signal_error(list(kind = kind, message = paste0(...), line = line, column = column))
}

# The result of an entry that goes through extendr. Such an entry returns its error's fields, or the
# token of a jump that it caught, which is the only pairlist that one can return.
unwrap <- function(reply) {
  if (inherits(reply, "rbc_failure")) signal_error(reply)
  if (typeof(reply) == "pairlist") .Call(C_resume_jump, reply)
  reply
}

# C calls this too, when a raw entry fails.
signal_error <- function(fields) {
  stop(new_error(fields, user_call()))
}

signal_warning <- function(fields) {
  condition <- new_error(fields, user_call())
  warning(structure(condition, class = c("rbc_warning", "warning", "condition")))
}

new_error <- function(fields, call) {
  structure(
    list(
      message = fields$message,
      call = call,
      file = if (length(fields$file) > 0L) fields$file,
      line = fields$line,
      column = fields$column,
      call_stack = as.character(fields$call_stack),
      others = lapply(fields$others, new_error, call)
    ),
    class = c(paste0("rbc_", fields$kind, "_error"), "rbc_error", "error", "condition")
  )
}

# The call through which the user's code entered the package.
user_call <- function() {
  parents <- sys.parents()
  is_ours <- function(frame) identical(environment(sys.function(frame)), topenv())
  frame <- sys.parent()
  # A call from C has no parent frame: its caller is the frame below.
  if (parents[[frame]] %in% c(0L, frame) && frame > 1L) frame <- frame - 1L
  while (parents[[frame]] > 0L && parents[[frame]] < frame && is_ours(parents[[frame]])) {
    frame <- parents[[frame]]
  }
  sys.call(frame)
}

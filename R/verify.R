#' Verify R bytecode
#'
#' R's VM takes its code on trust, so one wrong instruction can crash R. `verify_bytecode()` follows
#' every path, in nested code too, and proves that:
#'
#' * each instruction always finds the same kinds of things on the stack, and those that it needs;
#' * call frames, loops, loop contexts and assignments are closed in order, by their own closers;
#' * jumps land on instructions, and no path runs past the end;
#' * each constant and stored expression has the form that the VM assumes.
#'
#' What passes cannot corrupt the VM. The routines behind [.Call()] and [.Internal()] are beyond
#' proof: bytecode can crash R through them just as R code can. Like R's compiler, the verifier
#' trusts the `stop()` for an empty alternative of `switch()` not to return.
#'
#' Nor is the result proved to be what you meant. R overwrites a value that no variable refers to,
#' so after `DUP` of a freshly computed vector, arithmetic or a subassignment on one copy may change
#' the other, and a list can be made to hold itself; store it with `SETVAR` first. And R looks for
#' Ctrl-C at `GOTO`, `BRIFNOT` and `STEPFOR`, so nothing can interrupt a loop that has none of them.
#'
#' @inheritParams dis
#' @return `TRUE`, invisibly. Unsound code gets an `rbc_verify_error` (see [rbc_error]) that says
#'   what the instruction needs and what the stack holds. Its `line` is the row of `dis(x)`.
#' @export
#' @examples
#' print(verify_bytecode(stats::lm))
verify_bytecode <- function(x) {
  .Call(C_verify_bytecode, as_bytecode(x))
  invisible(TRUE)
}

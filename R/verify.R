#' Verify R bytecode
#'
#' R's VM takes its code on trust, so one wrong instruction can crash R. `verify_bytecode()` follows
#' every path, in nested code too, and proves that:
#'
#' * each instruction always finds the same kinds of things on the stack, and those that it needs;
#' * call frames, loops, loop contexts and assignments are closed in order, by their own closers;
#' * jumps land on instructions, and no path runs past the end;
#' * each constant and stored expression has the form that the VM assumes;
#' * every loop takes a jump at which R looks for Ctrl-C: that of `GOTO`, `BRIFNOT` or `STEPFOR`.
#'
#' What passes cannot corrupt the VM. The routines behind [.Call()] and [.Internal()] are beyond
#' proof: bytecode can crash R through them just as R code can. Like R's compiler, the verifier
#' trusts the `stop()` for an empty alternative of `switch()` not to return.
#'
#' Nor is the result proved to be what you meant. R overwrites a value that no variable refers to,
#' so after `DUP` of a freshly computed vector, arithmetic or a subassignment on one copy may change
#' the other, and a list can be made to hold itself; store it with `SETVAR` first. And a loop that
#' goes round by calling R's `next` is allowed, since R's compiler makes those, though Ctrl-C may
#' not stop one that does nothing else.
#'
#' @param x A closure, a bytecode object, a [bcdf] or an expression.
#' @return `TRUE`, invisibly. Unsound code gets an `rbc_verify_error` (see [rbc_error]) that says
#'   what the instruction needs and what the stack holds. Its `line` is the row of `dis(x)`, or for
#'   a `bcdf` its own line or row.
#' @export
#' @examples
#' print(verify_bytecode(stats::lm))
verify_bytecode <- function(x) {
  if (inherits(x, "bcdf")) {
    need_known_bytecode()
    # Building bytecode verifies it.
    unwrap(.Call(C_compile_bcdf, x, unchanged_origin(x), NULL, parent.frame()))
  } else {
    unwrap(.Call(C_verify_bytecode, as_bytecode(x)))
  }
  invisible(TRUE)
}

#' Run a program
#'
#' @section Engines:
#' `"native"` compiles the program to machine code at once, and `"auto"` does so when a loop or
#' recursion makes that pay. The program keeps its machine code for later runs.
#'
#' Within [rbc_limits()], all engines give the same results. A script's recursion is bounded by
#' `call_depth` in the interpreter and by the machine's stack in native code, so a very deep one may
#' finish on one engine and be an `rbc_limit_error` on another.
#'
#' On R's values, native code handles plain scalars. R still does whatever it must, such as an
#' operation on vectors, a warning or `print`, and native code takes over again at the next loop or
#' call. It needs fixed stack effects: the stack's depth at an instruction must not depend on the
#' path to it. `"native"` says where a program breaks this rule, and `"auto"` interprets it.
#'
#' R assembly is verified, and then runs on R's own VM. With `"interpreter"` that is all. With
#' either other engine its loops become machine code as in [with_jit()], once R has run their first
#' passes, and [jit_report()] shows which did.
#'
#' @param prog A program from [assemble()], [program()], [compile_expr()] or [compile_script()];
#'   bytecode from [asm()]; or a machine from [init_vm()], which carries on from where it is.
#' @param envir Where variables are read and written. A machine uses its own unless this is given.
#' @param engine `"auto"`, `"interpreter"` or `"native"`.
#' @param stack_limit The most values on the stack, and the most nested calls. For a typed program
#'   it counts only calls. `NULL` gives the limits in [rbc_limits()]. R assembly has R's own limits,
#'   and warns if it is given this one.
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
      return(run_bytecode(prog, envir, engine, stack_limit))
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

# Bytecode that carries no stack program.
run_bytecode <- function(bytecode, envir, engine, stack_limit) {
  is_interpreted <- unwrap(.Call(C_is_interpreted, engine, stack_limit))
  envir <- check_envir(envir)
  verify_bytecode(bytecode)
  if (!is.null(stack_limit)) {
    warning("`stack_limit` is ignored: R's own VM runs this bytecode", call. = FALSE)
  }
  eval(if (is_interpreted) bytecode else with_native_loops(bytecode, envir), envir)
}

check_envir <- function(envir) {
  if (!is.environment(envir)) abort("type", "`envir` must be an environment")
  envir
}

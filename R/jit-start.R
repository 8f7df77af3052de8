# Starting the `jit` crate as rbc loads, or standing aside if this R will not do.

# Why this R cannot run native code, or NULL if it can.
jit_problem <- function() {
  if (is.null(running_r$bytecode_problem)) running_r$jit_problem else running_r$bytecode_problem
}

warn_of_plain_r <- function() {
  warning("running without native code: ", jit_problem(), call. = FALSE)
  invisible()
}

start_jit <- function(namespace) {
  # Patched bytecode finds its routines here by name.
  offer <- function(name, routine = name) {
    assign(name, namespace[[paste0("C_", routine)]]$address, envir = namespace)
  }
  routines <- c("run", "reopen", "enter", "twin", "seek", "restore", "set_cell", "raise")
  for (name in paste0("jit_", routines)) {
    offer(name)
  }
  if (is.null(bytecode_problem())) {
    running_r$jit_problem <- self_test(function() start_session(namespace))
  }
  if (!is.null(jit_problem())) {
    for (name in c("jit_enter", "jit_twin")) offer(name, "jit_stand_aside")
    offer("jit_run", "jit_run_aside")
  }
}

start_session <- function(namespace) {
  stats <- asNamespace("stats")
  utils <- asNamespace("utils")
  parts <- list(
    namespace, stats, utils,
    witness = list(NULL, NULL),
    only_dots = formals(function(...) NULL),
    hook_call = quote(.Call(native_code)),
    expressions_table = location_table("expressionsIndex", 0L),
    methods = lapply(list(baseenv(), stats, utils), `[[`, ".__S3MethodsTable__."),
    stack_per_call = max(0L, stack_used(2L) - stack_used(1L), na.rm = TRUE)
  )
  .Call(C_jit_start, parts, start_session, environment())
}

stack_used <- function(depth) {
  if (depth == 0L) Cstack_info()[["current"]] else stack_used(depth - 1L)
}

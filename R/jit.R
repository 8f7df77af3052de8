#' Run an R function at native speed
#'
#' `jit()` returns a function that does exactly what `f` does, faster. It needs no declarations and
#' no compiler. `with_jit()` does the same for a block of code, which runs in the caller's
#' environment. [enable_jit()] does it for all of your code.
#'
#' @section How it works:
#' rbc's own VM runs `f` and the R functions that it calls: yours, methods, callbacks, and those of
#' base R and of packages. R still runs the packages that have C code of their own, apart from those
#' that come with R. A loop or a function that is hot is compiled to machine code for the types that
#' it has met, with a check wherever they could change. Machine code is timed against the VM, and is
#' used for as long as it is faster. [jit_profile()] shows where the time goes, and [jit_report()]
#' what became machine code.
#'
#' The result cannot be told from byte-compiled `f` except by the clock. Values, warnings, errors,
#' output, random numbers, lazy evaluation and what handlers see are all R's. Three things that R
#' leaves open may differ: whether an arithmetic operator gives `NA` or `NaN` when it is given both,
#' the order in which `as.list(environment())` lists a function's variables, and when finalizers
#' run. Code that `eval()` is given may be byte-compiled too, if it loops or assigns to parts,
#' and its errors may then name a different call.
#'
#' The function can be saved, or sent to a parallel worker. It compiles itself again there, once
#' however often it arrives, and runs as plain R where rbc is not installed. A block that
#' `with_jit()` runs again is not compiled again either. Each call of `jit()` starts afresh, so keep
#' its result.
#'
#' @section What becomes machine code:
#' * `for`, `while`, `repeat`, `if`, `switch()`, `&&`, `||`, `break`, `next`, `return()` and `<<-`.
#' * Calls to your own functions, with R's argument matching, defaults, `...`, closures and
#'   recursion.
#' * Scalars, vectors, matrices, arrays, lists, environments and data frames, with or without names.
#' * Elements of time series and tables, and fields of objects that have no method for `$`.
#'
#' @section Threads:
#' A loop, a call such as `sapply()` or a long vector expression whose passes do not affect each
#' other runs on several threads, once it has taken some milliseconds. The results are those of one
#' thread, bit for bit, and so are its warnings and errors. `options(rbc.threads = n)` sets the
#' number of threads; any value but a count means one. See `vignette("threads", package = "rbc")`.
#'
#' @eval native_function_section()
#' @param f A function, or a list or an environment that has functions.
#' @param strict If `TRUE`, hot code of yours that cannot become machine code is an error that names
#'   the cause: a loop, or a function that `lapply()` or the like calls, from its 100th pass, and
#'   another function that runs no loops from its 1000th call. So is machine code that calls R more
#'   often than once in 20 passes, those of inner loops included. Packages' loops are not judged.
#' @param expr Code to run.
#' @return `jit()` returns a function with the formals, body, environment and attributes of `f`.
#'   For a list it returns a copy with its functions jitted. An environment is changed in place, and
#'   returned invisibly. `with_jit()` returns the value of `expr`.
#' @seealso [jit_package()], [is_jit()], and `vignette("jit", package = "rbc")`.
#' @examples
#' collatz <- function(limit) {
#'   longest <- 0
#'   for (n in seq_len(limit)) {
#'     steps <- 0
#'     while (n != 1) {
#'       n <- if (n %% 2 == 0) n / 2 else 3 * n + 1
#'       steps <- steps + 1
#'     }
#'     longest <- max(longest, steps)
#'   }
#'   longest
#' }
#' fast <- jit(collatz)
#' fast(100000)
#'
#' total <- 0
#' with_jit(for (i in 1:1000000) total <- total + sqrt(i))
#' total
#' @export
jit <- function(f, strict = FALSE) {
  name <- substitute(f)
  need_functions(f)
  if (is.function(f)) {
    patch(f, environment(f), if (is.name(name)) as.character(name) else "<anonymous>", strict)
  } else if (is.environment(f) && (isNamespace(f) || identical(f, baseenv()))) {
    jit_package(environmentName(f), strict)
    invisible(f)
  } else {
    with_new_bodies(f, function(closures) entries_for(closures, strict))
  }
}

#' @rdname jit
#' @export
with_jit <- function(expr, strict = FALSE) {
  if (missing(expr)) abort("type", "`expr` must be code to run")
  code <- block_entry(substitute(expr), parent.frame(), strict)
  if (!is.null(code)) delay_bytecode("expr", code, parent.frame(), environment())
  expr
}

# Code for a promise that runs `expr` in rbc, or NULL if R must run it.
block_entry <- function(expr, envir, strict) {
  if (!is.null(jit_problem())) {
    warn_of_plain_r()
    return(NULL)
  }
  code <- .Call(C_jit_block, expr, envir, strict)
  if (!is.null(code)) running_r$latest_block <- code
  code
}

# Top-level bytecode that does the same, and that jit_report() then reports on.
with_native_loops <- function(bytecode, envir, strict = FALSE) {
  running_r$latest_block <- patch(bytecode, envir, "<top level>", strict)
}

# A closure or bytecode, with hooks that enter native code.
patch <- function(original, envir, name, strict = FALSE, trial = NULL) {
  if (!is.null(jit_problem())) {
    warn_of_plain_r()
    return(original)
  }
  if (is.primitive(original)) original else .Call(C_jit_patch, original, envir, name, strict, trial)
}

# For tests: compiles each loop and function at once, whatever it gains, and counts its passes. One
# guard in `period` fails for no reason, on a schedule that follows from `seed`.
jit_trial <- function(f, seed = 1L, period = 0L) {
  patch(f, environment(f), "f", trial = as.integer(c(seed, period)))
}

without_hooks <- function(bytecode) {
  if (is.null(jit_problem())) .Call(C_jit_original, bytecode) else bytecode
}

# Why this R cannot run native code, or NULL if it can.
jit_problem <- function() {
  if (is.null(running_r$bytecode_problem)) running_r$jit_problem else running_r$bytecode_problem
}

warn_of_plain_r <- function() {
  warning("running without native code: ", jit_problem(), call. = FALSE)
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
    trap = condition_trap(),
    stack_per_call = max(0L, stack_used(2L) - stack_used(1L), na.rm = TRUE)
  )
  .Call(C_jit_start, parts, start_session, environment())
}

stack_used <- function(depth) {
  if (depth == 0L) Cstack_info()[["current"]] else stack_used(depth - 1L)
}

# Native code calls the functions below.

# The code is compiled as an argument, so that it sees the caller's frame and can return from it.
compile_block <- function(expr, envir) {
  # A constant would get no promise.
  if (!is.language(expr)) expr <- call("{", expr)
  compile_quietly(as.call(list(identity, expr)), envir)
}

# Bytes that are the same for each copy of saved code. NULL if the code is large, or has an object
# of its own that it could change.
fingerprint <- function(record) {
  has_state <- FALSE
  note <- function(object) {
    has_state <<- has_state || !inherits(object, "srcfile")
    NULL
  }
  bytes <- serialize(record, NULL, xdr = FALSE, refhook = note)
  if (!has_state && length(bytes) <= 2^20) bytes
}

is_same_code <- function(a, b) {
  identical(a, b, num.eq = FALSE, single.NA = FALSE, ignore.srcref = FALSE)
}

compile_body <- function(f) {
  code <- try_compile_body(f)
  if (is.null(code)) if_possible(body_code(compiler::cmpfun(f, options = quiet))) else code
}

# `locals` are the names of variables that hide those in `envir`. R would compile `return()` as the
# end of this code alone, so that gives NULL.
compile_expression <- function(expr, locals, envir) {
  if (!"return" %in% all.names(expr)) {
    compile_quietly(expr, list2env(stats::setNames(locals, as.character(locals)), parent = envir))
  }
}

compile_quietly <- function(expr, envir) {
  code <- try_compile(expr, envir)
  if (is.null(code)) if_possible(compiler::compile(expr, envir, options = quiet)) else code
}

quiet <- list(suppressAll = TRUE)

# R can run code that is too deep for its compiler, and then so must we.
if_possible <- function(code) {
  tryCatch(code, stackOverflowError = function(error) NULL)
}

# Starts to return from `frame`. Native code stops the jump on the way, and knows it by its value.
leave_for <- function(frame) {
  do.call(return, list(topenv()), envir = frame)
}

note_saved_function <- function() {
  if (is.null(running_r$has_met_saved_function)) {
    running_r$has_met_saved_function <- TRUE
    warn_of_plain_r()
  }
}

# Binds `name` to a promise that gives `value`, and leaves the variable as it is now.
replay_rebinding <- function(name, envir, value) {
  name <- as.character(name)
  latest <- if (exists(name, envir, inherits = FALSE)) mget(name, envir)
  restore <- function() {
    if (is.null(latest)) rm(list = name, envir = envir) else list2env(latest, envir)
    value
  }
  delayedAssign(name, restore(), assign.env = envir)
}

is_time_limit <- function(message) {
  kinds <- c("elapsed", "CPU", "session elapsed", "session CPU")
  message %in% gettext(paste("reached", kinds, "time limit"), domain = "R")
}

# Whether a function in one of R's own namespaces is the one that was installed.
is_original <- function(name, home) {
  name <- as.character(name)
  package <- getNamespaceName(home)
  installed <- new.env()
  lazyLoad(file.path(.Library, package, "R", package), installed, function(names) names == name)
  identical(installed[[name]], home[[name]])
}

# The help page's list of functions, from the table that native code is made from. roxygen2 calls
# this on the sources, so the table is asked of the installed package.
native_function_section <- function() {
  table <- .Call(asNamespace("rbc")$C_jit_catalogue)
  names <- paste0("`", table$name, "`")
  is_native <- table$group != "Computed by R"
  groups <- split(names[is_native], factor(table$group, unique(table$group[is_native]))[is_native])
  c(
    "@section Functions that run natively:",
    paste0("* ", names(groups), ": ", vapply(groups, toString, ""), "."),
    "@section Functions that machine code has R compute:",
    paste0("These cost about what they do in R: ", toString(names[!is_native]), ".")
  )
}

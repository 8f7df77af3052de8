#' Run an R function at native speed
#'
#' `jit()` returns a function that does exactly what `f` does, faster. It needs no declarations and
#' no compiler. `with_jit()` does the same for a block of code, which runs in the caller's
#' environment. [enable_jit()] does it for all of your code.
#'
#' @section How it works:
#' rbc's own VM runs `f` and the R functions that it calls: yours, methods, callbacks, and those of
#' base R and of packages. R still runs what could reach a package's C code, unless the package
#' comes with R. A loop or a function that is hot is compiled to machine code for the types that
#' it has met, with a check wherever they could change. Machine code is timed against the VM, and is
#' used for as long as it is faster. [jit_profile()] shows where the time goes, and [jit_report()]
#' what became machine code.
#'
#' The result cannot be told from byte-compiled `f` except by the clock. Values, warnings, errors,
#' output, random numbers, lazy evaluation and what handlers see are all R's. Three things that R
#' leaves open may differ: whether an arithmetic operator gives `NA` or `NaN` when it is given both,
#' the order in which `as.list(environment())` lists a function's variables, and when finalizers
#' run. The functions that it calls are byte-compiled sooner than R would, as is code that `eval()`
#' is given if it loops or assigns to parts. Their conditions may then name another call.
#'
#' The function can be saved, or sent to a parallel worker. It compiles itself again there, once
#' however often it arrives, and runs as plain R where rbc is not installed. A block that
#' `with_jit()` runs again is not compiled again either, though entering it takes a few
#' microseconds. Each call of `jit()` starts afresh, so keep its result.
#'
#' @section What becomes machine code:
#' * `for`, `while`, `repeat`, `if`, `switch()`, `&&`, `||`, `break`, `next`, `return()` and `<<-`.
#' * Calls to your own functions, with R's argument matching, defaults, `...`, closures and
#'   recursion.
#' * Scalars, vectors, matrices, arrays, lists, environments and data frames, with or without names.
#' * S3 and S4 methods, for the classes that each call meets: generics, `NextMethod()`, operators,
#'   subscripts and replacement functions. So do R6 methods, and the functions in a list.
#' * Dates, time differences and factors, and elements of time series and tables.
#' * `tryCatch()` and its kin while nothing is signalled, `on.exit()`, `with()`, `%>%` and
#'   purrr's maps.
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
  take_block(environment(), strict)
  expr
}

# Has the first argument in `frame` run its code in rbc, unless R must run it.
take_block <- function(frame, strict) {
  code <- if (is.null(jit_problem())) .Call(C_jit_take_block, frame, strict) else warn_of_plain_r()
  if (!is.null(code)) running_r$latest_block <- code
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
  if (is.primitive(original)) {
    return(original)
  }
  unwrap(.Call(C_jit_patch, original, envir, name, strict, trial))
}

# For tests: compiles each loop and function at once, whatever it gains, and counts its passes. One
# guard in `period` fails for no reason, on a schedule that follows from `seed`.
jit_trial <- function(f, seed = 1L, period = 0L) {
  patch(f, environment(f), "f", trial = as.integer(c(seed, period)))
}

without_hooks <- function(bytecode) {
  may_have_hooks <- is.null(jit_problem()) && typeof(bytecode) == "bytecode"
  if (may_have_hooks) unwrap(.Call(C_jit_original, bytecode)) else bytecode
}

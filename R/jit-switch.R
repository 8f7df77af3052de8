#' Speed up all of your R code
#'
#' After `enable_jit()`, your functions and loops run as if each had been given to
#' [jit()], with all that they call. That includes methods, callbacks, files that you `source()` and
#' knitr chunks. `disable_jit()` gives them back to R.
#'
#' @section What it takes over:
#' A function is taken over at its first call if it has a loop or a call such as `lapply()`, and
#' otherwise when R would compile it, which is mostly at its second. For this rbc takes the place of
#' R's own just-in-time compiler, which must be on, as it is by default. Outside functions, rbc
#' takes each loop, and each statement such as `x <- sapply(...)`, in whichever environment of yours
#' it runs. From any of these, it follows calls into base R and packages. An error may then name
#' the call that it would in byte-compiled code. rbc leaves these to R:
#'
#' | Code | To speed it up |
#' |---|---|
#' | A package's function that is called straight from the top level | [jit_package()] |
#' | A short function without loops, made by another one and called only by R | [jit()] |
#'
#' @section Without editing a script:
#' Put `rbc::enable_jit()` in `.Rprofile`. Or set the environment variable `RBC_JIT=true`, which
#' turns the switch on when rbc is loaded. It cannot load rbc by itself, so have R do that:
#'
#' ```sh
#' export RBC_JIT=true
#' Rscript --default-packages=datasets,utils,grDevices,graphics,stats,methods,rbc script.R
#' ```
#'
#' `R_DEFAULT_PACKAGES` takes the same list. The switch stays off while a package is being
#' installed.
#'
#' @section Turning rbc off:
#' With `options(rbc.jit = FALSE)`, R runs everything itself, functions from [jit()] included. Use
#' it to rule rbc out when you chase a bug. A jitted call that has begun is finished by rbc.
#'
#' @param workers Whether R processes that start from now on have the switch on too, as those of
#'   `parallel::makeCluster()` and `future` do. This sets `RBC_JIT`, and points `R_PROFILE_USER` at
#'   a file that reads your own profile and loads rbc. It does not reach other machines, or a
#'   process that skips the profile, as with `--vanilla`. Forked workers always have the switch as
#'   it is.
#' @return Whether the switch was on before, invisibly.
#' @seealso [jit_profile()], and `vignette("jit", package = "rbc")`.
#' @examples
#' enable_jit()
#' harmonic <- function(n) {
#'   total <- 0
#'   for (i in seq_len(n)) total <- total + 1 / i
#'   total
#' }
#' harmonic(1e6)
#' is_jit(harmonic)
#' disable_jit()
#' @export
enable_jit <- function(workers = TRUE) {
  if (!isTRUE(workers) && !isFALSE(workers)) abort("type", "`workers` must be TRUE or FALSE")
  was_on <- is_switched_on()
  if (!is.null(jit_problem())) {
    warn_of_plain_r()
    return(invisible(was_on))
  }
  if (!was_on) {
    ours <- list(tryCmpfun = take_function, enableJIT = set_level)
    running_r$compilers <- mget(names(ours), asNamespace("compiler"))
    running_r$set_level <- running_r$compilers$enableJIT
    if (has_compiled()) forget_compiled_bodies()
    set_compilers(ours)
    unwrap(.Call(C_jit_turn_switch, called_once()))
  }
  if (workers) reach_workers() else restore_variables()
  invisible(was_on)
}

#' @rdname enable_jit
#' @export
disable_jit <- function() {
  was_on <- is_switched_on()
  if (was_on) {
    forget_compiled_bodies()
    set_compilers(running_r$compilers)
    running_r$compilers <- NULL
    unwrap(.Call(C_jit_turn_switch, NULL))
    restore_variables()
  }
  invisible(was_on)
}

is_switched_on <- function() {
  !is.null(running_r$compilers)
}

enable_jit_if_asked <- function() {
  is_asked <- tolower(Sys.getenv("RBC_JIT")) %in% c("true", "yes", "1")
  if (is_asked && !nzchar(Sys.getenv("R_INSTALL_PKG"))) enable_jit()
}

set_compilers <- function(functions) {
  for (name in names(functions)) rebind(name, functions[[name]], asNamespace("compiler"))
}

# R calls this in place of its compiler, as a call of `f` begins. It also does as it saves a
# package, which must not come to depend on rbc.
take_function <- function(f) {
  caller <- sys.nframe() - 1L
  is_called <- caller > 0L && identical(sys.function(caller), f)
  head <- if (is_called) sys.call(caller)[[1L]]
  name <- if (is.name(head)) as.character(head) else "<anonymous>"
  if (!is_called || isNamespace(topenv(environment(f))) || !unwrap(.Call(C_jit_adopt, f, name))) {
    return(running_r$compilers$tryCmpfun(f))
  }
  running_r$latest_block <- body_code(f)
  f
}

# src/interception.c calls this as R's interpreter comes to a statement that loops.
take_statement <- function(statement, envir) {
  code <- .Call(C_jit_adopt_statement, statement, envir)
  if (!is.null(code)) running_r$latest_block <- code
  code
}

# R has marked this function as one to compile at its next call.
called_once <- function() {
  f <- as.function(list(quote(c())), globalenv())
  f()
  f
}

# A forked worker would turn R's JIT off, and so never offer the functions that it is first to call.
set_level <- function(level) {
  is_forking <- sys.nframe() > 1L && identical(sys.call(-1L)[[1L]], quote(mcfork))
  running_r$set_level(if (is_forking) -1L else level)
}

# R's compiler is loaded lazily, at its first use.
has_compiled <- function() {
  length(unwrap(.Call(C_settled_variables, "cmpfun", asNamespace("compiler")))) > 0L
}

# R keeps the bodies that it has compiled in 1024 slots, and would take them from there for a script
# that is run again. These loops fall in each slot once, as R's hash multiplies bytes by 33.
forget_compiled_bodies <- function() {
  if (compiler::enableJIT(-1L) == 0L) {
    return()
  }
  nothing <- make_closure(NULL, compile_quietly(NULL, baseenv()), baseenv())
  set_compilers(list(tryCmpfun = function(f) nothing))
  on.exit(set_compilers(running_r$compilers))
  slots <- 0:1023
  workspace <- globalenv()
  for (bytes in slots %/% 33L + 256L * slots %% 33L) {
    as.function.default(list(call("while", FALSE, bytes)), workspace)()
  }
}

reach_workers <- function() {
  startup <- system.file("startup.R", package = "rbc")
  if (is.null(running_r$variables)) {
    running_r$variables <- Sys.getenv(c("RBC_JIT", "R_PROFILE_USER", "RBC_PROFILE_USER"), NA)
  }
  profile <- Sys.getenv("R_PROFILE_USER")
  if (profile != startup) Sys.setenv(RBC_PROFILE_USER = profile, R_PROFILE_USER = startup)
  Sys.setenv(RBC_JIT = "true")
}

restore_variables <- function() {
  before <- running_r$variables
  running_r$variables <- NULL
  Sys.unsetenv(as.character(names(before)))
  if (!all(is.na(before))) do.call(Sys.setenv, as.list(before[!is.na(before)]))
}

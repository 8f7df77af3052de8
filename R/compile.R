# R code to bytecode. The `gnur` crate gives what R's compiler would, much sooner, or else NULL.
#
# Its `purpose` is "run", or:
# - "inspect", which refuses code that is too large, since R's compiler would take hours over it;
# - "interpret", for code that R would not have compiled, in which 0 and -0 stay apart.

# The bytecode of a closure's body.
try_compile_body <- function(f, purpose = "run") {
  if (is_usual_compiler() && typeof(f) == "closure") {
    envir <- environment(f)
    unwrap(.Call(C_compile, body(f), formals(f), f, envir, topenv(envir), purpose))
  }
}

try_compile <- function(expr, envir, purpose = "run") {
  is_possible <- if (purpose == "interpret") is.null(bytecode_problem()) else is_usual_compiler()
  if (is_possible && is.environment(envir)) {
    unwrap(.Call(C_compile, expr, NULL, NULL, envir, topenv(envir), purpose))
  }
}

# The crate follows the compilers of these versions of R, at their default level.
is_usual_compiler <- function() {
  running_r$has_known_compiler && compiler::getCompilerOption("optimize") == 2L
}

# The same as R's compiler with its options as they stand, which may have it print notes.
compile_with_notes <- function(x, is_for_listing = FALSE) {
  is_silent <- isTRUE(compiler::getCompilerOption("suppressAll"))
  whole <- if (is.function(x)) call("function", formals(x), body(x)) else x
  unwrap(.Call(C_check_compilable, whole))
  if (is_for_listing) check_listable(x)
  code <- if (is_silent && is.function(x)) try_compile_body(x, "inspect")
  if (is_silent && !is.function(x)) code <- try_compile(x, globalenv(), "inspect")
  if (!is.null(code)) {
    return(code)
  }
  tryCatch(
    if (is.function(x)) body_code(compiler::cmpfun(x)) else compiler::compile(x),
    stackOverflowError = function(e) abort("limit", "the code nests too deeply for R's compiler")
  )
}

# Gives the least rows that a closure or an expression has, and refuses too many.
check_listable <- function(x) {
  parts <- if (is.function(x)) closure_parts(x) else list(NULL, x, globalenv())
  envir <- parts[[3L]]
  is_usual <- is_usual_compiler()
  unwrap(.Call(C_check_listable, parts[[2L]], parts[[1L]], envir, topenv(envir), is_usual))
}

# The crate calls the functions below.

closure_parts <- function(f) {
  list(formals(f), body(f), environment(f))
}

base_definition <- function(name) {
  f <- baseenv()[[as.character(name)]]
  call("function", formals(f), body(f))
}

try_in_base <- function(expr) {
  nothing <- function(condition) NULL
  tryCatch(list(eval(expr, baseenv())), error = nothing, warning = nothing)
}

# R code to bytecode. The `gnur` crate gives what R's compiler would, much sooner, or else NULL.

# The bytecode of a closure's body.
try_compile_body <- function(f) {
  if (is_usual_compiler() && typeof(f) == "closure") {
    envir <- environment(f)
    unwrap(.Call(C_compile, body(f), formals(f), f, envir, topenv(envir)))
  }
}

try_compile <- function(expr, envir) {
  if (is_usual_compiler() && is.environment(envir)) {
    unwrap(.Call(C_compile, expr, NULL, NULL, envir, topenv(envir)))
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
  if (is_for_listing) unwrap(.Call(C_check_listable, if (is.function(x)) body(x) else x))
  code <- if (is_silent && is.function(x)) try_compile_body(x)
  if (is_silent && !is.function(x)) code <- try_compile(x, globalenv())
  if (!is.null(code)) {
    return(code)
  }
  tryCatch(
    if (is.function(x)) body_code(compiler::cmpfun(x)) else compiler::compile(x),
    stackOverflowError = function(e) abort("limit", "the code nests too deeply for R's compiler")
  )
}

# The crate calls the functions below.

base_definition <- function(name) {
  f <- baseenv()[[as.character(name)]]
  call("function", formals(f), body(f))
}

try_in_base <- function(expr) {
  nothing <- function(condition) NULL
  tryCatch(list(eval(expr, baseenv())), error = nothing, warning = nothing)
}

# The functions that the `jit` crate calls by name, to compile and compare R code and to replay
# what machine code has done.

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
  if (is.null(code)) code <- if_possible(body(f), body_code(compiler::cmpfun(f, options = quiet)))
  code
}

# `locals` are the names of variables that hide those in `envir`. R would compile `return()` as the
# end of this code alone, so that gives NULL.
compile_expression <- function(expr, locals, envir) {
  if (!"return" %in% all.names(expr) || isFALSE(if_possible(expr, returns(expr)))) {
    envir <- list2env(stats::setNames(locals, as.character(locals)), parent = envir)
    compile_as_interpreted(expr, envir)
  }
}

# Whether the code has a `return()` outside the functions that it makes.
returns <- function(code) {
  if (!is.call(code)) return(identical(code, quote(return)))
  !identical(code[[1L]], quote(`function`)) && any(vapply(as.list(code), returns, NA))
}

compile_as_interpreted <- function(expr, envir) {
  code <- try_compile(expr, envir, "interpret")
  # R's compiler merges 0 and -0, which it cannot fold anything to without a minus.
  if (is.null(code) && !"-" %in% all.names(expr)) compile_quietly(expr, envir) else code
}

compile_quietly <- function(expr, envir) {
  code <- try_compile(expr, envir)
  if (is.null(code)) code <- if_possible(expr, compiler::compile(expr, envir, options = quiet))
  code
}

quiet <- list(suppressAll = TRUE)

# R can run code that is too deep for its compiler, and then so must we. Where the compiler does not
# overflow its stack, as on R 4.5, it takes a minute.
if_possible <- function(source, code) {
  if (!is_deeper_than(source, 200L)) tryCatch(code, stackOverflowError = function(error) NULL)
}

is_deeper_than <- function(source, depth) {
  parts <- list(source)
  for (level in seq_len(depth)) {
    parts <- unlist(lapply(parts[vapply(parts, is.call, NA)], as.list), recursive = FALSE)
    if (length(parts) == 0L) break
  }
  length(parts) > 0L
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

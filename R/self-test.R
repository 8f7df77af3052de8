# What jit() relies on in R and in the platform, tested as the package loads. Where a test fails,
# rbc is slow rather than wrong. src/rust/jit/src/r/probe.rs is the other half.

# Why native code must not run here, or NULL. `start` sets up the jit crate, and says if it could.
self_test <- function(start) {
  if (!is_tested_r()) {
    return(paste0("rbc is tested up to R ", newest_tested_r, ", and this is R ", getRversion()))
  }
  old <- options(check.bounds = FALSE)
  on.exit(options(old))
  tryCatch(
    {
      test_objects()
      if (!start()) fail_self_test("contexts")
      distinguish("weak references", NULL)
      test_environments()
      compiled(test_frames)(1.5, stop(), , 1, 2)
      compiled(test_stack)(c(4, 5, 6, 7), 4L)
      test_arithmetic()
      if (!unwrap(.Call(C_jit_start_vm, vm_parts()))) fail_self_test("primitives and contexts")
      test_exits()
    },
    error = conditionMessage
  )
}

newest_tested_r <- "4.6"

is_tested_r <- function(version = getRversion()) {
  # Comparing versions as such takes longer than the rest of a test does.
  newest <- as.integer(strsplit(newest_tested_r, ".", fixed = TRUE)[[1L]])
  sum((unclass(version)[[1L]][1:2] - newest) * c(1000L, 1L)) <= 0L
}

fail_self_test <- function(subject) {
  stop("rbc's self-test of ", subject, " failed on this R", call. = FALSE)
}

# Native code must tell `yes` from `no`, in the respect that `question` names.
distinguish <- function(question, yes, no) {
  if (!.Call(C_jit_probe, question, yes) || !missing(no) && .Call(C_jit_probe, question, no)) {
    fail_self_test(question)
  }
}

# An installed package's functions are compiled already.
compiled <- function(f) {
  if (typeof(body_code(f)) == "bytecode") f else compiler::cmpfun(f, list(optimize = 2L))
}

test_objects <- function() {
  closure <- function(x) NULL
  code <- body_code(compiled(compiled))
  distinguish("vectors", list(1, 2, 3), c(1, 2, 3))
  distinguish("kinds", list(
    NULL, quote(x), pairlist(1), closure, emptyenv(), quote(f()), quote, c, TRUE, 1L, 1, 1i, "",
    list(), code, C_jit_probe$address, raw()
  ))
  distinguish("scalars", 1, c(1, 2))
  distinguish("objects", `class<-`(list(), "any"), list())
  distinguish("S4 objects", asS4(list()), list())
  distinguish("ALTREP vectors", seq_len(9L), c(1L, 2L))
  grown <- numeric(100L)
  grown[[101L]] <- 0
  distinguish("growing vectors", grown, numeric(101L))
  distinguish("large vectors", grown, 1)
  distinguish("small vectors", lapply(2^(3:7), raw), list(grown))
  distinguish("an unused bit of vectors", grown)
  distinguish("ASCII strings", "e", "\u00e9")
  distinguish("UTF-8 strings", "\u00e9", `Encoding<-`("\u00e9", "latin1"))
  distinguish("encodings", `Encoding<-`("\u00e9", "latin1"), "e")
  distinguish("cells", list(pairlist(tag = c), c, NULL, quote(tag)))
  distinguish("closures", list(closure, formals(closure), body_code(closure), environment()))
  distinguish("symbols", list(quote(c), "c", c))
  distinguish("attributes", c(name = 1), 1)
  distinguish("bytecode", code)
  distinguish("reference counts", list(numeric(2L)))
  distinguish("elements of ...", quote(..1), quote(x))
  eval(quote(.row_names_info), globalenv())
  distinguish("the cache of base functions", quote(.row_names_info), quote(.rbc_unbound))
  marked <- function(mark) {
    f <- function() NULL
    mark(f)
    f
  }
  distinguish("debug()", marked(debug), closure)
  distinguish("debugonce()", marked(debugonce), closure)
  distinguish("trace()", marked(.primTrace), closure)
}

test_environments <- function() {
  outer <- list2env(list(plain = 1, locked = 2), new.env(hash = TRUE, parent = emptyenv()))
  inner <- new.env(hash = FALSE, parent = outer)
  lockBinding("locked", outer)
  makeActiveBinding("active", stop, inner)
  lockEnvironment(inner)
  plain <- list(inner, quote(plain))
  distinguish("locked environments", inner, outer)
  distinguish("environments", plain, list(inner, quote(absent)))
  distinguish("locked bindings", list(inner, quote(locked)), plain)
  distinguish("active bindings", list(inner, quote(active)), plain)
}

test_frames <- function(forced, unforced, absent, ..., forcing = is_forcing()) {
  frame <- environment()
  variable <- function(name) list(frame, substitute(name))
  is_forcing <- function() distinguish("promises being forced", variable(forcing), variable(forced))
  # R's VM keeps a scalar in the binding from its second assignment on.
  double <- forced
  double <- double + 1
  integer <- length(forced)
  integer <- integer - 3L
  distinguish("unboxed doubles", variable(double), variable(integer))
  distinguish("unboxed integers", variable(integer), variable(double))
  distinguish("promises", variable(unforced), variable(forced))
  distinguish("missing arguments", variable(absent), variable(unforced))
  distinguish("...", list(frame, quote(...)), variable(forced))
  forcing
  target <- list()
  target[c(1L, distinguish("assignments under way", variable(target), variable(forced)))] <- 1

  # These are about the innermost call, so they cannot go through another.
  call <- list(frame, sys.call()[[1L]], Cstack_info()[["eval_depth"]])
  had_exit_code <- .Call(C_jit_probe, "on.exit()", NULL)
  on.exit(invisible())
  if (!.Call(C_jit_probe, "contexts", call)) fail_self_test("contexts")
  if (had_exit_code || !.Call(C_jit_probe, "on.exit()", NULL)) fail_self_test("on.exit()")
}

# In a loop, the probe checks the sequence and its position, and then skips two elements.
test_stack <- function(numbers, count) {
  if (!.Call(C_jit_probe, "the VM's stack", numbers)) fail_self_test("the VM's stack")
  if (!all(.Call(C_jit_probe, "open calls", all))) fail_self_test("open calls")
  seen <- NULL
  for (number in numbers) {
    .Call(C_jit_probe, "for loops", numbers)
    seen <- c(seen, number)
  }
  for (number in seq_len(count)) {
    .Call(C_jit_probe, "for loops", count)
    seen <- c(seen, number)
  }
  if (!identical(seen, c(4, 7, 1, 4))) fail_self_test("for loops")
}

# Each result depends on the width of long double, or on whether a multiplication is fused.
test_arithmetic <- function() {
  terms <- c(1, 2^-60, 2^-100, -1)
  x <- c(1, 1, -1, -1) / 3
  y <- c(1, -1, 1, -1) / 7
  results <- c(mean.default(terms), stats::cov(x, y), 1 %% 0.1, 1 %/% 0.1)
  distinguish("arithmetic", list(terms, x, y, c(1, 0.1), results))
  # On x86-64, native code also writes out formulas that R has in C, and fuses nothing.
  z <- complex(real = x[[1L]], imaginary = x[[1L]])
  if (R.version$arch == "x86_64" && Re(z * z) != 0) fail_self_test("arithmetic")
}

# Native code leaves in mid-pass for each warning. R finishes the first such pass, and a handler
# jumps out of the second.
test_exits <- function() {
  frame <- NULL
  loop <- function(x, total = 0) {
    frame <<- environment()
    for (value in x) {
      total <- total + value
      sqrt(value + value + 0.5)
    }
  }
  # Strict code is compiled whatever the clock says, so a busy machine cannot fail this.
  fast <- unwrap(.Call(C_jit_patch, compiled(loop), environment(), "loop", TRUE, NULL))
  heard <- 0L
  hear <- function(warning) if ((heard <<- heard + 1L) == 1L) invokeRestart("muffleWarning")
  x <- c(1L, 2L, 3L, 4L, 2e9L, 5L, 6L, -1L, 7L)
  tryCatch(withCallingHandlers(fast(x), warning = hear), warning = identity)
  if (!identical(c(heard, frame$value, frame$total), c(2, -1, 2e9 + 20))) fail_self_test("exits")
  report <- unwrap(.Call(C_jit_report, body_code(fast)))
  if (sum(report$exits) == 0) {
    stop("rbc's self-test could not run natively: ", toString(report$reason[nzchar(report$reason)]))
  }
}

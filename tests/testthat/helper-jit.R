# Everything that a caller can see of one call.
observe <- function(f, args = list(), seed = 1L) {
  conditions <- list()
  record <- function(condition) {
    seen <- list(class(condition), conditionMessage(condition), deparse(conditionCall(condition)))
    conditions[[length(conditions) + 1L]] <<- seen
    cat("<condition>\n")
    tryInvokeRestart(if (inherits(condition, "warning")) "muffleWarning" else "muffleMessage")
  }
  if (!is.null(seed)) set.seed(seed)
  output <- utils::capture.output(result <- tryCatch(
    withCallingHandlers(withVisible(do.call("f", args)), condition = record),
    error = function(e) "failed"
  ))
  list(result = result, conditions = conditions, output = output, seed = globalenv()$.Random.seed)
}

# `build` gives a fresh list of `f` and its `calls`. This makes the calls, and notes what they leave
# in the arguments and in the variables around `f`.
run_case <- function(build, prepare) {
  case <- build()
  f <- prepare(case$f)
  around <- environment(case$f)
  observations <- lapply(case$calls, function(args) {
    seen <- observe(f, args)
    values <- Filter(Negate(is.function), as.list(around, sorted = TRUE))
    c(seen, list(args = args, around = unserialize(serialize(values, NULL))))
  })
  list(observations = observations, f = f)
}

byte_compile <- function(f) {
  compiler::cmpfun(f, options = list(suppressAll = TRUE))
}

# Decides what to compile as `jit()` does, but whatever the clock says.
jit_strictly <- function(f) {
  jit(f, strict = TRUE)
}

# Whether native code has made passes or calls, and has not then given up a loop that it had run.
ran_natively <- function(fast) {
  counts <- jit_counts(fast)
  testthat::expect_no_match(c("", counts$reason), "bug")
  is_loop <- grepl("^(for|while|repeat)", counts$code)
  sum(counts$runs) > 0 && !any(counts$refused & counts$native & is_loop)
}

# How many passes of each loop, and calls of each function, native code has started in a trial.
native_passes <- function(trial) {
  counts <- jit_counts(trial)
  stats::setNames(counts$passes, counts$code)
}

# Calls `f` with each list of arguments in turn, with and without jit(). Gives the report.
expect_like_r <- function(f, ..., native = TRUE, times = 1L, prepare = jit) {
  calls <- rep(if (...length() == 0L) list(list()) else list(...), times)
  fast <- prepare(f)
  plain <- byte_compile(f)
  for (args in calls) expect_identical(observe(fast, args), observe(plain, args))
  # Whether `jit()` keeps native code depends on the clock. A trial's does not.
  if (native && !ran_natively(fast)) {
    fast <- jit_trial(f)
    for (args in calls) expect_identical(observe(fast, args), observe(plain, args))
    expect_true(ran_natively(fast))
  }
  invisible(jit_report(fast))
}

# The reasons that say that machine code hands some work over.
leaves_machine_code <- "has no machine code|often meets|calls the method|(^|; )in [^;]+, "

# The same, where R has nothing to do inside any loop.
expect_wholly_native <- function(f, ...) {
  report <- expect_like_r(f, ...)
  loops <- report[!startsWith(report$code, "function"), ]
  expect_true(all(loops$native))
  testthat::expect_no_match(c("", loops$reason), leaves_machine_code)
}

# Runs `pass` for each `i` of a loop, also with guards that fail for no reason. With `native`,
# machine code must cover it all.
expect_passes <- function(pass, native = TRUE, n = 60L) {
  code <- bquote(function(n) {
    results <- vector("list", n)
    for (i in seq_len(n)) results[[i]] <- list(.(substitute(pass)))
    results
  })
  f <- eval(code, parent.frame())
  expected <- observe(byte_compile(f), list(n))
  for (period in c(0L, 7L, 23L, 61L)) {
    trial <- jit_trial(f, seed = period, period = period)
    expect_identical(observe(trial, list(n)), expected, label = deparse1(substitute(pass)))
    if (period > 0L || !native) next
    counts <- jit_counts(trial)
    expect_gt(max(counts$passes[startsWith(counts$code, "for")]), n / 2)
    expect_no_match(c("", counts$reason[counts$fun == "f"]), leaves_machine_code)
  }
}

read_cases <- function(path) {
  cases <- list()
  scope <- new.env(parent = globalenv())
  scope$case <- function(name, build) cases[[name]] <<- build
  sys.source(path, scope)
  cases
}

# As `expect_like_r()`, where the signs of zeros and the encodings of strings count too.
expect_exactly_r <- function(f, args, prepare = jit) {
  fast <- prepare(f)
  seen <- lapply(list(fast, byte_compile(f)), observe, args = args)
  is_same <- identical(seen[[1L]], seen[[2L]], num.eq = FALSE)
  encodings <- lapply(seen, rapply, Encoding, "character")
  label <- paste(deparse1(body(f)), "with", deparse1(args))
  is_same <- is_same && identical(encodings[[1L]], encodings[[2L]])
  expect_true(is_same, label = label)
  cbind(jit_report(fast), runs = jit_counts(fast)$runs)
}

# A function that the VM runs, with no native code.
in_vm <- function(f) {
  jit_trial(f, period = -1L)
}

# The VM notes each function and loop that it reaches.
ran_in_vm <- function(f) {
  counts <- jit_counts(f)
  length(counts$fun) > 0L && sum(counts$runs) == 0
}

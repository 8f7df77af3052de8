test_that("a trial counts exactly the passes and calls that ran natively", {
  square <- function(v) v * v
  fast <- jit_trial(function(n) {
    s <- 0
    for (i in seq_len(n)) for (j in 1:3) s <- s + square(j)
    s
  })
  expect_identical(fast(10L), 140)
  expect_identical(
    native_passes(fast)[c("for (i in seq_len(n))", "for (j in 1:3)", "function(v)")],
    c("for (i in seq_len(n))" = 10, "for (j in 1:3)" = 30, "function(v)" = 30)
  )
})

test_that("a trial's guards fail on a schedule that follows from its seed", {
  f <- function(x) {
    s <- 0L
    for (i in seq_along(x)) s <- s + x[i]
    s
  }
  counts <- lapply(c(1L, 1L, 2L), function(seed) {
    fast <- jit_trial(f, seed, period = 10L)
    expect_identical(fast(1:500), 125250L)
    jit_counts(fast)[c("stumbles", "passes", "exits")]
  })
  expect_gt(counts[[1L]]$stumbles[[1L]], 5)
  expect_identical(counts[[1L]], counts[[2L]])
  expect_false(identical(counts[[1L]], counts[[3L]]))
})

test_that("a loop that native code has given up is no proof of it", {
  fast <- jit_trial(function(fs) for (f in fs) for (i in 1:3000) f(i))
  fast(list(function(i) i))
  expect_true(ran_natively(fast))
  idle <- jit(function() for (i in 1:100) Sys.getenv("none"))
  idle()
  expect_false(ran_natively(idle))
})

test_that("a tracer runs on R's own functions, and on those that they call", {
  f <- function(n) {
    s <- 0
    for (i in seq_len(n)) s <- s + sample(5, 1) + base::sample(5, 1) + mean(c(i, 1))
    s
  }
  count_calls <- function(f, name) {
    calls <- 0
    count <- function() calls <<- calls + 1
    suppressMessages(trace(name, as.call(list(count)), print = FALSE, where = baseenv()))
    on.exit(suppressMessages(untrace(name, where = baseenv())))
    f(100L)
    calls
  }
  for (name in c("sample", "sample.int", "mean.default")) {
    warm <- jit(f)
    warm(100L)
    expected <- count_calls(byte_compile(f), name)
    expect_identical(count_calls(warm, name), expected, label = name)
    expect_identical(count_calls(jit(f), name), expected, label = name)
  }
  expect_wholly_native(f, list(100L))
})

test_that("a function that is replaced in its namespace is called", {
  skip_unless_installed()
  expect_identical(run_in_new_r(quote({
    f <- function(n) {
      for (i in seq_len(n)) last <- rev(c(i, 0))
      last
    }
    warm <- rbc::jit(f)
    invisible(warm(100))
    unlockBinding("rev", baseenv())
    assign("rev", `environment<-`(function(x) 7, .BaseNamespaceEnv), baseenv())
    writeLines(paste(warm(100), rbc::jit(f)(100)))
  })), "7 7")
})

test_that("a generator that hides its state loses no draws", {
  skip_unless_installed()
  skip_on_cran()
  expect_identical(run_in_new_r(quote({
    setwd(tempdir())
    writeLines(con = "generator.c", c(
      "static unsigned state; static double result;",
      "double *user_unif_rand(void) {",
      "  state = 1664525 * state + 7; result = (state + .5) / 4294967296.; return &result;",
      "}",
      "void user_unif_init(unsigned seed) { state = seed; }"
    ))
    system2(file.path(R.home("bin"), "R"), "CMD SHLIB generator.c", stdout = FALSE, stderr = FALSE)
    dyn.load(paste0("generator", .Platform$dynlib.ext))
    RNGkind("user-supplied")
    f <- function(n) sapply(1:n, function(i) formatC(runif(1)))
    draws <- lapply(list(f, rbc::jit(f)), function(g) c(set.seed(1), g(300)))
    writeLines(format(identical(draws[[1L]], draws[[2L]])))
  })), "TRUE")
})

test_that("room that vectors give up is not lost to R's count of memory", {
  fast <- jit(function(n) {
    x <- numeric()
    for (i in seq_len(n)) x <- c(x, i)
    length(x)
  })
  fast(1000L)
  before <- gc()["Vcells", "used"]
  for (k in 1:100) fast(30000L + 100L * k)
  expect_lt(abs(gc()["Vcells", "used"] - before), 1e5)
})

test_that("native code does not keep alive the closures that it has called", {
  freed <- 0
  make <- function(k) {
    reg.finalizer(environment(), function(e) freed <<- freed + 1)
    function(i) i * k
  }
  fast <- jit(function(fs, n) {
    s <- 0
    for (i in seq_len(n)) s <- s + fs[[1L]](i)
    s
  })
  for (k in 1:4) {
    expect_identical(fast(list(make(k)), 5000L), 12502500 * k)
    gc()
  }
  expect_identical(freed, 4)
  expect_true(ran_natively(fast))
})

# The loop raises the signal itself, so what it does after that shows how late it stops.
test_that("an interrupt stops a loop in the pass that it arrives in", {
  skip_on_os("windows")
  fast <- jit_trial(function() {
    passes <- x <- 0
    tryCatch(interrupt = identity, for (i in 1:1e5) {
      passes <- passes + 1
      if (i == 500L) tools::pskill(Sys.getpid(), tools::SIGINT)
      for (j in 1:1000) x <- sqrt(x) + 1
    })
    passes
  })
  expect_lte(fast(), 501)
  expect_true(ran_natively(fast))
})

test_that("an interrupt stops every kind of endless native code, and can be resumed", {
  skip_on_os("windows")
  signal_soon <- function() system(sprintf("(sleep 0.2; kill -INT %d)", Sys.getpid()), wait = FALSE)
  stops <- function(run) {
    setTimeLimit(cpu = 60, transient = TRUE)
    on.exit(setTimeLimit())
    signal_soon()
    tryCatch(run(), interrupt = function(condition) TRUE)
  }
  fib <- function(n) if (n < 2) n else fib(n - 1) + fib(n - 2)
  x <- seq(0.01, 0.99, length.out = 3e5)
  expect_true(stops(jit(function() fib(90))))
  expect_true(stops(jit(function() repeat y <- qbeta(x[1:1e4], 2, 3))))
  expect_true(stops(jit(function() repeat y <- sum(lgamma(x + 1)))))
  expect_true(stops(jit(function() repeat y <- trimws(x[1:1000]))))
  script <- compile_script("double x = 2; while (x > 0) x = pow(x, 0.5) + 1; return x;")
  expect_true(stops(function() run_program(script, engine = "native")))
  stack_code <- assemble("push 2; top: sqrt; push 1; add; jump top")
  expect_true(stops(function() run_program(stack_code, engine = "native")))

  is_resumed <- FALSE
  fast <- jit(function() {
    passes <- twice <- 0
    while (!is_resumed) {
      passes <- passes + 1
      twice <- twice + 2
    }
    twice / passes
  })
  signal_soon()
  expect_identical(withCallingHandlers(fast(), interrupt = function(condition) {
    is_resumed <<- TRUE
    invokeRestart("resume")
  }), 2)
  expect_true(ran_natively(fast))
})

test_that("a time limit that falls in a pure call is raised", {
  fast <- jit(function(x) repeat y <- simplify2array(list(trimws(x), trimws(x))))
  limited <- function() {
    setTimeLimit(elapsed = 0.2, transient = TRUE)
    on.exit(setTimeLimit())
    fast(letters)
  }
  expect_error(limited(), gettext("reached elapsed time limit", domain = "R"))
})

test_that("a promise may move the target of the assignment that forces it", {
  x <- y <- NULL
  move <- function() {
    y <<- x
    x <<- NULL
    1
  }
  fast <- jit_trial(function(at) x[at] <<- 5)
  for (pass in 1:12) {
    x <- c(1, 2)
    if (pass %% 3L == 0L) fast(1) else fast(move())
    expect_identical(list(x, y), list(c(5, 2), c(1, 2)))
  }
  expect_gt(sum(native_passes(fast)), 0)
})

test_that("so may a subscript that R works out", {
  x <- y <- NULL
  move <- function() {
    y <<- x
    x <<- NULL
    cat("")
    1
  }
  for (start in list(c(1, 2), as.numeric(1:40) / 2, list(1, "a"), c(a = 1, b = 2))) {
    fast <- jit_trial(function() x[[move()]] <<- 5)
    for (pass in 1:6) {
      x <- c(start)
      fast()
      expect_identical(list(x, y), list(replace(start, 1, 5), start))
    }
    expect_gt(sum(native_passes(fast)), 0)
  }
})

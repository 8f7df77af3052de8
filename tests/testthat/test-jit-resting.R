# Which of the VM and native code wins a race is up to the clock, so these tests pin what must hold
# either way, and use rests that come about by counting.

# Each is long enough for several races.
expect_like_r_when_raced <- function(f) {
  expect_like_r(f, list(20000), list(3), list(20000))
}

test_that("for loops that are timed against the VM make each pass once", {
  expect_like_r_when_raced(function(n) {
    total <- 0
    for (i in seq_len(n)) total <- total * 0.5 + i + if (i > 0) nargs() else 0
    total
  })
  expect_like_r_when_raced(function(n) {
    count <- 0
    halve <- function(k) {
      count <<- count + k + pgamma(k, 2)
      if (k > 1) halve(k %/% 2)
    }
    for (i in seq_len(n)) halve(i %% 9)
    count
  })
})

test_that("so do while loops with others inside them", {
  expect_like_r_when_raced(function(n) {
    total <- 0
    while (n > 0) {
      for (j in 1:3) total <- total * 0.5 + j + runif(1) + if (j == 2) nargs() else 0
      n <- n - 1
    }
    total
  })
})

test_that("so do loops that grow a vector and jump", {
  expect_like_r_when_raced(function(n) {
    out <- list()
    repeat {
      out[[length(out) + 1L]] <- n * 2 + if (n > 0) bitwShiftL(1L, 40L) else 0
      if ((n <- n - 1) %% 7 == 0) next
      if (n < 0) break
    }
    out
  })
})

test_that("a small function gives R's results while it is timed, rests and wakes", {
  fib <- function(n) if (n < 2) n else fib(n - 1) + fib(n - 2)
  fast <- jit(fib)
  sizes <- c(rep(c(1, 2, 0), 20000), 20, rep(1, 20000), 20)
  expect_identical(vapply(sizes, fast, 0), vapply(sizes, fib, 0))
  expect_true(ran_natively(fast))
})

# Its call of sapply() is given up once it has met enough negative numbers.
resting_function <- function() {
  logs <- function(x) sapply(x, function(value) log(value))
  environment(logs) <- globalenv()
  fast <- jit(logs)
  for (call in 1:8) suppressWarnings(fast(rep(c(1, -1), 20)))
  fast
}

is_resting <- function(fast) {
  any(grepl("has no machine code|too short|too little", jit_report(fast)$reason))
}

test_that("code that odd values have put to rest is tried again", {
  fast <- resting_function()
  expect_true(is_resting(fast))
  for (attempt in 1:300) {
    for (i in 1:5000) i
    result <- fast(1:100 / 2)
    if (!is_resting(fast)) break
    Sys.sleep(0.05)
  }
  expect_false(is_resting(fast))
  expect_identical(result, log(1:100 / 2))
})

test_that("a function that is saved while it rests runs natively when it is loaded", {
  for (version in 2:3) {
    fast <- resting_function()
    expect_true(is_resting(fast))
    fast <- unserialize(serialize(fast, NULL, version = version))
    expect_identical(fast(1:100 / 2), log(1:100 / 2))
    report <- jit_report(fast)
    expect_true(report$native[startsWith(report$code, "sapply")])
  }
})

test_that("a recursive function's own loop may change the kind of a variable outside it", {
  build <- function() {
    state <- 0
    f <- function(depth) {
      for (i in 1:4) {
        state <<- if (is.character(state)) nchar(state) + i + 0 else strrep("a", state %% 5)
        if (depth > 0) f(depth - 1)
      }
      state
    }
    list(f = f, calls = rep(list(list(3)), 3))
  }
  expected <- run_case(build, byte_compile)$observations
  expect_identical(run_case(build, jit)$observations, expected)
  # On a busy machine, jit() may still be compiling when so short a run ends.
  trial <- run_case(build, jit_trial)
  expect_identical(trial$observations, expected)
  expect_true(ran_natively(trial$f))
})

test_that("a short loop that is left to the VM leaves from any pass as it does in R", {
  loops <- expression(
    for (i in seq_len(n)) pass, while ((i <- i + 1) <= n) pass,
    repeat if ((i <- i + 1) > n) break else pass
  )
  passes <- expression(
    seen <- c(seen, Sys.getenv("none", i)),
    if (Sys.getenv("none", i) == last) break else if (i %% 2 == 0) next else seen <- c(seen, i),
    if (Sys.getenv("none", i) == last) return(i),
    if (Sys.getenv("none", i %% 3) == "0") seen[[last - i]] else log(last - i),
    eval(if (Sys.getenv("none", i) == last) quote(break) else quote(next))
  )
  for (loop in loops) {
    for (pass in passes) {
      body <- do.call(substitute, list(loop, list(pass = pass)))
      f <- eval(bquote(function(n, last) {
        i <- 0
        seen <- 1:99
        .(body)
        list(i, seen)
      }))
      calls <- c(lapply(c(2, 8:20), list, 99), lapply(8:20, function(last) list(40, last)))
      do.call(expect_like_r, c(f, calls, native = FALSE))
    }
  }
})

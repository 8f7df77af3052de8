# When code is compiled depends on the clock, so these tests run until it has been.
until_native <- function(fast, expected) {
  deadline <- Sys.time() + 120
  repeat {
    is_right <- identical(fast(), expected)
    is_native <- any(jit_report(fast)$native)
    if (!is_right || is_native || Sys.time() > deadline) return(c(is_right, is_native))
  }
}

long_loop <- function() {
  step <- function(k) bquote(if (s > .(k)) s <- s - x[i %% .(k) + 1] else s <- s + sqrt(i))
  steps <- as.call(c(quote(`{`), lapply(1:150, step)))
  eval(bquote(function(x = sin(1:200)) {
    s <- 0
    for (i in 1:3000) .(steps)
    s
  }), globalenv())
}

test_that("code that is made on another core gives R's result, also after a fork", {
  f <- long_loop()
  expected <- f()
  with_threads(2L, {
    expect_identical(until_native(jit(f), expected), c(TRUE, TRUE))
    skip_on_os("windows")
    fast <- jit(long_loop())
    is_begun <- function() with(jit_report(fast), any(grepl("being made", reason) | native))
    for (call in 1:1000) if (identical(fast(), expected) && is_begun()) break
    child <- parallel::mcparallel(until_native(fast, expected))
    expect_identical(parallel::mccollect(child)[[1L]], c(TRUE, TRUE))
  })
})

test_that("one surprise shows the compiler every type that the VM then sees", {
  odd <- list(a = 1, b = NULL, c = c(1L, 4L), d = "x")
  records <- rep(list(odd, list(a = NULL, b = 2, c = 3L, d = NULL)), 200L)
  f <- function(records) {
    s <- 0
    for (r in records) s <- s + length(r$a) + length(r$b) + sum(r$c) + length(r$d)
    s
  }
  fast <- jit(f, strict = TRUE)
  for (call in 1:5) expect_identical(fast(records), f(records))
  expect_true(all(jit_report(fast)$native))
  expect_lt(sum(jit_report(fast)$exits), 13L)
})

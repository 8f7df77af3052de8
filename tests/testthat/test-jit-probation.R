# R runs a small function itself once its calls have been quick, and hands over a loop that is not.

left_to_r <- function(f) jit_trial(f, period = -2L)

test_that("R's copy of a function gives R's results", {
  for (path in list.files(test_path("jit"), full.names = TRUE)) {
    cases <- read_cases(path)
    for (name in names(cases)[seq_along(cases) %% 5L == 1L]) {
      expected <- run_case(cases[[name]], byte_compile)$observations
      expect_identical(run_case(cases[[name]], left_to_r)$observations, expected, info = name)
    }
  }
})

loops <- list(
  function(n) {
    s <- 0
    for (i in seq_len(n)) if (i == 3L) next else s <- s + i
    s
  },
  function(n) {
    s <- 0
    repeat if ((s <- s + 1) >= n) break
    s
  },
  function(n) {
    s <- 0
    for (i in 1:2) for (j in seq_len(n / 2)) s <- s + i * j
    s
  }
)

test_that("a few passes stay in R, and more become native in the same call", {
  for (f in loops) {
    for (n in c(2L, 4L, 8L, 10L, 12L)) expect_identical(left_to_r(f)(n), f(n))
    fast <- left_to_r(f)
    expect_identical(fast(4L), f(4L))
    expect_identical(sum(native_passes(fast)), 0)
    expect_identical(fast(1000L), f(1000L))
    expect_gt(sum(native_passes(fast)), 980)
  }
})

test_that("a function gives the same results before and after many quick calls", {
  twice <- function(x) 2 * x
  f <- function(x, n) {
    for (i in seq_len(n)) x <- x + twice(i)
    if (x < 0) stop("negative") else x
  }
  fast <- jit(f)
  expect_identical(vapply(1:3000, fast, 0, 2L), vapply(1:3000, f, 0, 2L))
  expect_identical(observe(fast, list(-9, 1L)), observe(byte_compile(f), list(-9, 1L)))
  expect_identical(unserialize(serialize(fast, NULL))(1, 50000L), f(1, 50000L))
  gc()
  expect_identical(fast(1, 50000L), f(1, 50000L))
  expect_gt(sum(jit_counts(fast)$runs), 0)
})

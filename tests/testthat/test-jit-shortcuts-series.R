draw_series <- function(frequency = either(1, 4, 12, 12, 7), n = either(1L, 5L, 14L, 30L)) {
  numbers <- rarely(draw_column(n), either(stats::runif(n), some(c(1:9, NA), n)), 0.05)
  x <- stats::ts(numbers, start = c(either(2000, 2001), some(1:4, 1L)), frequency = frequency)
  if (NROW(x) > 2L && stats::runif(1L) < 0.3) x <- stats::window(x, stats::time(x)[[2L]])
  rarely(usual = x, odd = either(
    structure(x, note = 1), unclass(x), structure(x, class = c("other", "ts")), cbind(x, x),
    stats::ts(seq_len(n), 0.3, frequency = either(12, 2.5, 0.5)), stats::ts(seq_len(n), -3)
  ))
}

test_that("subscripts of a time series are R's", {
  set.seed(1L)
  draw <- function() list(x = draw_series(n = 5L), i = draw_subscript(5L), y = draw_numbers(1L))
  expect_shortcut(function(x, i, y) x[i], draw, 100L)
  expect_shortcut(function(x, i, y) list(x[], x[i, ]), draw, 20L, share = 0)
  expect_shortcut(function(x, i, y) {
    x[i] <- y
    kept <- x
    x[1L] <- 0L
    x[2L] <- 1L
    list(x, kept)
  }, draw, 100L)
})

test_that("operators on time series are R's", {
  set.seed(2L)
  draw <- function() {
    x <- draw_series()
    other <- draw_series(rarely(4, stats::frequency(x)))
    sample(list(x, either(other, other, stats::lag(x, -1), 2, 3L, draw_numbers(NROW(x)))))
  }
  for (operator in c("+", "-", "*", "/", "%%", "<", "==", "&")) {
    f <- eval(bquote(function(a, b) .(call(operator, quote(a), quote(b)))))
    expect_shortcut(f, draw, share = if (operator %in% c("&", "%%")) 0 else 0.2)
  }
  expect_shortcut(function(a, b) list(-a, diff(a), diff(b, 2L), mean(a)), draw)
})

test_that("time series are made and cut as in R", {
  set.seed(3L)
  moment <- function() {
    rarely(either(NA, "1", 1:3, 2000.3), either(NULL, 2001, c(2001, 2), c(2000L, 6L), 2000.5))
  }
  draw <- function() list(x = draw_series(), from = moment(), to = moment())
  expect_shortcut(function(x, from, to) stats::window(x, from, to), draw, 300L, 0.05)
  expect_shortcut(function(x, from, to) stats::window(x, end = to), draw, 100L, 0.05)
  expect_shortcut(function(x, from, to) list(stats::time(x), stats::cycle(x)), draw)
  expect_shortcut(function(x, from, to) tapply(x, stats::cycle(x), mean), draw)
  draw <- function() list(x = draw_numbers(), at = moment(), each = either(1, 4L, 12, 0.5, NA))
  expect_shortcut(function(x, at, each) stats::ts(x, at, frequency = each), draw, 150L, 0.1)
  expect_shortcut(function(x, at, each) stats::ts(x, end = at, frequency = each), draw, 150L, 0.1)
  expect_shortcut(function(x, at, each) stats::ts(x, 2000, at, each), draw, share = 0)
  expect_shortcut(function(x, at, each) list(stats::ts(x), stats::ts(deltat = each)), draw)
})

test_that("a user's method for time series is noticed", {
  set.seed(4L)
  for (name in c("start.ts", "Math.ts", "Summary.ts", "[.mts", "names.ts", "length.default")) {
    f <- function(x, name) {
      assign(name, function(...) stop(name), globalenv())
      on.exit(rm(list = name, envir = globalenv()))
      list(x + x, stats::window(x, 2), tapply(x, stats::cycle(x), sum))
    }
    expect_shortcut(f, function() list(stats::ts(1:8, frequency = 4), name), 2L, share = 0)
  }
})

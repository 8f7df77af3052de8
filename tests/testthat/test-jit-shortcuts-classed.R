test_that("subscripts of factors, dates and times are R's", {
  set.seed(1)
  draw <- function() list(x = draw_column(4L, some(column_kinds[5:8], 1L)), i = draw_subscript(4L))
  expect_shortcut(function(x, i) x[i], draw, 120L)
  expect_shortcut(function(x, i) x[(i + 1) %% 4L + 1L], draw, share = 0.1)
  expect_shortcut(function(x, i) x[i, drop = TRUE], draw, 10L, share = 0)
  masked <- function(x, i) {
    `+` <- `-`
    x[2 + 1]
  }
  expect_shortcut(masked, draw, 5L, share = 0)
})

test_that("operators on factors, dates and times are R's", {
  set.seed(2)
  pairs_of <- function(kind, other) {
    function() {
      n <- some(c(0L, 1L, 1L, 3L, 3L), 1L)
      second <- draw_column(either(1L, 1L, n, rarely(2L, n)), either(kind, some(other, 1L)))
      sample(list(draw_column(n, kind), second))
    }
  }
  for (operator in c("==", "!=", "<")) {
    f <- eval(bquote(function(a, b) .(call(operator, quote(a), quote(b)))))
    expect_shortcut(f, pairs_of("factor", "string"), share = if (operator == "<") 0 else 0.2)
  }
  for (operator in c("+", "-", "==", "!=", "<", "<=", ">", ">=")) {
    f <- eval(bquote(function(a, b) .(call(operator, quote(a), quote(b)))))
    times <- if (operator %in% c("+", "-")) 100L else 20L
    expect_shortcut(f, pairs_of("date", c("double", "integer")), times, share = 0.1)
    expect_shortcut(f, pairs_of("time", c("double", "integer")), times, share = 0.1)
  }
  spans <- function() {
    span <- function() .difftime(draw_column(either(1L, 3L), "double"), either("mins", "days"))
    sample(list(span(), either(span(), 2, draw_column(3L))))
  }
  expect_shortcut(function(a, b) list(a > b, a == b), spans)
  draw <- function() c(pairs_of("time", "date")(), either("secs", "hours", "weeks", "auto", "d"))
  expect_shortcut(function(a, b, units) difftime(a, b, units = units), draw)
  expect_shortcut(function(a, b, units) difftime(a, b), draw)
})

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
  in_units <- function() c(spans()[1L], either("secs", "weeks", "mins", "auto", "d"))
  f <- function(x, units) list(as.numeric(x), as.numeric(x, units = units))
  expect_shortcut(f, in_units, 90L, 0.1)
  draw <- function() c(pairs_of("time", "date")(), either("secs", "hours", "weeks", "auto", "d"))
  expect_shortcut(function(a, b, units) difftime(a, b, units = units), draw)
  expect_shortcut(function(a, b, units) difftime(a, b), draw)
})

test_that("dates go to and from text as in R", {
  set.seed(1L)
  days <- function(n) round(stats::runif(n, -4e5, 3e6) * either(1, 0.01))
  formats <- c("%Y-%m-%d", "%y/%j", "%u %w", "%d.%m.%Y", "%A, %b", "%a %B", "%H:%M:%S", "%e", "")
  date <- function() list(.Date(rarely(c(NA, 0.5), days(either(1L, 4L)))), some(formats, 1L))
  expect_shortcut(function(x, how) format(x), date, 300L)
  expect_shortcut(function(x, how) format(x, how), date, 300L)
  expect_shortcut(function(x, how) format(x, format = how), date)
  text <- function() {
    years <- either(999L, 1900L, 2000L, 2023L, 2024L, 9999L)
    made <- sprintf("%04d-%02d-%02d", years, some(0:13, 2L), some(c(0:2, 27:32), 2L))
    list(rarely(c("2020/01/02", NA, ""), either(made, made[[1L]])))
  }
  expect_shortcut(function(x) as.Date(x), text, 300L)
  expect_shortcut(function(x) as.Date(x, "%Y-%m-%d"), text, 300L)
  time <- function() {
    seconds <- days(2L) * either(86400, 86400, 1001, 1000.25)
    zone <- either("UTC", "UTC", "GMT", "Asia/Tokyo")
    list(.POSIXct(rarely(NA, seconds), zone), some(formats, 1L))
  }
  expect_shortcut(function(x, how) list(format(x), format(x, how)), time, 200L)
  stamp <- function() {
    ways <- c("%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d", "%d/%m/%YT%H", "%Y%m%d")
    how <- some(ways, 1L)
    made <- rarely(c("2020-01-01 24:00:00", "2020-01-01 1:2"), format(time()[[1L]], how))
    list(made, rarely(some(ways, 1L), how), either("UTC", "GMT", "Asia/Tokyo"))
  }
  expect_shortcut(function(x, how, tz) as.POSIXct(x, tz), stamp, 100L, 0.1)
  expect_shortcut(function(x, how, tz) as.POSIXct(x, format = how, tz = tz), stamp, 100L)
  expect_shortcut(function(x, how, tz) as.Date(x, how), stamp, 100L)
})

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
    ways <- c("%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d", "%d/%m/%YT%H", "%Y%m%d", "%d%m%y")
    how <- some(ways, 1L)
    made <- rarely(c("2020-01-01 24:00:00", "2020-01-01 1:2"), format(time()[[1L]], how))
    list(made, rarely(some(ways, 1L), how), either("UTC", "GMT", "Asia/Tokyo"))
  }
  expect_shortcut(function(x, how, tz) as.POSIXct(x, tz), stamp, 100L, 0.1)
  expect_shortcut(function(x, how, tz) as.POSIXct(x, format = how, tz = tz), stamp, 100L)
  expect_shortcut(function(x, how, tz) as.Date(x, how), stamp, 100L)
})

test_that("elements, extremes and combinations of factors, dates and times are R's", {
  set.seed(3L)
  draw <- function() {
    span <- function(n) .difftime(either(1:n, 1:n / 2), rarely("hours", "mins"))
    kind <- some(c(column_kinds[5:8], "span"), 1L)
    column <- function(n) if (kind == "span") span(n) else draw_column(n, kind)
    y <- rarely(either(NA, draw_column(1L)), column(either(1L, 3L)), 0.3)
    list(x = column(3L), y = y, i = draw_subscript(3L))
  }
  uses <- alist(
    x[[i]], x[i] <- y, c(x, y), min(x), max(x, y, na.rm = TRUE), range(x, na.rm = TRUE), sum(x),
    paste(x, y), paste0(x, collapse = "-"), sprintf("%s", x), x + y, x - y, x < y, trunc(x, "days"),
    utils::tail(x, 2L)
  )
  for (use in uses) {
    f <- eval(bquote(function(x, y, i) list(.(use), x)))
    expect_shortcut(f, draw, 60L, share = if ("trunc" %in% all.names(use)) 0 else 0.02)
  }
})

test_that("times in any zone are R's, also where the clocks change", {
  set.seed(4L)
  old <- Sys.getenv("TZ", NA)
  on.exit(if (is.na(old)) Sys.unsetenv("TZ") else Sys.setenv(TZ = old))
  zones <- c("UTC", "GMT", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu")
  draw <- function() {
    Sys.setenv(TZ = some(zones, 1L))
    start <- either(1615690000, 1636260000, 1617462000, 951782400, -1e9, stats::runif(1L, 0, 2e9))
    seconds <- round(start) + 1800 * some(-150:150, either(1L, 2L)) + rarely(0.25, 0)
    x <- .POSIXct(seconds, either(NULL, "", some(zones, 1L)))
    text <- format(.POSIXct(seconds, "UTC"), either("%Y-%m-%d %H:%M:%S", "%Y/%m/%d", "%Y-%m-%d"))
    list(x = x, text = rarely(gsub("-0", "-", text), text, 0.3), tz = either("", some(zones, 1L)))
  }
  uses <- alist(
    format(x), format(x, "%H:%M %j %U %W"), weekdays(x), months(as.Date(x), TRUE), as.Date(text),
    as.POSIXct(text), as.POSIXct(text, tz)
  )
  share <- if (Sys.info()[["sysname"]] == "Linux") 0.1 else 0
  for (use in uses) expect_shortcut(eval(bquote(function(x, text, tz) .(use))), draw, 60L, share)
  parts <- function(x, text, tz) {
    # In the local zone, R's abbreviations depend on which time it has converted last.
    read <- strptime(text, "%Y-%m-%d", if (nzchar(tz)) tz else "UTC")
    later <- as.POSIXlt(x, tz)
    later$mday <- later$mday + 15L
    list(as.POSIXlt(x), as.POSIXlt(as.Date(x)), read, as.Date(read), as.POSIXct(later))
  }
  expect_shortcut(parts, draw, 100L, share = 0)
})

test_that("sequences of dates are R's", {
  set.seed(5L)
  draw <- function() {
    from <- .Date(rarely(either(NA, 0.5, 1:2), either(18000, -3L)))
    by <- either("day", "days", "week", 1, 3L, rarely(either("month", -1, 1.5), "weeks"))
    list(from = from, to = from + either(-1L, 0L, 1L, 20L, 21), by = by, n = some(0:9, 1L))
  }
  share <- if (getRversion() >= "4.3" && getRversion() < "4.5") 0 else 0.1
  expect_shortcut(function(from, to, by, n) seq(from, to, by), draw, 80L, share)
  expect_shortcut(function(from, to, by, n) seq(from, by = by, length.out = n), draw, 60L, share)
})

test_that("a date's method or a time's overrules that of a difference, as in R", {
  f <- function(x, by) list(try(x + by), try(by + x), try(x - by), try(by - x), try(x * by))
  times <- list(.Date(c(a = 10.5)), .POSIXct(1e9, "UTC"), as.POSIXlt(.POSIXct(0, "UTC")))
  old <- options(try.outFile = nullfile())
  on.exit(options(old))
  for (x in times) {
    args <- list(x, .difftime(c(36, NA), "hours"))
    expect_identical(outcome(in_vm(f), args), outcome(byte_compile(f), args))
  }
})

test_that("dates are stepped through and repeated as in R", {
  set.seed(11L)
  steps <- c(
    "day", "-2 days", "week", "2 weeks", "month", "-1 month", "5 months", "-6 months", "quarter",
    "year", "-2 years", "0 days", "mon", "1.5 days"
  )
  draw <- function() {
    from <- as.Date("2020-01-25") + some(c(0:7, 33:37), 1L)
    to <- from + some(c(-1500, -400, -330:-325, 0, 30:40, 1461), 1L)
    list(from, to, rarely(either(3, -2L), some(steps, 1L)), either(0, 1, 5, 14L))
  }
  expect_shortcut(function(from, to, by, n) seq(from, to, by), draw, 400L, 0.1)
  expect_shortcut(function(from, to, by, n) seq(from, by = by, length.out = n), draw, 200L)
  draw <- function() list(draw_column(either(1L, 3L), some(column_kinds[5:8], 1L)), some(0:3, 1L))
  expect_shortcut(function(x, n) list(rep(x, n), rep(x, each = n), rep(x, length.out = n)), draw)
  expect_shortcut(function(x, n) rev(x), draw)
})

test_that("times that are kept as fields are compared and shifted as in R", {
  set.seed(12L)
  time <- function(zone) {
    seconds <- 1.6e9 + round(stats::runif(either(1L, 1L, 3L), 0, 4e7)) + either(0, 0.5)
    x <- as.POSIXlt(.POSIXct(rarely(NA, seconds), zone))
    named <- stats::setNames(x[c(1L, 1L, 1L)], c("a", "b", "c"))
    rarely(either(as.POSIXct(x), named, `$<-`(x, "mday", 40L), 3600), x, 0.3)
  }
  draw <- function() {
    zone <- either("UTC", "", "Europe/Paris")
    list(time(zone), time(rarely("GMT", zone)))
  }
  for (use in alist(a < b, a == b, a - b, a + 60, a - 60, difftime(a, b, units = "mins"))) {
    expect_shortcut(eval(bquote(function(a, b) .(use))), draw)
  }
})

test_that("a span shifts a time, and numbers are cut at infinities, as in R", {
  set.seed(13L)
  draw <- function() {
    span <- .difftime(draw_numbers(either(1L, 3L)), either("secs", "mins", "days", "weeks"))
    list(rarely(.POSIXct(5L), draw_column(either(1L, 3L), "time"), 0.3), span)
  }
  expect_shortcut(function(time, span) list(time + span, span + time, time - span), draw, 200L)
  draw <- function() list(draw_numbers(), c(either(-Inf, -8), 0, 1.5, either(Inf, 100)))
  expect_shortcut(function(x, ends) list(cut(x, ends), cut(x, ends, NULL, TRUE, FALSE)), draw)
})

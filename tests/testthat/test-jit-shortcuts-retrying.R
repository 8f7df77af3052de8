# Each of these has an argument that calls a closure, which only R's own code may force.
lazy_uses <- alist(
  days[given(2:1)], given(3) %in% given(1:3), seq(given(days[1L]), given(days[2L]), by = "day"),
  difftime(given(days), given(days[1L])), trimws(given(" a ")), order(given(2:1), given(1:2)),
  tapply(given(1:4), given(c(1, 2, 1, 2)), sum), format(given(pi), nsmall = given(2L)),
  stats::ts(1:4)[given(2L)], setdiff(given(1:3), given(2L)), days[given(NA)],
  days[given(days[given(1:2)] > days[1L])]
)

# A function that makes a call, and gives its value and what `given()` has noted.
noting <- function(use, note) {
  eval(bquote(function(days) {
    notes <- list()
    given <- function(x) {
      notes[[length(notes) + 1L]] <<- .(note)
      x
    }
    list(.(use), notes)
  }))
}

two_days <- function() list(as.Date(c("2020-01-01", "2020-01-05")))

test_that("a shortcut is taken once the closure has forced its arguments, each once and in order", {
  alone <- c(2L, 5L, 6L, 7L, 8L, 9L, 10L)
  for (k in seq_along(lazy_uses)) {
    expect_shortcut(noting(lazy_uses[[k]], quote(x)), two_days, 5L, share = k %in% alone)
  }
})

test_that("those arguments see R's frames, and fail in them", {
  inner_calls <- quote(deparse(utils::tail(sys.calls(), 4L)))
  for (use in lazy_uses) {
    expect_shortcut(noting(use, inner_calls), two_days, 3L, share = 0)
    expect_shortcut(noting(use, quote(stop("no"))), two_days, 3L, share = 0)
  }
})

test_that("a user's method that the closure has called on the way runs once", {
  f <- function(days) {
    count <- 0
    method <- function(x, ...) .POSIXct(count <<- count + 1)
    assign("as.POSIXct.thing", method, globalenv())
    on.exit(rm("as.POSIXct.thing", envir = globalenv()))
    same <- function(x) x
    list(difftime(structure(1, class = "thing"), same(days)), count)
  }
  expect_shortcut(f, two_days, 3L, share = 0)
})

test_that("an argument that changes an option does so when it would in R", {
  old <- options(scipen = 0, keep.source = FALSE)
  on.exit(options(old))
  f <- function(days) {
    after <- function(x, ...) {
      options(...)
      x
    }
    options(scipen = 100, keep.source = FALSE)
    sums <- tapply(after(1:2, scipen = 0), c(1e5, 2), sum)
    list(sums, attributes(parse(text = after("1", keep.source = TRUE))))
  }
  expect_shortcut(f, two_days, 3L, share = 0)
  expect_shortcut(function(days) tapply(stop("no"), list(), sum), two_days, 3L, share = 0)
})

test_that("a user's method of rep() gets promises", {
  f <- function(days) {
    times <- 1
    rep.thing <- function(x, n) { # nolint: object_name_linter.
      times <<- 5
      list(substitute(x), substitute(n), n)
    }
    thing <- structure(1, class = "thing")
    list(rep(thing, times + 1), rep(days, times))
  }
  expect_shortcut(f, two_days, 3L)
})

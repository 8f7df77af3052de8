test_that("handlers are skipped only around what cannot signal", {
  draw <- function() list(x = either(4, 9L, -1, NA, "12", "a", c(1, 2), NULL, list(1), Sys.Date()))
  classes <- function(condition) class(condition)
  expect_shortcut(function(x) tryCatch(sqrt(x) * 2, error = \(e) NA, warning = classes), draw)
  expect_shortcut(function(x) withCallingHandlers(x[[1]] + 1, warning = \(w) stop("w")), draw)
  expect_shortcut(function(x) try(log(x), silent = TRUE)[[1L]], draw)
  expect_shortcut(function(x) suppressMessages(-x), draw)
  expect_shortcut(function(x) (function(y) suppressWarnings(as.integer(y)))(c(x, 1)), draw)
})

test_that("what R would force or show around such an expression still counts", {
  calls <- alist(
    tryCatch(invisible(1)), (function(v) try(v))(invisible(1)), suppressWarnings(),
    try(silent = TRUE), (function(v) try(v, TRUE))(),
    tryCatch(1, finally = message("last")), tryCatch(1, error = warning("forced")),
    tryCatch(1, function(e) 2), withCallingHandlers(1, error = ) # nolint: spaces_inside_linter.
  )
  for (code in calls) {
    f <- as.function(list(code))
    expect_identical(observe(in_vm(f)), observe(byte_compile(f)), info = deparse1(code))
  }
})

# testthat works out the differences even where there are none, which takes a millisecond or two
# for each of many thousand expectations. These go to it only once they have failed.

expect_identical <- function(object, expected, ..., label = deparse1(substitute(object))) {
  # No frame of identical() must be there for the code under test to see.
  values <- list(object, expected)
  if (identical(values[[1L]], values[[2L]])) {
    testthat::succeed()
    return(invisible(object))
  }
  testthat::expect_identical(
    object, expected, ..., label = label, expected.label = deparse1(substitute(expected))
  )
}

expect_true <- function(object, ..., label = deparse1(substitute(object))) {
  force(object)
  if (isTRUE(object)) testthat::succeed() else testthat::expect_true(object, ..., label = label)
  invisible(object)
}

test_that("the limits are one table", {
  limits <- rbc_limits()
  expect_named(limits, c("name", "limit", "counts"))
  expect_identical(limits$limit[limits$name == "source_bytes"], 2^30)
  expect_identical(anyDuplicated(limits$name), 0L)
})

# Extracted from test-jit-report.R:99

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "rbc", path = "..")
attach(test_env, warn.conflicts = FALSE)

# test -------------------------------------------------------------------------
report <- expect_like_r(function() {
    m <- matrix(0, 50, 2)
    for (i in 1:50) {
      if (i == 25) colnames(m) <- c("a", "b")
      m[i, 1] <- m[i, 2] + i
    }
    m
  })
expect_match(report$reason[2L], "the attributes of `m` changed")

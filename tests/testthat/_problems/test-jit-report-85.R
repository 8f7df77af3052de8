# Extracted from test-jit-report.R:85

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "rbc", path = "..")
attach(test_env, warn.conflicts = FALSE)

# test -------------------------------------------------------------------------
adds_columns <- function(days) {
    days$stock <- 0
    for (i in 2:nrow(days)) days[i, "stock"] <- days$stock[i - 1] + days$sold[i]
    days
  }
hides_find <- function(n) {
    find <- function(x) x %/% 2
    twice <- function(x) find(find(x))
    total <- 0
    for (i in seq_len(n)) total <- total + twice(i)
    total
  }
matches_function <- function(n, name) {
    transform <- match.fun(name)
    total <- 0
    for (i in seq_len(n)) {
      for (j in 1:20) total <- total + i %% j + (i - j)^2 / (i + j) + min(i, j) * abs(i - j)
      total <- transform(total)
    }
    total
  }
expect_wholly_native(adds_columns, list(data.frame(sold = 1:50 / 2)), times = 60L)

library(testthat)
library(rbc)

test_check("rbc")

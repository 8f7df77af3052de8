# How many generated programs to try. RBC_TEST_SCALE multiplies the number for a long run.
scaled <- function(count) {
  ceiling(count * as.numeric(Sys.getenv("RBC_TEST_SCALE", "1")))
}

# Evaluates `code` with a collection at every `step` allocations. Keep testthat's work outside it.
under_torture <- function(code, step) {
  gctorture2(step)
  on.exit(gctorture2(0L))
  code
}

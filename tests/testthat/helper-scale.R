# How many generated programs to try. RBC_TEST_SCALE multiplies the number for a long run.
scaled <- function(count) {
  ceiling(count * as.numeric(Sys.getenv("RBC_TEST_SCALE", "1")))
}

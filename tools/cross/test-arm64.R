# Runs one file of the tests, on an R that must be for arm64 and must run native code.

name <- commandArgs(TRUE)
stopifnot(R.version$arch == "aarch64", is.null(asNamespace("rbc")$jit_problem()))
only <- paste0("^", name, "$")
time <- system.time(
  testthat::test_local(filter = only, load_package = "installed", reporter = "check")
)
cat(sprintf("%s passed on arm64 in %.0f s\n", name, time[["elapsed"]]))

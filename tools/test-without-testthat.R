# The checks of exactness and of round trips, for a version of R that has no testthat yet.

library(rbc)
source("tests/testthat/setup.R")
helpers <- new.env(parent = asNamespace("rbc"))
for (path in Sys.glob("tests/testthat/helper*.R")) sys.source(path, helpers)

# Each run of a case makes its own environments and closures, which `identical()` tells apart.
by_content <- function(observations) {
  rapply(observations, how = "replace", classes = c("environment", "function"), function(x) {
    if (is.function(x)) deparse(x) else as.list(x, all.names = TRUE, sorted = TRUE)
  })
}

cases <- do.call(c, lapply(Sys.glob("tests/testthat/jit/*.R"), helpers$read_cases))
runs <- lapply(cases, helpers$run_case, jit)
is_exact <- mapply(cases, runs, FUN = function(build, run) {
  expected <- by_content(helpers$run_case(build, helpers$byte_compile)$observations)
  others <- list(helpers$in_vm, function(f) asNamespace("rbc")$jit_trial(f, 1L, 30L))
  all(vapply(c(list(run), lapply(others, helpers$run_case, build = build)), function(run) {
    identical(by_content(run$observations), expected)
  }, NA))
})
is_native <- vapply(runs, function(run) any(jit_report(run$f)$native), NA)

closures <- do.call(c, lapply(c("base", "stats", "utils"), helpers$compiled_closures))
set.seed(1)
chosen <- sample(closures, min(helpers$scaled(400), length(closures)))

compiled <- c(
  helpers$compare_cases("tests/testthat/compile-cases.txt"),
  vapply(head(chosen, helpers$scaled(100)), helpers$compare_body, "")
)
known <- helpers$compare_known_functions(alist(x, y), globalenv())

# The tests of the VM's own primitives and shortcuts need only this much of testthat.
expectations <- logical()
helpers$expect <- function(ok, failure_message) {
  expectations <<- c(expectations, stats::setNames(isTRUE(ok), failure_message))
}
helpers$expect_true <- function(object, label = deparse1(substitute(object))) {
  helpers$expect(object, label)
}
helpers$expect_identical <- function(object, expected, ...) {
  helpers$expect(identical(object, expected), deparse1(substitute(object)))
}
helpers$expect_lt <- function(object, expected) {
  helpers$expect(object < expected, deparse1(substitute(object)))
}
helpers$skip_if_not <- function(condition, message) if (!condition) invokeRestart("skip", message)
helpers$test_that <- function(desc, code) {
  code <- substitute(code)
  scope <- new.env(parent = parent.frame())
  withRestarts(eval(code, scope), skip = function(why) message("Skipped: ", desc, ": ", why))
}
helpers$`::` <- function(package, name) {
  parts <- as.character(c(substitute(package), substitute(name)))
  if (parts[[1L]] == "testthat") helpers[[parts[[2L]]]] else getExportedValue(parts[1L], parts[2L])
}
for (path in Sys.glob(paste0("tests/testthat/test-jit-", c("vm-*.R", "shortcuts-*.R")))) {
  sys.source(path, new.env(parent = helpers), toplevel.env = globalenv())
}

passed <- c(
  expectations,
  is_exact,
  compiled == "same",
  known != "different",
  "native code runs in nearly every case" = mean(is_native) > 0.9,
  "R's own functions verify" = all(vapply(closures, verify_bytecode, NA)),
  vapply(chosen, function(f) all(helpers$bytecode_round_trip(f)), NA)
)
writeLines(sprintf("Failed: %s", names(which(!passed))))
cat(sprintf("%d passed, %d failed\n", sum(passed), sum(!passed)))
quit(status = !all(passed))

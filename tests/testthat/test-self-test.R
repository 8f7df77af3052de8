test_that("this R passes the self-test, and its exits are from native code", {
  expect_null(jit_problem())
  expect_null(self_test(function() TRUE))
})

test_that("only a newer minor version of R is untested", {
  versions <- numeric_version(c("4.2.0", "4.6.0", "4.6.9", "4.7.0", "4.10.0", "5.0.0"))
  expect_identical(vapply(as.list(versions), is_tested_r, NA), rep(c(TRUE, FALSE), each = 3L))
})

test_that("a wrong answer names the question", {
  expect_error(distinguish("scalars", c(1, 2)), "self-test of scalars failed")
  expect_error(distinguish("scalars", 1, 2), "self-test of scalars failed")
  expect_error(distinguish("arithmetic", list(1, 1:2 / 3, 1:2 / 7, c(1, 0.1), numeric(4))))
  expect_match(self_test(function() FALSE), "self-test of contexts failed")
})

test_that("the probes of R's stack fail where R's VM is not running", {
  old <- compiler::enableJIT(0L)
  on.exit(compiler::enableJIT(old))
  interpreted <- as.function(c(formals(test_stack), body(test_stack)), asNamespace("rbc"))
  expect_error(interpreted(c(4, 5, 6, 7), 4L), "self-test of the VM's stack failed")
})

# The lines that a new R prints when base's `name` is `value` as it loads rbc. It then runs a loop
# that it jits, and one that was jitted here.
load_with <- function(name, value) {
  f <- function(n) {
    total <- 0
    for (i in seq_len(n)) total <- total + abs(i)
    total
  }
  environment(f) <- globalenv()
  path <- tempfile(fileext = ".rds")
  on.exit(unlink(path))
  saveRDS(list(plain = f, fast = jit(f)), path)
  run_in_new_r(bquote({
    unlockBinding(.(name), baseenv())
    assign(.(name), .(substitute(value)), baseenv())
    saved <- readRDS(.(path))
    show <- function(warning) {
      writeLines(conditionMessage(warning))
      invokeRestart("muffleWarning")
    }
    withCallingHandlers(warning = show, {
      print(saved$fast(1000) + saved$fast(10))
      print(identical(rbc::jit(saved$plain), saved$plain))
      writeLines(class(tryCatch(rbc::jit_report(saved$fast), error = identity))[[1L]])
    })
  }))
}

test_that("on a newer R, or one that fails a test, new and saved functions run as plain R", {
  skip_unless_installed()
  expect_plain_r <- function(lines, reason) {
    expect_identical(lines[-c(1L, 3L)], c("[1] 500555", "[1] TRUE", "rbc_runtime_error"))
    expect_match(lines[c(1L, 3L)], paste0("^running without native code: .*", reason))
  }
  expect_plain_r(load_with("getRversion", function() numeric_version("4.99.0")), "R 4.99.0")
  expect_plain_r(load_with("debugonce", function(fun) NULL), "debugonce")
})

test_that("the self-test leaves no trace, whatever the options", {
  skip_unless_installed()
  lines <- run_in_new_r(quote({
    options(warn = 2)
    invisible(c(compiler::enableJIT(0), compiler::setCompilerOptions(optimize = 0)))
    before <- list(options(), geterrmessage(), ls(globalenv(), all.names = TRUE))
    problem <- loadNamespace("rbc")$jit_problem()
    after <- list(options(), geterrmessage(), setdiff(ls(all.names = TRUE), c("before", "problem")))
    options(check.bounds = TRUE)
    problem <- c(problem, asNamespace("rbc")$self_test(function() TRUE))
    cat(is.null(problem), identical(before, after), "\n")
  }))
  expect_identical(lines, "TRUE TRUE ")
})

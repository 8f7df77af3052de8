machine_engines <- c("interpreter", "native", "auto")

run_was_native <- function() .Call(C_ran_natively)

run_text <- function(code, ..., engine = "auto") {
  run_program(assemble(code), list2env(list(...), parent = baseenv()), engine)
}

# All that can be seen of `run(envir)`: its value or failure, warnings, output and variables.
observe_run <- function(run, variables = list()) {
  envir <- list2env(variables, parent = baseenv())
  seen <- new.env()
  note <- function(warning) {
    seen$warnings <- c(seen$warnings, conditionMessage(warning))
    invokeRestart("muffleWarning")
  }
  attempt <- function() withCallingHandlers(list(run(envir)), warning = note)
  output <- capture.output(value <- tryCatch(attempt(), error = function(failure) "failed"))
  list(value = value, warnings = seen$warnings, output = output, as.list(envir, sorted = TRUE))
}

# Unlike waldo, this tells NA from NaN and 0 from -0.
expect_same_bits <- function(actual, expected, label) {
  same <- identical(actual, expected, num.eq = FALSE)
  if (same) {
    return(testthat::succeed())
  }
  first <- match(FALSE, mapply(identical, actual, expected, num.eq = FALSE))
  parts <- c(label, "element", first, actual[first], "is not", expected[first])
  testthat::fail(paste(parts, collapse = " "))
}

fibonacci_assembly <- "
  load n; call fib; halt
  fib: dup; push 2; lt; jump_if_true done
  dup; push 1; sub; call fib
  swap; push 2; sub; call fib; add
  done: ret
"

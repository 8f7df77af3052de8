test_that("every call of an entry that returns its errors unwraps them", {
  bare_entries <- function(code, is_unwrapped = FALSE) {
    if (!is.call(code)) {
      return(NULL)
    }
    own <- if (identical(code[[1L]], quote(.Call)) && !is_unwrapped) deparse(code[[2L]])
    is_unwrap <- identical(code[[1L]], quote(unwrap))
    inner <- lapply(Filter(is.call, as.list(code)), bare_entries, is_unwrap)
    c(own, unlist(inner))
  }
  functions <- Filter(is.function, as.list(asNamespace("rbc"), all.names = TRUE))
  bare <- unlist(lapply(functions, function(f) bare_entries(body(f))), use.names = FALSE)
  jit_raw <- paste0("C_jit_", c("take_block", "adopt_statement", "start", "probe", "expose"))
  raw <- c("C_run_program", "C_resume_jump", jit_raw)
  tables <- c("C_limits", "C_opcodes", "C_instruction_set", "C_instructions")
  expect_setequal(grep("^C_", bare, value = TRUE), c(raw, tables))
})

test_that("an error keeps its class, its call and any percent signs", {
  failure <- expect_error(assemble("%s%n%s"), "%s%n%s", fixed = TRUE, class = "rbc_syntax_error")
  expect_identical(conditionCall(failure), quote(assemble("%s%n%s")))
})

test_that("a jump out of an entry reaches its target", {
  stepper <- function(f) {
    init_vm(compile_script("f(); return 1;", link = link_function("void f()", f)))
  }
  signal <- simpleCondition("out")
  vm <- stepper(function() signalCondition(signal))
  expect_identical(tryCatch(step_vm(vm, 9), condition = identity), signal)
  vm <- stepper(function() invokeRestart("leave", 5))
  expect_identical(withRestarts(step_vm(vm, 9), leave = identity), 5)
  expect_identical(callCC(function(leave) step_vm(stepper(function() leave(7)), 9)), 7)

  failing <- compiler::cmpfun(function() stop("plain"))
  failure <- under_torture(tryCatch(step_vm(stepper(failing), 9), error = identity), 10L)
  expect_match(conditionMessage(failure), "^plain")
})

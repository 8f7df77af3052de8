# Everything that a run can be seen to do.
observe <- function(run, variables) {
  envir <- list2env(variables, parent = baseenv())
  warnings <- character()
  note <- function(warning) {
    warnings <<- c(warnings, conditionMessage(warning))
    invokeRestart("muffleWarning")
  }
  output <- utils::capture.output(
    result <- tryCatch(
      withCallingHandlers(withVisible(run(envir)), warning = note),
      error = function(failure) "error"
    )
  )
  list(result, warnings, output, as.list(envir, sorted = TRUE))
}

agrees <- function(text, variables = list()) {
  code <- asm(text)
  identical(
    observe(function(envir) eval(code, envir), variables),
    observe(function(envir) run_program(code, envir, engine = "interpreter"), variables)
  )
}

calls_our_vm <- function(text) "CALLSPECIAL" %in% dis(asm(text))$op

test_that("stack code becomes R's own instructions", {
  expect_identical(dis(asm("push 5; push 4; add"))$op, c("LDCONST", "LDCONST", "ADD", "RETURN"))
  code <- asm("push 1; pop; push 5; push 4; add;")
  expect_type(code, "bytecode")
  expect_identical(c(eval(code), run_program(code)), c(9, 9))
  expect_identical(eval(asm(list(2, 3, "MULTIPLY"))), 6)
  expect_identical(eval(asm(compile_expr("1 + 2 * 3"))), 7)
  expect_invisible(eval(asm("")))
  expect_error(asm("push 1; ad"), class = "rbc_syntax_error")
})

test_that("only stack code carries a program", {
  for (text in c("1; 2; add", "load x", "1; store x; load x; print", "l: call l", "")) {
    expect_identical(carried_program(asm(text)), assemble(text))
  }
  expect_null(carried_program(r_asm("LDCONST assemble('1') / RETURN")))
  expect_identical(run_program(r_asm("GETVAR x / RETURN"), list2env(list(x = 1))), 1)
  expect_identical(run_program(compiler::compile(quote(1 + 2))), 3)
  expect_error(run_program(r_asm("LDNULL / RETURN"), "global"), class = "rbc_type_error")
  expect_error(run_program(raw_bytecode(list("RETURN"), NULL)), class = "rbc_verify_error")
})

test_that("what R's VM cannot express calls ours, also after saving", {
  subroutine <- "load x; call twice; store y; load y; halt; twice: dup; add; ret"
  growing <- "3; more: dup; 1; sub; dup; jump_if_true more; pop"
  expect_true(calls_our_vm(subroutine) && calls_our_vm(growing))
  envir <- list2env(list(x = 21), parent = emptyenv())
  expect_identical(eval(unserialize(serialize(asm(subroutine), NULL)), envir), 42)
  expect_identical(envir$y, 42)
  expect_identical(eval(asm(growing)), 1)
  expect_error(eval(asm("pop")), class = "rbc_runtime_error")

  f <- function(x) NULL
  body(f) <- asm(subroutine)
  expect_identical(f(2), 4)
})

test_that("a program may end at any depth", {
  text <- "load a; jump_if_true end; 1; load b; jump_if_false stop; 2; stop: halt; end:"
  expect_false(calls_our_vm(text))
  for (a in c(TRUE, FALSE)) for (b in c(TRUE, FALSE)) expect_true(agrees(text, list(a = a, b = b)))
})

test_that("arithmetic does not overwrite another copy on the stack", {
  for (text in c(
    "load v; 1; add; dup; 1; add; mul",
    "load v; 1; add; 0; over; 1; add; add; mul",
    "load v; 1; add; store w; load w; load w; 0; store w; 1; add; mul",
    "load v; 1; add; dup; store w; load w; 0; store w; 1; add; mul"
  )) {
    expect_identical(eval(asm(text), list(v = c(1, 2))), c(6, 12), label = text)
  }
})

test_that("every operation agrees with our VM on every kind of value", {
  table <- opcodes()
  named <- function(effect) table$name[table$stack_effect == effect & table$code < 128]
  values <- list(
    2.5, -0, NA_real_, NaN, Inf, -3L, 0L, NA_integer_, .Machine$integer.max, TRUE, NA, "a", NULL,
    c(a = 1, b = -2), as.difftime(2, units = "mins")
  )
  expect_gt(length(named("a -- b")), 20)
  for (op in c(named("a -- b"), "print")) {
    same <- vapply(values, function(a) agrees(c("load a", op), list(a = a)), NA)
    expect_identical(values[!same], list(), label = op)
  }
  set.seed(1)
  for (op in named("a b -- c")) {
    pairs <- replicate(scaled(30), setNames(sample(values, 2, TRUE), c("a", "b")), FALSE)
    same <- vapply(pairs, agrees, NA, text = c("load a", "load b", op))
    expect_identical(pairs[!same], list(), label = op)
  }
})

test_that("random programs agree with our VM", {
  pushes <- c("1", "2L", "0.5", "TRUE", "load v", "load x", "load x", "dup", "dup", "over")
  keeps <- c("neg", "abs", "floor", "swap", "print")
  pops <- c("add", "sub", "mul", "mod", "max", "lt", "pop", "store x", "store v")
  stretch <- function() {
    count <- sample(4, 1)
    c(rbind(sample(pushes, count, TRUE), sample(keeps, count, TRUE)), sample(pops, count, TRUE))
  }
  random_program <- function() {
    c(
      "load v; 1; add; load x", stretch(), "3; store n; again:", stretch(),
      "load n; 2; eq", paste(sample(c("jump_if_true", "jump_if_false"), 1), "skip"), stretch(),
      "skip: load n; 1; sub; dup; store n; jump_if_true again", stretch()
    )
  }
  set.seed(1)
  programs <- replicate(scaled(300), random_program(), FALSE)
  expect_false(any(vapply(programs, calls_our_vm, NA)))
  same <- vapply(programs, agrees, NA, variables = list(x = 3, v = c(1, 2)))
  expect_identical(programs[!same], list())
})

test_that("a run-time error names the line of stack code", {
  failure <- tryCatch(eval(asm(c("push 'a'", "push 1", "add"))), error = identity)
  expect_match(deparse1(conditionCall(failure)), "line = 3L")
})

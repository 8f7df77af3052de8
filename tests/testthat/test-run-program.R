test_that("the result is the top of the stack, or invisible NULL", {
  for (engine in machine_engines) {
    expect_identical(run_text("push 1; pop; push 5; push 4; add;", engine = engine), 9)
    expect_identical(run_text("1; 'a; b'; halt; 3", engine = engine), "a; b")
    expect_null(expect_invisible(run_text("1; pop", engine = engine)))
    expect_null(expect_visible(run_text("NULL", engine = engine)))
    expect_null(run_text("", engine = engine))
  }
})

test_that("every operation on scalars is R's, on both engines", {
  values <- list(
    TRUE, FALSE, NA, 0L, -7L, 2L, NA_integer_, .Machine$integer.max, 0, -0, 2, -2.5, 0.1, 3, -1e-20,
    2^53 + 2, 1e300, Inf, -Inf, NaN, NA_real_
  )
  quietly <- function(code) {
    tryCatch(list(code), warning = function(w) list(suppressWarnings(code), conditionMessage(w)))
  }
  check <- function(code, operation, a, b) {
    prog <- assemble(code)
    each <- function(f) suppressWarnings(Map(function(a, b) quietly(f(a, b)), a, b))
    expected <- each(function(a, b) do.call(as.character(operation), c(list(a), b)))
    for (engine in c("interpreter", "native")) {
      actual <- each(function(a, b) run_program(prog, list2env(list(a = a, b = b)), engine))
      expect_same_bits(actual, expected, paste(code, engine))
    }
    expect_true(run_was_native())
  }
  unary <- machine_operations("a -- b")
  for (name in names(unary)) check(c("load a", name), unary[[name]], values, list(NULL))
  binary <- machine_operations("a b -- c")
  for (name in names(binary)) {
    a <- rep(values, each = length(values))
    check(c("load a; load b", name), binary[[name]], a, rep(values, length(values)))
  }
})

test_that("%% and %/% round as R does", {
  set.seed(1)
  whole <- round(runif(200, -1, 1) * 2^runif(200, 0, 59))
  multiples <- 49 * round(2^runif(100, 0, 46))
  a <- c(runif(200, -1e3, 1e3), whole, multiples, multiples - 1, multiples * (1 - 2^-53))
  for (b in c(0.1, -0.7, 1, 7, 49, -3, 2^31, 2^51 + 1)) {
    for (name in c("mod", "idiv")) {
      prog <- assemble(list("load a", b, name))
      expected <- if (name == "mod") a %% b else a %/% b
      for (engine in c("interpreter", "native")) {
        actual <- vapply(a, function(a) run_program(prog, engine = engine), 0)
        expect_same_bits(actual, expected, paste(name, b, engine))
      }
    }
  }
})

test_that("random programs agree with R on every engine and on R's VM", {
  set.seed(2)
  starts <- list(1, 2.5, -3, 0, 1L, 5L, TRUE, 1, 2L, 7, c(x = 2))
  for (i in seq_len(scaled(150))) {
    generated <- random_stack_program()
    variables <- stats::setNames(sample(starts, 4L, replace = TRUE), c("a", "b", "c", "d"))
    expected <- observe_run(function(envir) eval(generated$code, envir), variables)
    prog <- assemble(generated$assembly)
    label <- paste(generated$assembly, collapse = "; ")
    for (engine in c("interpreter", "native")) {
      actual <- observe_run(function(envir) run_program(prog, envir, engine), variables)
      expect_same_bits(actual, expected, paste(engine, label))
    }
    expect_true(run_was_native())
    bytecode <- asm(generated$assembly)
    expect_same_bits(observe_run(function(envir) eval(bytecode, envir), variables), expected, label)
  }
})

test_that("auto compiles hot loops and recursion, from wherever it has got to", {
  expect_identical(run_text(fibonacci_assembly, n = 5), 5)
  expect_false(run_was_native())
  expect_identical(run_text(fibonacci_assembly, n = 25), 75025)
  expect_true(run_was_native())
  expect_identical(run_text(gsub("(push .)", "\\1L", fibonacci_assembly), n = 25L), 75025L)

  nested <- "
    0L; store total; 300
    outer: 300
    inner: over; over; mul; load total; add; store total; 1; sub; dup; jump_if_true inner
    pop; 1; sub; dup; jump_if_true outer
    load total"
  expect_identical(run_text(nested), sum(1:300)^2)
  expect_true(run_was_native())
})

test_that("native code says why it cannot run a stack that varies", {
  growing <- "l: load n; dup; 1; sub; dup; store n; jump_if_true l"
  error <- expect_error(run_text(growing, n = 3, engine = "native"), class = "rbc_verify_error")
  expect_match(conditionMessage(error), "depth varies")
  expect_identical(run_text(growing, n = 1e4), 1)
})

test_that("vectors, strings and classed values behave as in R", {
  envir <- list2env(list(x = c(a = 1, b = 2), day = as.Date("2020-01-31")))
  envir$Ops.unit <- function(e1, e2) paste(.Generic, "after", envir$seen)
  envir$u <- structure(1, class = "unit")
  for (engine in machine_engines) {
    run <- function(code) run_program(assemble(code), envir, engine)
    expect_identical(run("load x; 5000; l: swap; 1; add; swap; 1; sub; dup; jump_if_true l; pop"),
                     envir$x + 5000)
    expect_identical(run("load day; 1; add"), as.Date("2020-02-01"))
    expect_identical(run("'a'; 'b'; lt"), TRUE)
    expect_identical(run("7; store seen; load u; 1; mul"), "* after 7")
    expect_output(run("load x; print"), "a b \n1 2")
  }
})

test_that("variables come from the caller and stay in envir", {
  x <- 2
  expect_identical(run_program(assemble("load x; 1; add; dup; store x")), 3)
  expect_identical(x, 2)
  lazy <- function(n) run_program(assemble(fibonacci_assembly), engine = "native")
  expect_identical(lazy(5 + 5), 55)

  for (engine in machine_engines) {
    envir <- new.env()
    expect_error(run_program(assemble("1; store a; pop"), envir, engine), class = "rbc_error")
    expect_identical(envir$a, 1)

    makeActiveBinding("tick", function() envir$a <- envir$a + 1, envir)
    expect_identical(run_program(assemble("load tick; load tick; load a"), envir, engine), 3)
    lockBinding("a", envir)
    expect_error(run_program(assemble("5; store a"), envir, engine), class = "rbc_runtime_error")
  }
})

test_that("a warning's handler sees and may change the variables", {
  prog <- assemble("1; store x; 2147483647L; 1L; add; pop; load x")
  for (engine in machine_engines) {
    envir <- new.env()
    value <- withCallingHandlers(run_program(prog, envir, engine), warning = function(warning) {
      envir$x <- envir$x + 1
      invokeRestart("muffleWarning")
    })
    expect_identical(value, 2)
  }
})

test_that("failures have a class and a place", {
  failures <- list(
    rbc_runtime_error = c("1\n  add", "1\n  load nothing", "NA\n  jump_if_true l; l:", "1\n  ret"),
    rbc_type_error = c("1; '%s%n'\n  add", "{1:2}\n  jump_if_true l; l:"),
    rbc_limit_error = "l:\n  call l"
  )
  for (engine in machine_engines) {
    for (class in names(failures)) {
      for (code in failures[[class]]) {
        error <- expect_error(run_text(code, engine = engine), class = class)
        expect_identical(c(error$line, error$column), c(2L, 3L))
      }
    }
  }
  expect_error(run_text("l: 1; jump l"), class = "rbc_limit_error")
  expect_error(run_text("load totl", total = 1), "did you mean `total`")
})

test_that("every engine stops at the same stack limit", {
  prog <- assemble("500; call f; halt; f: dup; jump_if_false e; dup; 1; sub; call f; add; e: ret")
  for (engine in machine_engines) {
    expect_identical(run_program(prog, engine = engine, stack_limit = 502), 125250)
    expect_error(run_program(prog, engine = engine, stack_limit = 501), class = "rbc_limit_error")
  }
})

test_that("a time limit stops an endless loop", {
  on.exit(setTimeLimit())
  for (code in c("l: jump l", "const 1; l: jump l", "{1:3}; l: neg; jump l")) {
    for (engine in machine_engines) {
      prog <- assemble(code)
      setTimeLimit(elapsed = 0.05, transient = TRUE)
      stopped <- tryCatch(run_program(prog, engine = engine), error = conditionMessage)
      setTimeLimit()
      expect_match(stopped, "time limit")
    }
  }
})

test_that("typed assembly runs, with its globals in envir", {
  prog <- assemble("
    .input double[] x
    .global int count
    len x; set count; get x; call_function first
    .function double first(double[] values)
    const 0; get values[]; ret")
  for (engine in c("interpreter", "native")) {
    envir <- list2env(list(x = c(4, 5)))
    expect_identical(run_program(prog, envir, engine), 4)
    expect_identical(run_was_native(), engine == "native")
    expect_identical(envir$count, 2L)
    error <- expect_error(run_program(prog, engine = engine), class = "rbc_runtime_error")
    expect_identical(error$call_stack, c("first (line 6)", "top level (line 4)"))
  }
})

test_that("values survive collection at every allocation", {
  prog <- assemble("{c(1, 2)}; 12; l: swap; dup; add; dup; store x; swap; 1; sub; dup
                    jump_if_true l; pop")
  sum <- assemble("1; 2; add")
  gctorture(TRUE)
  value <- run_program(prog, engine = "native")
  scalar <- run_program(sum)
  gctorture(FALSE)
  expect_true(identical(scalar, 3))
  expect_identical(value, c(1, 2) * 2^12)
})

test_that("R assembly runs on the engine that is asked for", {
  code <- compiler::compile(quote({
    total <- 0
    for (i in 1:10000) total <- total + i
    total
  }))
  for (engine in machine_engines) {
    with_jit(NULL)
    expect_identical(run_program(code, engine = engine), 50005000)
    expect_identical(sum(jit_counts()$runs) > 0, engine != "interpreter")
  }
  expect_error(run_program(code, engine = "fast"), class = "rbc_type_error")
  expect_warning(run_program(code, stack_limit = 10), "stack_limit")
})

test_that("bad arguments are refused", {
  prog <- assemble("1")
  expect_error(run_program("1"), class = "rbc_type_error")
  expect_error(run_program(prog, list()), class = "rbc_type_error")
  expect_error(run_program(prog, engine = "nativ e"), "did you mean", class = "rbc_type_error")
  expect_error(run_program(prog, stack_limit = -1), class = "rbc_type_error")
})

test_that("powers of minus infinity are R's, and a handler that leaves loses no store", {
  prog <- assemble("push 5; store z; load x; load y; pow")
  for (engine in c("interpreter", "native")) {
    for (y in c(1e300, 3, 2, -1, 0, 0.5, Inf)) {
      envir <- list2env(list(x = -Inf, y = y, z = 0))
      expect_identical(
        tryCatch(run_program(prog, envir, engine), warning = conditionMessage),
        tryCatch((-Inf)^y, warning = conditionMessage)
      )
      expect_identical(envir$z, 5)
    }
  }
})

test_that("a trace has a row for each instruction that ran", {
  steps <- trace_program(assemble("1; jump on\n2\non: 'a'"))
  expect_identical(steps$ip, c(1L, 2L, 4L))
  expect_identical(steps$line, c(1L, 1L, 3L))
  expect_identical(steps$stack[[3L]], list("a", 1))
  expect_snapshot(steps)
  expect_identical(nrow(trace_program(assemble(""))), 0L)
})

test_that("a trace stops at max_steps, and keeps only the top of a deep stack", {
  steps <- trace_program(assemble("l: 1; jump l"), max_steps = 3000)
  expect_identical(nrow(steps), 3000L)
  expect_identical(c(max(steps$depth), max(lengths(steps$stack))), c(1500L, 16L))
  expect_false(attr(steps, "finished"))
  expect_output(print(steps), "2,900 more steps")
})

test_that("each row has the stack that stepping shows", {
  prog <- assemble(c(1:20, "0; -0; swap; 1L; TRUE; NA; {1:2}; neg", rep("neg; pop", 25), "1; 2"))
  vm <- init_vm(prog)
  gctorture2(20L)
  steps <- trace_program(prog)
  gctorture2(0L)
  stepped <- lapply(steps$step, function(step) utils::head(step_vm(vm)$stack, 16L))
  expect_same_bits(steps$stack, stepped, "stacks")
})

test_that("a script is traced through its calls", {
  prog <- compile_script("int f(int n) { return n < 1 ? 0 : 1 + f(n - 1); } return f(2);")
  steps <- trace_program(prog)
  expect_identical(max(steps$calls), 3L)
  expect_identical(steps$stack[[nrow(steps)]], list(2L))
})

test_that("each row of a script's trace has its arrays as they then were", {
  steps <- trace_program(compile_script(optimize = FALSE, "
    double a[2000];
    void look(double v[]) {}
    look(a); look(a); a[0] = -0.0; look(a); a[0] = 1; look(a);
  "))
  arrays <- Filter(function(x) length(x) > 1L, unlist(steps$stack, recursive = FALSE))
  expect_identical(unique(1 / vapply(arrays, `[[`, 0, 1L)), c(Inf, -Inf, 1))
})

test_that("short and long traces can be drawn", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  for (n in c(1, 8)) {
    steps <- trace_program(assemble(fibonacci_assembly))
    expect_identical(expect_invisible(plot(steps)), steps)
  }
  expect_error(plot(steps[0, ]), class = "rbc_type_error")
})

test_that("a trace shows variables as each step left them", {
  steps <- trace_program(assemble("load x; dup; store y; neg; store x"), 9, list2env(list(x = 2)))
  expect_identical(steps$variables[2:3], list(list(x = 2), list(x = 2, y = 2)))
  expect_identical(steps$variables[[5L]], list(x = -2, y = 2))
  expect_identical(trace_program(assemble("call f; halt; f: ret"))$frame, c("f", NA, NA))
})

test_that("a script's trace shows globals, locals and frames", {
  expect_snapshot(trace_program(compile_script(optimize = FALSE, "
    long total;
    void add(int n) { double half = n / 2.0; total += half; }
    add(5);
  ")))
})

test_that("a trace keeps its steps up to an error", {
  failing <- list(
    assemble("1; 2; add; add"), compile_script("int a[2], i; i = 2; return a[i];"),
    asm("LDCONST 1 \n LDNULL \n UMINUS \n RETURN")
  )
  for (prog in failing) {
    expect_warning(steps <- trace_program(prog), "stopped at an error", class = "rbc_warning")
    expect_gt(nrow(steps), 1L)
    expect_false(attr(steps, "finished"))
    failure <- expect_error(run_program(prog))
    expect_identical(conditionMessage(attr(steps, "error")), conditionMessage(failure))
  }
})

test_that("40 steps are all drawn, in text that can be read", {
  steps <- trace_program(assemble(fibonacci_assembly), 40, list2env(list(n = 6)))
  drawn <- drawn_text(steps)
  expect_true(all(paste(1:40, steps$instruction) %in% gsub(" +", " ", trimws(drawn$text))))
  expect_gt(min(drawn$points), 7)
})

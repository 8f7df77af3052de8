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

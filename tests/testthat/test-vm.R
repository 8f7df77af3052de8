test_that("a machine steps, and carries on from where it is", {
  vm <- init_vm(assemble("push 5; push 4; sub; halt; push 1"))
  expect_identical(list(vm$ip, vm$stack), list(1L, list()))
  step_vm(vm, 2)
  expect_identical(list(vm$ip, vm$stack), list(3L, list(4, 5)))
  expect_identical(run_program(vm), 1)
  expect_identical(step_vm(vm, Inf)$ip, 6L)
  expect_identical(run_program(vm), 1)
})

test_that("the stack can be changed by hand, and outlives a program", {
  vm <- init_vm() |> push_stack(1:2) |> push_stack(10) |> push_stack(NULL) |> pop_stack()
  expect_identical(run_program(load_program(vm, assemble("mul")), engine = "native"), c(10, 20))
  expect_error(pop_stack(pop_stack(vm)), class = "rbc_runtime_error")
})

test_that("any engine can take over in the middle of a recursion, after saving too", {
  for (engine in machine_engines) {
    vm <- step_vm(init_vm(assemble(fibonacci_assembly), list2env(list(n = 20))), 100)
    expect_gt(length(vm$calls), 5)
    expect_identical(run_program(unserialize(serialize(vm, NULL)), engine = engine), 6765)
    expect_identical(run_was_native(), engine != "interpreter")
  }
})

test_that("an error leaves the machine at the instruction that failed", {
  vm <- init_vm(assemble("1; add"))
  expect_error(step_vm(vm, 5), class = "rbc_runtime_error")
  expect_identical(vm$ip, 2L)
  expect_identical(run_program(push_stack(vm, 2)), 3)
})

test_that("a typed machine shows its frame and its globals", {
  prog <- assemble("
    .global long total
    set_const total 3L; const 20; call_function half
    .function int half(int n)
    get n; const 2; c_div int; ret")
  vm <- step_vm(init_vm(prog), 5)
  expect_identical(vm$stack, list(2L, 20L))
  expect_identical(vm$locals, list(n = 20L))
  expect_identical(vm$envir$total, 3)
  expect_snapshot(vm)
  expect_error(push_stack(vm, 1), class = "rbc_type_error")
  expect_error(step_vm(unserialize(serialize(vm, NULL))), class = "rbc_runtime_error")
  expect_identical(run_program(vm), 10L)
  expect_identical(run_program(step_vm(vm)), 10L)

  fresh <- init_vm(prog)
  expect_identical(run_program(fresh, engine = "native"), 10L)
  expect_true(run_was_native())
  expect_identical(step_vm(fresh)$stack, list(10L))
})

test_that("a machine prints its place and its stack", {
  vm <- init_vm(assemble(fibonacci_assembly), list2env(list(n = 3)))
  expect_snapshot(step_vm(push_stack(vm, diag(2)), 12))
})

test_that("a machine has its variables and each call's frame, and draws them", {
  prog <- compile_script("int g = 7; int f(int n) { return n < 1 ? g : n + f(n - 1); } g = f(2);")
  vm <- init_vm(prog)
  while (length(vm$calls) < 3L) step_vm(vm)
  expect_identical(vm$variables$g, 7L)
  expect_identical(lapply(vm$frames[1:3], function(frame) frame$locals$n), list(0L, 1L, 2L))
  expect_identical(vm$frames[[1L]]$name, "f")
  expect_true(all(c("g = 7", "n = 0", "n = 2") %in% trimws(drawn_text(vm)$text)))

  vm <- step_vm(init_vm(assemble("1; store a; 2; call f; f: store b")), 4)
  expect_identical(vm$variables, list(a = 1))
  expect_identical(vm$frames, list(list(name = "f", call = 4L, locals = list())))
})

test_that("showing a variable does not run it", {
  envir <- new.env()
  delayedAssign("x", stop("forced"), assign.env = envir)
  expect_length(init_vm(assemble("load x"), envir)$variables, 0L)
})

test_that("a typed value is shown as a script writes it", {
  vm <- step_vm(init_vm(assemble("const 4; const 4L; const 4.0; const true")), 4)
  expect_identical(trimws(utils::tail(format(vm), 4L)), c("true", "4.0", "4L", "4"))
})

test_that("bad arguments are refused", {
  expect_error(step_vm(list()), class = "rbc_type_error")
  expect_error(step_vm(init_vm(), 1.5), class = "rbc_type_error")
  expect_error(init_vm("push 1"), class = "rbc_type_error")
  vm <- init_vm()
  vm$ip <- 7
  expect_error(step_vm(vm), class = "rbc_type_error")
})

test_that("completion offers a machine's fields, and not its internals", {
  fields <- c("calls", "envir", "frames", "ip", "locals", "program", "stack", "variables")
  expect_setequal(utils::.DollarNames(init_vm(), ""), fields)
  expect_identical(utils::.DollarNames(init_vm(), "^st"), "stack")
})

test_that("only a program on R's values is loaded onto the old stack", {
  stack_after <- function(prog) load_program(push_stack(init_vm(), 1), prog)$stack
  expect_identical(stack_after(assemble("neg")), list(1))
  expect_identical(stack_after(compile_script("return 2;")), list())
  expect_identical(stack_after(disq(x)), list())
})

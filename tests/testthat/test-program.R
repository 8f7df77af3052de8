test_that("a listing has labels, numbers and constants", {
  expect_snapshot(assemble(fibonacci_assembly))
})

test_that("a script's listing has its source lines and notes, and assembles again", {
  prog <- compile_script(c("int twice(int n) {", "  return n * (1 + 1);", "}", "return twice(4);"))
  listing <- format(prog)
  expect_contains <- function(pattern) expect_match(listing, pattern, all = FALSE)
  expect_contains("^// Line 2: return n \\* \\(1 \\+ 1\\);$")
  expect_contains("^ +# ")
  expect_contains("^.function int twice\\(int n\\)$")
  expect_identical(run_program(assemble(as.character(prog))), 8L)
})

test_that("a long or wide listing is cut", {
  prog <- assemble(c(sprintf("'%s'", strrep("x", 200)), 1:5000))
  listing <- format(prog, width = 40)
  expect_lt(length(listing), 700)
  expect_lte(max(nchar(listing)), 40)
  expect_match(listing, "4501 more instructions", all = FALSE)
  expect_gt(length(format(prog, max = Inf)), 10000)
})

test_that("a large constant is shown by its start, and written in full", {
  prog <- assemble(list(seq_len(1e4) / 7))
  shown <- format(prog, width = Inf)[[2L]]
  expect_match(shown, "^ +1  push \\{c\\(0.14.{1000,3000} [.]{3}\\}$", perl = TRUE)
  expect_identical(assemble(as.character(prog))$constants, prog$constants)
})

test_that("a very long string is cut wherever it is shown", {
  prog <- assemble(list("push", strrep("a", 1e7)))
  for (x in list(prog, step_vm(init_vm(prog)), trace_program(prog), dis(asm(prog)))) {
    expect_lte(max(nchar(capture.output(print(x)))), getOption("width"))
  }
})

test_that("completion offers the public parts", {
  expect_identical(utils::.DollarNames(assemble("1"), "^[bc]"), c("bytecode", "constants"))
})

test_that("any program can be drawn", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  script <- compile_script("int f(int n) { switch (n) { case 1: return f(0); } return 2; } f(1);")
  for (prog in list(assemble(""), assemble(fibonacci_assembly), script)) {
    expect_identical(expect_invisible(plot(prog)), prog)
  }
})

test_that("a program is a data frame of its instructions", {
  expect_identical(
    as.data.frame(assemble("top: push 1\npop; jump top")),
    data.frame(
      ip = 1:3, line = c(1L, 2L, 2L), label = c("top", NA, NA), op = c("push", "pop", "jump"),
      operands = c("1", "", "top")
    )
  )
  expect_identical(nrow(as.data.frame(assemble(""))), 0L)
  rows <- as.data.frame(compile_script("int f(int n) { return -n; }"))
  expect_identical(rows$frame[rows$op == "c_neg"], "f")
})

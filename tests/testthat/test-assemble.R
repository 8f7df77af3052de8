test_that("text, lines, tokens and files give the same code", {
  expected <- assemble("push 1; push 2; push 3; mul; add")
  file <- tempfile()
  on.exit(unlink(file))
  writeBin(charToRaw("\ufeff1 # one\r\n\r\n\tPUSH 2 // two\r\n3;Multiply\r\nadd"), file)
  others <- list(
    assemble(c("1", "2; 3", "mul", "add")),
    assemble(list(1, 2, 3, "MULTIPLY", "ADD")),
    assemble(list("push", 1, "push 2", 3, "mul; add")),
    assemble(file = file)
  )
  for (prog in others) {
    expect_identical(prog$bytecode, as.raw(c(1, 0, 1, 1, 1, 2, 4, 2)))
    expect_identical(prog$constants, expected$constants)
  }
})

test_that("tokens may be any value, and may be operands", {
  day <- as.Date("2020-01-01")
  tokens <- list("jump", "on", "halt", "on:", "push", "add", "store", "a b", day, 1L, "ADD")
  envir <- new.env()
  expect_identical(run_program(assemble(tokens), envir), day + 1L)
  expect_identical(envir$`a b`, "add")
  error <- expect_error(assemble(list("push", 1, 2, "MULITPLY")), class = "rbc_syntax_error")
  expect_identical(error$line, 4L)
})

test_that("literals are R's, to the bit, and are written so that they read back", {
  set.seed(3)
  digits <- sprintf("%.*e", sample(5:19, 2000, TRUE), runif(2000) * 10^runif(2000, -320, 308))
  texts <- unique(c(
    digits, "1L", "1e3L", "0x1F", "0x1p-2", "-2.5e3", "-0", "Inf", "TRUE", "NA", "NA_real_", "NaN",
    "NA_integer_", "NA_character_", "NULL", "'\\u00e9\\t\\\\'", "\"a; b # %s\""
  ))
  prog <- assemble(texts)
  expect_same_bits(prog$constants, unique(lapply(texts, function(x) eval(str2lang(x)))), "read")

  values <- c(as.list(runif(2000) * 10^runif(2000, -320, 308)), list(c(a = pi), 2i, list(1, "}")))
  expect_same_bits(assemble(as.character(assemble(values)))$constants, unique(values), "written")
  zeros <- list(c(-numeric(1), 1), list(a = -numeric(1)))
  expect_same_bits(assemble(as.character(assemble(zeros)))$constants, zeros, "written")
})

test_that("complex literals and raw strings are R's", {
  texts <- c("1i", "-2.5e3i", "0x10i", "NA_complex_", 'r"(a\\b; "c")"', "R'-{)'}-'")
  expected <- lapply(texts, function(text) eval(str2lang(text)))
  expect_same_bits(assemble(texts)$constants, expected, "read")
  expect_identical(assemble(as.character(assemble(texts)))$constants, expected)
  expect_identical(eval(asm("1i; push 1i; mul")), -1 + 0i)
  expect_identical(run_text('{c(r"(}\\)", "b")}'), c("}\\", "b"))
  expect_error(assemble("1Li"), "not a number", class = "rbc_syntax_error")
})

test_that("braces build data and nothing else", {
  expect_identical(run_text("push {matrix(1:4, 2)}"), matrix(1:4, 2))
  expect_error(assemble("push {Sys.time()}"), class = "rbc_syntax_error")
})

test_that("syntax errors show the place and a suggestion", {
  error <- expect_error(assemble("push 1\n  psuh '%s'"), class = "rbc_syntax_error")
  expect_identical(c(error$line, error$column), c(2L, 3L))
  expect_match(conditionMessage(error), "psuh '%s'\n.*\\^{4}\ndid you mean `push`")
  expect_error(assemble("loop: jump lop"), "did you mean `loop`", class = "rbc_syntax_error")
  expect_error(assemble(1), class = "rbc_type_error")
})

test_that("many constants take wider indices", {
  prog <- assemble(c("0", paste(1:20000, "; add")))
  expect_length(prog$constants, 20001)
  expect_identical(run_program(program(prog$bytecode, prog$constants)), 20000 * 20001 / 2)
})

test_that("raw bytes are verified", {
  expect_identical(run_program(program(as.raw(c(1, 0, 1, 1, 2, 0)), list(2, 3))), 5)
  expect_identical(run_program(program(as.raw(c(128, 0, 10, 146, 2)), list(65536L))), 0L)
  for (bytes in list(255, 1, c(1, 1), c(1, 0, 8, 1), c(8, 9), c(128, 0, 144, 5))) {
    expect_error(program(as.raw(bytes), list(2)), class = "rbc_verify_error")
  }
})

test_that("two constants with one name are one variable", {
  prog <- program(as.raw(c(1, 0, 16, 1, 15, 2)), list(5, "x", "x"))
  expect_identical(run_program(prog, engine = "native"), 5)
})

test_that("a program survives saving, and a changed one is checked again", {
  prog <- assemble(fibonacci_assembly)
  n <- 10
  expect_identical(run_program(prog, engine = "native"), 55)
  copy <- unserialize(serialize(prog, NULL))
  expect_true(identical(copy, prog))
  expect_identical(run_program(copy, engine = "native"), 55)

  changed <- function(...) utils::modifyList(prog, list(...))
  expect_error(run_program(changed(version = 99L)), "format 99", class = "rbc_verify_error")
  expect_error(run_program(changed(bytecode = as.raw(0))), "damaged", class = "rbc_verify_error")
  expect_error(run_program(changed(details = NULL)), "damaged", class = "rbc_verify_error")
  copy$constants[[2L]] <- 100
  expect_identical(run_program(copy), 10)
  expect_identical(run_program(prog), 55)
})

test_that("programs saved in the first format open", {
  saved <- readRDS(test_path("fixtures", "programs-1.rds"))
  expect_identical(run_program(saved$r_values, list2env(list(n = 10)), "native"), 55)
  expect_identical(run_program(saved$typed, engine = "native"), "2.5 of 3")
})

test_that("the table starts with the nine fixed opcodes", {
  table <- opcodes()
  expect_identical(table$code[1:9], 0:8)
  expect_identical(
    table$name[1:9],
    c("halt", "push", "add", "sub", "mul", "div", "pop", "jump_if_true", "jump")
  )
})

test_that("other machines' spellings are understood", {
  expect_identical(run_text("PUSH_VARIABLE a; PUSH_VARIABLE b; ADD", a = 1, b = 2), 3)
  expect_identical(run_text("OP_CONST 2, OP_CONST 3, OP_ADD, OP_HALT"), 5)
  expect_identical(run_text("1,\n 2, 3, MULTIPLY,\n ADD,"), 7)
  expect_identical(run_text("push c(a = 1, 2), push 1:2, add"), c(a = 2, 4))
  expect_error(assemble("push system('ls')"), class = "rbc_syntax_error")
  expect_error(assemble("OP_AD"), "`add`", class = "rbc_syntax_error")
})

test_that("bytes may be numbers or mnemonics", {
  expected <- as.raw(c(1, 0, 1, 1, 2, 0))
  spellings <- list(
    c(1, 0, 1, 1, 2, 0), as.integer(expected), list("OP_CONST", 0, "push", 1L, "ADD", "halt"),
    "OP_CONST 0, // first\n OP_CONST, 0x1,\n\tOP_ADD, OP_HALT"
  )
  for (bytes in spellings) {
    prog <- program(bytes, c(2, 3))
    expect_identical(list(prog$bytecode, run_program(prog)), list(expected, 5))
  }
  for (bytes in list(256, -1, 0.5, NA, NA_character_, NULL, factor(1), sum, list(list(0)))) {
    expect_error(program(bytes), "`bytecode`", class = "rbc_type_error")
  }
  expect_error(program("OP_HLT"), "`halt`", class = "rbc_syntax_error")
})

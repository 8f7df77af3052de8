test_that("dis() lists instructions as parse_code() reads them", {
  rows <- disq(if (x) f(1, y = -z))
  expect_s3_class(rows, c("bcdf", "data.frame"), exact = TRUE)
  expect_named(rows, c("depth", "pc", "opcode", "op", "args"))
  expect_identical(rows$op[1:5], c("GETVAR", "BRIFNOT", "GETFUN", "PUSHCONSTARG", "MAKEPROM"))
  expect_identical(rows$pc[1:6], c(1L, 3L, 6L, 8L, 10L, 1L))
  expect_identical(rows$args[1:4], list(list("x"), list("@label1"), list("f"), list(1)))
  text <- as.character(rows)
  expect_identical(parse_code(text)[names(rows)], dis(asm(text)))
})

test_that("dis() takes functions, bytecode and expressions", {
  expected <- c("GETVAR", "UMINUS", "RETURN")
  compiled <- compiler::compile(quote(-x))
  capture.output(unpacked <- compiler::disassemble(compiled))
  for (x in list(function(x) -x, compiled, quote(-x), expression(-x), unpacked)) {
    expect_identical(dis(x)$op, expected)
  }
  expect_identical(disq(x)$op, c("GETVAR", "RETURN"))
  expect_identical(disq(-x, incl_expr = TRUE)$expr, list(NULL, quote(-x), NULL))
  expect_error(dis(sum), class = "rbc_type_error")
  expect_error(dis(globalenv()), class = "rbc_type_error")
  expect_error(dis(raw_bytecode(list("GETVAR", 5, "RETURN"))), class = "rbc_verify_error")
})

test_that("R's own functions verify and survive rows and text", {
  packages <- c("base", "stats", "utils", "methods", "tools", "graphics", "grDevices", "compiler")
  closures <- do.call(c, lapply(packages, compiled_closures))
  expect_true(all(vapply(closures, verify_bytecode, NA)))
  set.seed(1)
  chosen <- sample(closures, min(scaled(250), length(closures)))
  passed <- vapply(chosen, function(f) all(bytecode_round_trip(f)), NA)
  expect_identical(names(which(!passed)), character())
})

test_that("rebuilt functions work, and keep their bodies and error calls", {
  rebuild <- function(f) {
    body(f, environment(f)) <- compile_bcdf(dis(f))
    f
  }
  expect_identical(coef(rebuild(lm)(mpg ~ wt, mtcars)), coef(lm(mpg ~ wt, mtcars)))
  expect_identical(body(rebuild(lm)), body(lm))
  f <- rebuild(function() no_such_function(1))
  expect_identical(conditionCall(tryCatch(f(), error = identity)), quote(no_such_function(1)))
})

test_that("an edit is not overruled by what dis() remembered", {
  rows <- disq(x[1])
  rows$args[[which(rows$op == "LDCONST")]] <- list(2)
  x <- factor(c("a", "b"))
  expect_identical(eval(compile_bcdf(rows)), x[2])
})

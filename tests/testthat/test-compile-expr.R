test_that("an expression gives what R gives", {
  envir <- list2env(list(x = 3, `y z` = 1:2, flag = TRUE))
  texts <- c(
    "1 + 2 / 3 * 4", "-x^2", "(1 + x) %% 3 %/% 1", "+flag", "`y z` * 2L", "!flag | x >= 3",
    "max(1, sqrt(x), atan2(1, x))", "2i * x", "x", "'a' < 'b'"
  )
  for (text in texts) {
    expected <- eval(str2lang(text), envir)
    expect_identical(run_program(compile_expr(text), envir), expected)
    expect_identical(run_program(compile_expr(str2lang(text)), envir), expected)
  }
  expect_identical(run_program(compile_expr(bquote(.(pi) * .(1:2)))), pi * 1:2)
})

test_that("operands come before their operator", {
  expect_identical(
    as.character(compile_expr("1 + 2 * x")),
    c("push 1", "push 2", "load x", "mul", "add")
  )
})

test_that("a long expression needs no recursion", {
  expect_identical(run_program(compile_expr(paste(rep(1, 1e4), collapse = " + "))), 1e4)
  deep <- paste0(strrep("(", 1e4), 1, strrep(")", 1e4))
  expect_error(compile_expr(deep), class = "rbc_limit_error")
})

test_that("what is not arithmetic is refused, with its place", {
  places <- c("1 +" = 4L, "1 + sqr(2)" = 5L, "1 2" = 3L, "x[1]" = 2L, "log(1, 2)" = 1L)
  for (text in names(places)) {
    error <- expect_error(compile_expr(text), class = "rbc_syntax_error")
    expect_identical(c(error$line, error$column), c(1L, places[[text]]))
  }
  expect_identical(expect_error(compile_expr("1 +\t)"), class = "rbc_syntax_error")$column, 5L)
  expect_error(compile_expr("1; 2"), class = "rbc_syntax_error")
  expect_error(compile_expr(sum), class = "rbc_type_error")
})

test_that("a character from a word processor is named", {
  skip_if_not(l10n_info()[["UTF-8"]])
  expect_error(compile_expr("1 + \u201ca\u201d"), "curly quote", class = "rbc_syntax_error")
  expect_error(compile_expr("1\u00a0+ 2"), "non-breaking space", class = "rbc_syntax_error")
})

test_that("an assignment stores its value, and gives it", {
  envir <- list2env(list(b = 1, c = 2))
  expect_identical(run_program(compile_expr("a = 2 * (d <- b + c)"), envir), 6)
  expect_identical(mget(c("a", "d"), envir), list(a = 6, d = 3))
  expect_error(compile_expr("a[1] = 2"), "only a variable", class = "rbc_syntax_error")
})

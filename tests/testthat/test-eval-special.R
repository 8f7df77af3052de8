test_that("eval_special() gives specials the pushed arguments", {
  code <- r_asm("GETFUN rep / PUSHCONSTARG 'a' / PUSHCONSTARG 2 / CALL $$ unused() / RETURN")
  expect_identical(eval_special(code), c("a", "a"))
  expect_error(eval_special(quote(x)), class = "rbc_type_error")
})

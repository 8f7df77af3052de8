test_that("a bad amount to print is refused", {
  prog <- assemble("1; 2; add")
  for (amount in list(NULL, NA, -1, 1.5, "3", 1:2, sum)) {
    expect_error(print(prog, max = amount), "`max`", class = "rbc_type_error")
    expect_error(print(prog, width = amount), "`width`", class = "rbc_type_error")
    expect_error(print(trace_program(prog), max = amount), "`max`", class = "rbc_type_error")
    expect_error(print(disq(1 + x), n = amount), "`n`", class = "rbc_type_error")
  }
})

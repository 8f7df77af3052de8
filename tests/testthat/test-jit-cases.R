# Each case runs long enough to be compiled, and then meets something unusual. R is the oracle.
for (path in list.files(test_path("jit"), full.names = TRUE)) {
  cases <- read_cases(path)
  native <- logical()
  for (name in names(cases)) {
    test_that(name, {
      fast <- run_case(cases[[name]], jit)
      expect_identical(fast$observations, run_case(cases[[name]], byte_compile)$observations)
      native[[name]] <<- ran_natively(fast$f)
    })
  }
  test_that(paste("native code runs in nearly all of", basename(path)), {
    expect_gt(mean(native), 0.9)
  })
}

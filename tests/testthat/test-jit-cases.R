# Each case runs long enough to be compiled, and then meets something unusual. R is the oracle.
threads <- as.integer(Sys.getenv("RBC_CASE_THREADS", "2"))
for (path in list.files(test_path("jit"), full.names = TRUE)) {
  cases <- read_cases(path)
  native <- logical()
  for (name in names(cases)) {
    test_that(name, {
      old <- options(rbc.threads = threads)
      fast <- run_case(cases[[name]], jit)
      options(old)
      expected <- run_case(cases[[name]], byte_compile)$observations
      expect_identical(fast$observations, expected)
      trial <- run_case(cases[[name]], function(f) jit_trial(f, seed = nchar(name), period = 30L))
      expect_identical(trial$observations, expected)
      expect_identical(run_case(cases[[name]], in_vm)$observations, expected)
      # No code that assigns to a locked variable is ever entered.
      expect_identical(sum(native_passes(trial$f)) > 1, name != "scope/locked-outer-binding")
      # With one thread, the case waits for its machine code.
      has_run <- function(run) sum(jit_counts(run$f)$runs) > 0
      native[[name]] <<- has_run(fast) || threads > 1L && has_run(run_case(cases[[name]], jit))
    })
  }
  # These are written for what only the VM does.
  if (basename(path) == "frame-cases.R") next
  test_that(paste("native code is worth running in most of", basename(path)), {
    expect_gt(mean(native), 0.5)
  })
}

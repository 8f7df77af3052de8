generators <- list("random loops" = random_program, "counting and recursion" = counting_program)
for (kind in names(generators)) {
  test_that(paste(kind, "do what they do in R"), {
    native <- vapply(seq_len(scaled(15)), function(seed) {
      set.seed(seed)
      # A function is compiled as a whole only after some twenty calls.
      program <- generators[[kind]](rounds = if (seed %% 5L == 0L) 10L else 2L)
      fast <- run_case(program, jit)
      plain <- run_case(program, byte_compile)$observations
      expect_identical(without_nan(fast$observations), without_nan(plain), info = seed)
      trial <- run_case(program, function(f) jit_trial(f, seed, period = 100L))
      expect_identical(without_nan(trial$observations), without_nan(plain), info = seed)
      sum(native_passes(trial$f)) > 10
    }, NA)
    expect_gt(mean(native), 0.7)
  })
}

test_that("programs that disturb native code do what they do in R, whichever guards fail", {
  outcomes <- lapply(seq_len(scaled(500)), try_hazards)
  count <- function(name) vapply(outcomes, function(outcome) as.numeric(outcome[[name]]), 0)
  expect_identical(which(count("is_right") == 0), integer())
  is_compiled <- count("period") >= 0
  expect_gt(mean(count("passes")[is_compiled] >= 9), 0.8)
  expect_gt(mean(count("stumbles")[is_compiled] > 0), 0.4)
})

test_that("objects survive collections while code is compiled", {
  is_right <- with_small_heap(
    vapply(seq_len(scaled(40)), function(seed) try_hazards(seed, torture = 25L)$is_right, NA)
  )
  expect_identical(which(!is_right), integer())
})

test_that("objects survive a collection at every allocation", {
  cases <- read_cases(test_path("jit", "call-cases.R"))
  chosen <- c("lists/nested-updates-keep-copies-apart", "growth/pending-operand-and-argument")
  if (scaled(1) > 1) chosen <- grep("deep", names(cases), value = TRUE, invert = TRUE)
  for (name in chosen) {
    case <- cases[[name]]()
    fast <- jit(case$f)
    plain <- cases[[name]]()$f
    # Compiling comes first, since R's own compiler would take minutes under torture.
    args <- case$calls[[1L]]
    for (pass in 1:3) expect_identical(observe(fast, args), observe(plain, args))
    tortured <- function(...) {
      gctorture(TRUE)
      on.exit(gctorture(FALSE))
      fast(...)
    }
    parts <- c("result", "seed")
    expect_identical(observe(tortured, args)[parts], observe(plain, args)[parts])
  }
})

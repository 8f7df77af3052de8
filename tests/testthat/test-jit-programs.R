test_that("random loops do what they do in R", {
  native <- vapply(seq_len(scaled(15)), function(seed) {
    set.seed(seed)
    program <- random_program()
    fast <- run_case(program, jit)
    plain <- run_case(program, byte_compile)
    expect_identical(without_nan(fast$observations), without_nan(plain$observations), info = seed)
    ran_natively(fast$f)
  }, NA)
  expect_gt(mean(native), 0.7)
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

test_that("the examples of R's own functions give the same output", {
  topics <- c(
    "outer", "Reduce", "mapply", "sapply", "rle", "cut", "apply", "merge", "toString", "sweep",
    "ecdf", "cutree", "poly", "mahalanobis", "fivenum", "p.adjust", "embed", "cmdscale"
  )
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  for (topic in topics) {
    lines <- suppressWarnings(utils::example(topic, character.only = TRUE, give.lines = TRUE))
    skip_if(is.null(lines), "R's help is not installed")
    run <- function(prepare) {
      scope <- new.env(parent = globalenv())
      scope[[topic]] <- prepare(get(topic))
      code <- parse(text = lines, keep.source = FALSE)
      seen <- observe(function() source(exprs = code, local = scope, print.eval = TRUE)$visible)
      seen$output <- grep("<(bytecode|environment)", seen$output, value = TRUE, invert = TRUE)
      seen
    }
    expect_identical(run(jit), run(identity), info = topic)
  }
})

draws <- expression(
  runif(n), runif(n, -2, 0.3), runif(n, 1, 1), runif(n, p, 2), rnorm(n), rnorm(n, 0.1, 3),
  rnorm(n, p, 0), rnorm(n, p, p + 1), rexp(n), rexp(n, p + 0.1), rbinom(n, 1, 0.5), rbinom(n, 1, p),
  rbinom(n, 3, p), c(runif(1), rnorm(1), rgamma(1, 2), rexp(1), rbinom(1, 1, 0.8), sample(n, 1)),
  sample(n), sample(1, n, TRUE), sample(6, n, TRUE), sample(32768, n, TRUE), sample(32769, n, TRUE),
  sample(33000, n), sample(5e6, n), sample(3, n, TRUE, c(1, 5, 1)), sample(300, n, TRUE, 300:1),
  sample(900, n, prob = 1:900)
)

looping <- function(draw) {
  eval(bquote(function(n, p) {
    all <- vector("list", 4L)
    for (i in 1:4) all[[i]] <- .(draw)
    all
  }), globalenv())
}

shares_state <- function() .Call(rbc:::C_jit_probe, "the generator's state", NULL)

test_that("draws from the default generator are R's, and are made by rbc", {
  for (draw in draws) {
    f <- looping(draw)
    calls <- lapply(c(1L, 7L, 129L, 700L), list, p = c(0, 0.2, 0.5, 0.9, 1))
    for (prepare in list(in_vm, jit_trial)) {
      fast <- prepare(f)
      for (args in calls) expect_identical(observe(fast, args), observe(f, args), info = draw)
    }
    expect_true(ran_natively(fast), label = deparse1(draw))
  }
  expect_true(shares_state())
})

test_that("the generator's rarest words give R's draws", {
  set.seed(1)
  seed <- .Random.seed
  seed[2:7] <- c(0L, 0L, 270681289L, -2146426364L, 50323322L, 316513203L)
  starting <- function(position, f, ...) {
    assign(".Random.seed", replace(seed, 2L, position), globalenv())
    observe(f, list(...), seed = NULL)
  }
  expect_identical(starting(1L, runif, 4L)$result$value * 2^32, c(1, 2^31, 2^32 - 2:1))
  for (state in list(seed, replace(seed, 3:8, 0L))) {
    seed <- state
    for (draw in draws[c(1L, 5L, 9L, 11L, 12L, 17L)]) {
      f <- looping(draw)
      fast <- in_vm(f)
      for (position in c(0:4, 623:625)) {
        for (n in c(1L, 40L)) {
          expect_identical(starting(position, fast, n, 0.3), starting(position, f, n, 0.3))
        }
      }
    }
  }
})

test_that("other generators are left to R", {
  on.exit(RNGkind("default", "default", "default"))
  kinds <- list(
    list("L'Ecuyer-CMRG"), list("default", "Ahrens-Dieter"), list("default", "default", "Rounding")
  )
  for (kind in kinds) {
    suppressWarnings(do.call(RNGkind, kind))
    for (draw in draws[c(14L, 15L, 23L)]) expect_like_r(looping(draw), list(300L, 0.5))
    expect_false(shares_state())
  }
})

test_that("a session that has set no seed draws as quickly, and gets one", {
  fast <- jit_trial(function(n) for (i in seq_len(n)) runif(1))
  set.seed(1)
  rm(".Random.seed", envir = globalenv())
  fast(100L)
  expect_true(ran_natively(fast) && shares_state())
  expect_length(globalenv()$.Random.seed, 626L)
})

# Native code takes some arguments before R would. Each call here shows when its arguments ran:
# `bump()` changes `a`, and `late` is a promise of a variable that changes after the loop.

# The loop's function, or one that calls it often enough to run it without a frame.
timing_case <- function(call, is_inlined) {
  program <- bquote(function() {
    outer <- 0
    work <- function(late = outer) {
      a <- 1
      total <- 0
      y <- c(1, 2, 3, 4)
      m <- diag(2)
      bump <- function(by) a <<- a + by
      for (i in 1:20) total <- total + sum(unlist(.(call)))
      outer <<- outer + 1
      list(a, total, y, late)
    }
    if (.(is_inlined)) {
      list(f = function() lapply(1:30, function(time) work(outer)), calls = list(list()))
    } else {
      list(f = work, calls = rep(list(list()), 24L))
    }
  })
  eval(program, globalenv())
}

expect_r_timing <- function(calls, native = FALSE) {
  for (call in calls) {
    for (is_inlined in c(FALSE, TRUE)) {
      case <- timing_case(call, is_inlined)
      fast <- run_case(case, jit)
      plain <- run_case(case, identity)
      testthat::expect_identical(fast$observations, plain$observations, info = deparse1(call))
      if (native) {
        report <- jit_report(fast$f)
        loops <- report[startsWith(report$code, "for (i in"), ]
        testthat::expect_true(all(loops$native), info = deparse1(call))
        testthat::expect_no_match(
          loops$reason, "apply[^;]* has no machine code", info = deparse1(call)
        )
      }
    }
  }
}

test_that("a branch of ifelse() that nothing picks does not run", {
  expect_r_timing(native = TRUE, expression(
    ifelse(y > 0, 4:1, bump(i)), ifelse(y > 0, y, a <- a + 1), ifelse(y < 0, m[1] <- i, y),
    ifelse(y > NA, 1, bump(1)), ifelse(y > 2, a, bump(1))
  ))
  expect_r_timing(expression(ifelse("TRUE", 1, bump(i)), ifelse(y > 0, 1i, late)))
})

test_that("the further arguments of sapply() are worked out when a call first uses them", {
  expect_r_timing(native = TRUE, expression(
    sapply(y, function(e, max) max(e, 0), late),
    sapply(y, function(e, k) e, late), sapply(y, function(e, k) e * k, late),
    sapply(y, function(e, k) if (e > 5) k else 0, late),
    sapply(y, function(e, k, j) if (e > 3 && i == 20) j else 1, late, a),
    sapply(y, function(e, k) (k <- 0) + e, late),
    sapply(y, function(e, k) (k[1] <- k[1] + e) + sum(k), y * 2),
    sapply(y, function(e, k) sum(ifelse(y > 0, 1, k)), late),
    sapply(y, function(e, k) sapply(y, function(d, j) if (d > 9) j else d, k)[1], late)
  ))
  expect_r_timing(expression(
    sapply(y, function(e, k) e, bump(1)), sapply(y, function(e, k) bump(1) + k, a),
    sapply(y, function(e, k) (outer <<- outer + 1) + k, late),
    sapply(y, function(e, k) (y[1] <<- y[1] + 1) + k[1], y),
    vapply(y, function(e, k) if (e > 2) k else bump(1), 0, a),
    apply(m, 1, function(row, k) bump(1) + k, a), apply(m, 1, sum, bump(1)),
    sapply(y, function(e) bump(1), USE.NAMES = c(bump(1), TRUE)[[2L]]),
    c(is_on <- TRUE, is.list(sapply(y, function(e) is_on <<- e < 2, simplify = is_on)))
  ))
})

test_that("they are still so when R takes over in the middle", {
  expect_r_timing(expression(
    sapply(y, function(e, k) (if (i == 19 && e == 1) get("bump")(5) else 0) + k, a),
    sapply(y, function(e, k) (if (i == 19 && e == 3) get("bump")(5) else 0) + k, a),
    sapply(y, function(e, k) k + (if (i == 19 && e == 1) get("bump")(5) else 0) + k, a * 2),
    sapply(y, function(e, k) if (i == 19 && e == 2) get("bump")(5) else if (e > 2) k else 0, a)
  ))
})

test_that("one argument that changes another runs in R's order", {
  expect_r_timing(expression(
    setNames(a, bump(1)), sd(y * a, na.rm = bump(1) > 0), cov(y * bump(1), y * a),
    sort(y * a, decreasing = bump(1) > 0), findInterval(a, c(0, bump(1))),
    setNames(late, outer <<- outer + 1),
    diff(y^3, differences = bump(1) %% 2 + 1, lag = a %% 2 + 1),
    c(g <- function() 1, h <- function() 2, setNames(g(), (g <- h)()))[[3L]],
    setNames(runif(1), as.list(1:19)[[i]]),
    sd(y * a * runif(1), na.rm = if (i == 19) get("bump")(5) > 0 else TRUE)
  ))
})

test_that("an argument that R's own function skips does not run", {
  expect_r_timing(expression(
    intersect(NULL, sample(9, 2)), intersect(NULL, late), is.unsorted(1, bump(1) > 0),
    head(y, 2, bump(1)), mean(y, unknown = late), apply(m, 1, mean, unknown = late)
  ))
})

test_that("a costly argument that may go unused is left to R", {
  trial <- jit_trial(function() {
    for (i in 1:200) out <- sapply(c(1, 2), function(e, k) if (is.na(e)) k else e, mad(1:1e5 / i))
    out
  })
  expect_identical(trial(), c(1, 2))
  expect_match(jit_report(trial)$reason, "a costly argument may go unused", all = FALSE)
})

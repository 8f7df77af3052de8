# What rbc works out for itself must round as R's C does. That depends on the platform: on the width
# of long double, and on whether the C compiler fuses a multiplication with an addition.

# Large terms that cancel bring the bits past a double's into view.
cancelling <- function(size) {
  large <- rnorm(size %/% 3L) * 10^runif(size %/% 3L, 0, sample(c(1, 4, 10, 19), 1L))
  sample(c(large, -large, rnorm(size - 2L * length(large))))
}

draw_operands <- function(size) {
  divisor <- sample(c(0.1, 1 / 3, -0.7, runif(1L), 10^runif(1L, -9, 9)), 1L)
  near_whole <- round(rnorm(1L) * 10^runif(1L, 0, 13)) + sample(c(0, 0, 2^-30, runif(1L)), 1L)
  m <- matrix(cancelling(12L), 4L)
  list(
    x = cancelling(size), y = cancelling(size), w = runif(size), i = sample(2e9L, size),
    a = rnorm(1L), b = runif(1L), n = sample(3:30, 1L), dividend = near_whole * divisor,
    divisor = divisor, whole = round(2^runif(1L, 40, 51)), m = m,
    q = crossprod(matrix(rnorm(12L), 4L)) + diag(3L),
    z = complex(real = rnorm(1L), imaginary = 1 / 3)
  )
}

set.seed(1)
operands <- lapply(rep_len(c(3:12, 21L, 40L, 5:9, 600L), scaled(90L)), draw_operands)

# The call's value for each set of operands.
over_operands <- function(call) {
  names <- intersect(names(operands[[1L]]), all.vars(call))
  reads <- lapply(names, function(name) bquote(.(as.name(name)) <- operands[[pass]][[.(name)]]))
  eval(bquote(splice = TRUE, function(operands) {
    results <- vector("list", length(operands))
    for (pass in seq_along(operands)) {
      ..(reads)
      results[[pass]] <- .(call)
    }
    results
  }), globalenv())
}

expect_rounded_as_r <- function(call) {
  report <- expect_exactly_r(over_operands(call), list(operands), jit_trial)
  loop <- report[startsWith(report$code, "for"), ]
  expect_identical(
    loop$native && !grepl(leaves_machine_code, loop$reason), !is_left_to_r(call),
    info = paste(deparse1(call), loop$reason)
  )
}

test_that("sums and moments have R's last bits", {
  calls <- expression(
    c(sum(x), sum(x * y), sum(x, y, a), prod(w), prod(w + 0.5)),
    c(mean(x), mean(x * y), mean(i), weighted.mean(x, w)), c(cumsum(x), cumprod(w)),
    c(var(x), sd(y), cov(x, y), cor(x, y)), c(var(m), cor(m)),
    c(rowSums(m), colSums(m), rowMeans(m), colMeans(m)),
    c(median(x), mad(x), IQR(x), quantile(y, b, names = FALSE))
  )
  for (call in calls) expect_rounded_as_r(call)
})

test_that("formulas have R's last bits", {
  calls <- expression(
    c(a * b + a, x * y - w, b^n, b^a, a^2, log(b, 3), round(a, 3), signif(a, 4)),
    c(dividend %% divisor, dividend %/% divisor), c(whole %% n, -whole %/% n),
    seq(a, a + 3, by = b / 2 + 0.1), seq(a, b, length.out = n), seq(a, by = b, length.out = n),
    c(dnorm(x, a, b, log = TRUE), dnorm(a, b)), c(Mod(z), Arg(z), Re(z + a)), z * z, z^5,
    c(sample(n, 5, TRUE), sample(x, 2, prob = w), sample(x, 3, TRUE, w))
  )
  for (call in calls) expect_rounded_as_r(call)
})

test_that("matrix algebra has R's last bits", {
  calls <- expression(
    c(x %*% y, m %*% q, crossprod(m), tcrossprod(m, q), outer(q[, 1], q[, 2])),
    c(solve(q), solve(q, q[, 1] + a), det(q), chol(q), chol2inv(q), backsolve(q, q[, 2]))
  )
  for (call in calls) expect_rounded_as_r(call)
})

test_that("stack code has R's last bits on both engines", {
  for (call in expression(dividend %% divisor, dividend %/% divisor, a * b + a, b^n, whole %% n)) {
    program <- compile_expr(call)
    expected <- lapply(operands, eval, expr = call)
    for (engine in c("interpreter", "native")) {
      run <- function(values) run_program(program, list2env(values), engine = engine)
      expect_identical(lapply(operands, run), expected, info = paste(engine, deparse1(call)))
    }
  }
})

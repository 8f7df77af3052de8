# The lasso along a path of penalties, by coordinate descent with soft thresholding.
soft <- function(z, gamma) sign(z) * pmax(abs(z) - gamma, 0)

f <- function(X, y, lambdas, tol = 1e-9) {
  beta <- numeric(ncol(X))
  path <- matrix(0, length(lambdas), ncol(X))
  r <- y - mean(y)
  for (l in seq_along(lambdas)) {
    repeat {
      old <- beta
      for (j in seq_len(ncol(X))) {
        r <- r + X[, j] * beta[j]
        beta[j] <- soft(mean(X[, j] * r), lambdas[l]) / mean(X[, j]^2)
        r <- r - X[, j] * beta[j]
      }
      if (max(abs(beta - old)) < tol) break
    }
    path[l, ] <- beta
  }
  path
}

make_args <- function(scale = 1) {
  X <- matrix(rnorm(60 * 15), 60)
  list(X = X, y = X[, 1] - 2 * X[, 2] + rnorm(60),
       lambdas = exp(seq(0, -5, length.out = max(2, round(60 * scale)))))
}

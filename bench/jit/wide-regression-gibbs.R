# Gibbs sampler for a Bayesian linear regression with a conjugate normal prior.
f <- function(y, X, n_iter, prior_var = 100, a0 = 2, b0 = 1) {
  p <- ncol(X)
  n <- nrow(X)
  XtX <- crossprod(X)
  sigma2 <- var(y)
  draws <- matrix(0, n_iter, p + 1)
  for (iter in 1:n_iter) {
    V <- solve(XtX / sigma2 + diag(1 / prior_var, p))
    m <- V %*% crossprod(X, y) / sigma2
    beta <- drop(m + t(chol(V)) %*% rnorm(p))
    resid <- y - X %*% beta
    sigma2 <- 1 / rgamma(1, shape = a0 + n / 2, rate = b0 + sum(resid^2) / 2)
    draws[iter, ] <- c(beta, sigma2)
  }
  draws
}

make_args <- function(scale = 1) {
  X <- cbind(1, matrix(rnorm(120), 40))
  list(y = drop(X %*% c(1, 2, 0, -1)) + rnorm(40), X = X, n_iter = round(8000 * scale))
}

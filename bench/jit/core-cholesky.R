# Held out. The Cholesky factor of a covariance matrix, as a textbook writes it.
f <- function(a) {
  n <- nrow(a)
  lower <- matrix(0, n, n)
  for (j in 1:n) {
    for (i in j:n) {
      s <- a[i, j]
      for (k in seq_len(j - 1)) s <- s - lower[i, k] * lower[j, k]
      lower[i, j] <- if (i == j) sqrt(s) else s / lower[j, j]
    }
  }
  lower
}

make_args <- function(scale = 1) {
  n <- round(250 * scale^(1 / 3))
  list(a = crossprod(matrix(rnorm(2 * n * n), 2 * n)))
}

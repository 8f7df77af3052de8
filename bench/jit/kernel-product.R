# Held out. A matrix product, a column at a time.
f <- function(a, b) {
  product <- matrix(0, nrow(a), ncol(b))
  for (j in seq_len(ncol(b))) {
    for (k in seq_len(ncol(a))) {
      for (i in seq_len(nrow(a))) product[i, j] <- product[i, j] + a[i, k] * b[k, j]
    }
  }
  product
}

make_args <- function(scale = 1) {
  n <- round(200 * scale^(1 / 3))
  list(a = matrix(runif(n * n), n), b = matrix(runif(n * n), n))
}

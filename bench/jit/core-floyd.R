# All shortest paths by Floyd and Warshall.
f <- function(d) {
  n <- nrow(d)
  for (k in 1:n) {
    for (j in 1:n) {
      for (i in 1:n) {
        if (d[i, k] + d[k, j] < d[i, j]) d[i, j] <- d[i, k] + d[k, j]
      }
    }
  }
  d
}

make_args <- function(scale = 1) {
  n <- round(130 * scale^(1 / 3))
  list(d = matrix(rexp(n * n), n))
}

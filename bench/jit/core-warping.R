# Held out. The dynamic time warping distance between two series, within a band.
f <- function(a, b, band = 150) {
  n <- length(a)
  m <- length(b)
  cost <- matrix(Inf, n + 1, m + 1)
  cost[1, 1] <- 0
  for (i in 1:n) {
    for (j in max(1, i - band):min(m, i + band)) {
      cost[i + 1, j + 1] <- abs(a[i] - b[j]) + min(cost[i, j + 1], cost[i + 1, j], cost[i, j])
    }
  }
  cost[n + 1, m + 1]
}

make_args <- function(scale = 1) {
  n <- round(700 * sqrt(scale))
  list(a = cumsum(rnorm(n)), b = cumsum(rnorm(n)))
}

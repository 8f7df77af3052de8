# The time warping distance from one series to each of many, through sapply().
warping <- function(a, b) {
  n <- length(a)
  m <- length(b)
  cost <- matrix(Inf, n + 1, m + 1)
  cost[1, 1] <- 0
  for (i in 1:n) {
    for (j in 1:m) {
      cost[i + 1, j + 1] <- (a[i] - b[j])^2 + min(cost[i, j + 1], cost[i + 1, j], cost[i, j])
    }
  }
  sqrt(cost[n + 1, m + 1])
}

f <- function(query, series) sapply(series, function(other) warping(query, other))

make_args <- function(scale = 1) {
  list(query = cumsum(rnorm(60)), series = lapply(seq_len(200 * scale), function(i) cumsum(rnorm(60))))
}

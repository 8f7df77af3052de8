# The 0/1 knapsack by dynamic programming, with the chosen items traced back.
f <- function(weight, value, capacity) {
  n <- length(weight)
  best <- matrix(0, nrow = n + 1, ncol = capacity + 1)
  for (i in 1:n) {
    for (w in 0:capacity) {
      if (weight[i] > w) {
        best[i + 1, w + 1] <- best[i, w + 1]
      } else {
        best[i + 1, w + 1] <- max(best[i, w + 1], best[i, w + 1 - weight[i]] + value[i])
      }
    }
  }
  chosen <- logical(n)
  w <- capacity
  for (i in n:1) {
    if (best[i + 1, w + 1] != best[i, w + 1]) {
      chosen[i] <- TRUE
      w <- w - weight[i]
    }
  }
  list(value = best[n + 1, capacity + 1], chosen = chosen)
}

make_args <- function(scale = 1) {
  list(weight = sample(40, 100, TRUE), value = runif(100), capacity = round(5000 * scale))
}

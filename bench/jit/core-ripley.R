# Held out. Ripley's count of the pairs of points within each of several distances.
f <- function(x, y, radii) {
  n <- length(x)
  pairs <- numeric(length(radii))
  for (r in seq_along(radii)) {
    count <- 0
    for (i in 1:n) {
      for (j in 1:n) {
        if (i != j && sqrt((x[i] - x[j])^2 + (y[i] - y[j])^2) <= radii[r]) count <- count + 1
      }
    }
    pairs[r] <- count
  }
  pairs
}

make_args <- function(scale = 1) {
  n <- round(400 * sqrt(scale))
  list(x = runif(n), y = runif(n), radii = 1:8 / 20)
}

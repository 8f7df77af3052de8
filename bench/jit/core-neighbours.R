# Each point's nearest neighbour, by brute force over the rows of a matrix.
f <- function(points) {
  n <- nrow(points)
  nearest <- integer(n)
  for (i in 1:n) {
    best <- Inf
    for (j in 1:n) {
      if (i == j) next
      distance <- 0
      for (k in 1:ncol(points)) distance <- distance + (points[i, k] - points[j, k])^2
      if (distance < best) {
        best <- distance
        nearest[i] <- j
      }
    }
  }
  nearest
}

make_args <- function(scale = 1) list(points = matrix(runif(5 * round(600 * sqrt(scale))), ncol = 5))

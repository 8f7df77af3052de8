# Lloyd's k-means in scalar loops.
f <- function(x, centres, passes) {
  n <- nrow(x)
  d <- ncol(x)
  k <- nrow(centres)
  cluster <- integer(n)
  for (pass in 1:passes) {
    for (i in 1:n) {
      best <- Inf
      for (c in 1:k) {
        distance <- 0
        for (j in 1:d) distance <- distance + (x[i, j] - centres[c, j])^2
        if (distance < best) {
          best <- distance
          cluster[i] <- c
        }
      }
    }
    sums <- matrix(0, k, d)
    sizes <- numeric(k)
    for (i in 1:n) {
      c <- cluster[i]
      sizes[c] <- sizes[c] + 1
      for (j in 1:d) sums[c, j] <- sums[c, j] + x[i, j]
    }
    for (c in 1:k) if (sizes[c] > 0) for (j in 1:d) centres[c, j] <- sums[c, j] / sizes[c]
  }
  centres
}

make_args <- function(scale = 1) {
  x <- matrix(rnorm(4 * round(5000 * scale)), ncol = 4)
  list(x = x, centres = x[1:8, ], passes = 10)
}

# Lloyd's k-means, one point and one centre at a time.
f <- function(x, centres, passes) {
  cluster <- integer(nrow(x))
  distance <- numeric(nrow(centres))
  for (pass in 1:passes) {
    for (i in 1:nrow(x)) {
      for (k in 1:nrow(centres)) distance[k] <- sqrt(sum((x[i, ] - centres[k, ])^2))
      cluster[i] <- which.min(distance)
    }
    for (k in 1:nrow(centres)) {
      members <- cluster == k
      if (any(members)) for (j in 1:ncol(x)) centres[k, j] <- mean(x[members, j])
    }
  }
  list(cluster = cluster, centres = centres)
}

make_args <- function(scale = 1) {
  x <- matrix(rnorm(4000, rep(1:5, 800)), ncol = 4, dimnames = list(NULL, c("a", "b", "c", "d")))
  list(x = x, centres = x[1:6, ], passes = max(1, round(20 * scale)))
}

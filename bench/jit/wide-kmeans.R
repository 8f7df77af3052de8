# Lloyd's k-means from many random starts, with distances worked out a centre at a time.
f <- function(x, k, starts, max_iter = 15) {
  n <- nrow(x)
  best <- Inf
  for (s in 1:starts) {
    centres <- x[sample(n, k), , drop = FALSE]
    cluster <- rep(0L, n)
    for (iter in 1:max_iter) {
      d <- matrix(0, n, k)
      for (j in 1:k) d[, j] <- rowSums((x - matrix(centres[j, ], n, ncol(x), byrow = TRUE))^2)
      previous <- cluster
      for (i in 1:n) cluster[i] <- which.min(d[i, ])
      if (identical(cluster, previous)) break
      for (j in unique(cluster)) centres[j, ] <- colMeans(x[cluster == j, , drop = FALSE])
    }
    within <- sum(d[cbind(1:n, cluster)])
    if (within < best) {
      best <- within
      sizes <- tabulate(cluster, k)
    }
  }
  list(within = best, sizes = sizes)
}

make_args <- function(scale = 1) list(
  x = matrix(rnorm(120, rep(c(0, 3, 6), 20)), 60), k = 3, starts = max(1, round(500 * scale))
)

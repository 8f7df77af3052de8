# Held out. EM for a mixture of normals, one observation at a time.
f <- function(x, means, rounds = 10) {
  k <- length(means)
  fit <- list(mean = means, sd = rep(1, k), weight = rep(1 / k, k))
  share <- matrix(0, length(x), k)
  for (round in seq_len(rounds)) {
    for (i in seq_along(x)) {
      density <- fit$weight * dnorm(x[i], fit$mean, fit$sd)
      share[i, ] <- density / sum(density)
    }
    for (j in seq_len(k)) {
      size <- sum(share[, j])
      fit$weight[j] <- size / length(x)
      fit$mean[j] <- sum(share[, j] * x) / size
      fit$sd[j] <- sqrt(sum(share[, j] * (x - fit$mean[j])^2) / size)
    }
  }
  fit
}

make_args <- function(scale = 1) {
  n <- round(4000 * scale)
  list(x = rnorm(n, sample(c(-3, 0, 4), n, TRUE)), means = c(-1, 0, 1))
}

# Held out. The likelihood of a local level model by the Kalman filter, with missing observations.
f <- function(y, noise_ratios) {
  loglik <- numeric(length(noise_ratios))
  for (k in seq_along(noise_ratios)) {
    level <- 0
    variance <- 1e4
    for (t in seq_along(y)) {
      variance <- variance + noise_ratios[k]
      if (is.na(y[t])) next
      total <- variance + 1
      error <- y[t] - level
      level <- level + variance / total * error
      variance <- variance / total
      loglik[k] <- loglik[k] - 0.5 * (log(total) + error^2 / total)
    }
  }
  loglik
}

make_args <- function(scale = 1) {
  y <- cumsum(rnorm(round(20000 * scale))) + rnorm(round(20000 * scale))
  y[runif(length(y)) < 0.05] <- NA
  list(y = y, noise_ratios = seq(0.1, 3, by = 0.1))
}

# Held out. Autocorrelations, one lag at a time.
f <- function(x, lags) {
  n <- length(x)
  centre <- sum(x) / n
  acf <- numeric(lags)
  for (lag in 1:lags) {
    s <- 0
    for (t in (lag + 1):n) s <- s + (x[t] - centre) * (x[t - lag] - centre)
    acf[lag] <- s / n
  }
  acf
}

make_args <- function(scale = 1) list(x = cumsum(rnorm(round(8000 * scale))), lags = 200)

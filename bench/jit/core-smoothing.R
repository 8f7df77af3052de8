# Held out. Holt and Winters's smoothing, with the error for each of a grid of weights.
squared_error <- function(y, period, alpha, beta = 0.05, gamma = 0.2) {
  level <- y[1]
  trend <- 0
  season <- numeric(period)
  error <- 0
  for (t in 2:length(y)) {
    k <- (t - 1) %% period + 1
    error <- error + (y[t] - level - trend - season[k])^2
    previous <- level
    level <- alpha * (y[t] - season[k]) + (1 - alpha) * (level + trend)
    trend <- beta * (level - previous) + (1 - beta) * trend
    season[k] <- gamma * (y[t] - level) + (1 - gamma) * season[k]
  }
  error
}

f <- function(y, period, alphas) {
  errors <- numeric(length(alphas))
  for (a in seq_along(alphas)) errors[a] <- squared_error(y, period, alphas[a])
  errors
}

make_args <- function(scale = 1) {
  n <- round(10000 * scale)
  list(y = cumsum(rnorm(n)) + 5 * sin(1:n * pi / 6), period = 12, alphas = 1:50 / 51)
}

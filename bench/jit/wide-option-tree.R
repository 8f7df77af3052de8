# American puts on a binomial tree, stepping back a whole level at a time.
price <- function(spot, strike, rate, sigma, years, steps) {
  dt <- years / steps
  u <- exp(sigma * sqrt(dt))
  p <- (exp(rate * dt) - 1 / u) / (u - 1 / u)
  stock <- spot * u^(2 * (0:steps) - steps)
  value <- pmax(strike - stock, 0)
  for (level in steps:1) {
    stock <- stock[-1] / u
    held <- exp(-rate * dt) * (p * value[2:(level + 1)] + (1 - p) * value[-length(value)])
    value <- pmax(held, strike - stock)
  }
  value
}

f <- function(strikes, steps) {
  prices <- numeric(length(strikes))
  for (i in seq_along(strikes)) prices[i] <- price(100, strikes[i], 0.04, 0.25, 1, steps)
  prices
}

make_args <- function(scale = 1) {
  list(strikes = seq(70, 130, length.out = max(2, round(200 * scale))), steps = 100)
}

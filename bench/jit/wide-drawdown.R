# Monte Carlo of a year of weekly prices: drawdown, volatility and a tail quantile for each path.
f <- function(n_paths, mu = 0.05, sigma = 0.2, weeks = 52) {
  dt <- 1 / weeks
  drawdown <- volatility <- at_risk <- final <- numeric(n_paths)
  for (i in 1:n_paths) {
    shocks <- rnorm(weeks, mean = (mu - sigma^2 / 2) * dt, sd = sigma * sqrt(dt))
    price <- 100 * exp(cumsum(c(0, shocks)))
    returns <- diff(price) / head(price, -1)
    drawdown[i] <- max(1 - price / cummax(price))
    volatility[i] <- sd(returns) * sqrt(weeks)
    at_risk[i] <- quantile(returns, 0.05)
    final[i] <- tail(price, 1)
  }
  data.frame(drawdown, volatility, at_risk, final)
}

make_args <- function(scale = 1) list(n_paths = round(3000 * scale))

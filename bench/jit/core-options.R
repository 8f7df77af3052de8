# Monte Carlo prices of an Asian and a barrier option under geometric Brownian motion.
f <- function(paths, steps = 50, spot = 100, strike = 100, rate = 0.03, sigma = 0.2, type = "call") {
  dt <- 1 / steps
  payoff <- function(price) switch(type, call = max(price - strike, 0), put = max(strike - price, 0))
  asian <- barrier <- numeric(paths)
  for (p in 1:paths) {
    price <- spot
    running <- 0
    alive <- TRUE
    for (t in 1:steps) {
      price <- price * exp((rate - sigma^2 / 2) * dt + sigma * sqrt(dt) * rnorm(1))
      running <- running + price
      alive <- alive & price > 0.8 * spot
    }
    asian[p] <- payoff(running / steps)
    barrier[p] <- if (alive) payoff(price) else 0
  }
  exp(-rate) * c(asian = mean(asian), barrier = mean(barrier))
}

make_args <- function(scale = 1) list(paths = round(4000 * scale))

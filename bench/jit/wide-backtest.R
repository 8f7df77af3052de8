# A trading rule run row by row over a data frame, with a list of the trades that it makes.
f <- function(prices, threshold = 0.01) {
  prices$position <- 0
  prices$cash <- 1000
  trades <- list()
  for (i in 2:nrow(prices)) {
    change <- prices$close[i] / prices$close[i - 1] - 1
    signal <- if (change > threshold) "buy" else if (change < -threshold) "sell" else "hold"
    size <- switch(signal, buy = 1, sell = -prices[i - 1, "position"], hold = 0)
    prices$position[i] <- prices$position[i - 1] + size
    prices[i, "cash"] <- prices[i - 1, "cash"] - size * prices$close[i]
    if (size != 0) trades[[length(trades) + 1]] <- list(day = i, side = signal, size = size)
  }
  list(prices = prices, trades = trades)
}

make_args <- function(scale = 1) {
  list(prices = data.frame(close = 100 * exp(cumsum(rnorm(round(4000 * scale), 0, 0.01)))))
}

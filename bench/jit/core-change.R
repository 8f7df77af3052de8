# The fewest coins that make each amount.
f <- function(coins, amount) {
  fewest <- c(0, rep(Inf, amount))
  for (target in 1:amount) {
    for (coin in coins) {
      if (coin <= target && fewest[target - coin + 1] + 1 < fewest[target + 1]) {
        fewest[target + 1] <- fewest[target - coin + 1] + 1
      }
    }
  }
  fewest
}

make_args <- function(scale = 1) {
  list(coins = c(1, 3, 7, 12, 25, 31, 50, 88, 100, 215), amount = round(1e5 * scale))
}

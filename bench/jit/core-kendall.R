# Kendall's tau, by counting pairs.
f <- function(x, y) {
  n <- length(x)
  concordant <- 0
  discordant <- 0
  for (i in 1:(n - 1)) {
    for (j in (i + 1):n) {
      product <- (x[i] - x[j]) * (y[i] - y[j])
      if (product > 0) {
        concordant <- concordant + 1
      } else if (product < 0) {
        discordant <- discordant + 1
      }
    }
  }
  (concordant - discordant) / (n * (n - 1) / 2)
}

make_args <- function(scale = 1) {
  x <- rnorm(round(2000 * sqrt(scale)))
  list(x = x, y = x + rnorm(length(x)))
}

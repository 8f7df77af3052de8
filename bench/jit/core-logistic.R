# Held out. Logistic regression by gradient descent, one observation at a time.
f <- function(x, y, epochs, rate = 0.01) {
  beta <- numeric(ncol(x))
  for (epoch in 1:epochs) {
    for (i in 1:nrow(x)) {
      z <- 0
      for (j in 1:ncol(x)) z <- z + beta[j] * x[i, j]
      error <- y[i] - 1 / (1 + exp(-z))
      for (j in 1:ncol(x)) beta[j] <- beta[j] + rate * error * x[i, j]
    }
  }
  beta
}

make_args <- function(scale = 1) {
  x <- matrix(rnorm(2000 * 12), 2000)
  list(x = x, y = as.numeric(x[, 1] + rnorm(2000) > 0), epochs = round(30 * scale))
}

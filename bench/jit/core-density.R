# Held out. A kernel density estimate with Epanechnikov's kernel.
epanechnikov <- function(u) if (abs(u) < 1) 0.75 * (1 - u^2) else 0

f <- function(x, grid, bandwidth) {
  estimate <- numeric(length(grid))
  for (g in seq_along(grid)) {
    total <- 0
    for (i in seq_along(x)) total <- total + epanechnikov((grid[g] - x[i]) / bandwidth)
    estimate[g] <- total / (length(x) * bandwidth)
  }
  estimate
}

make_args <- function(scale = 1) {
  list(x = rnorm(round(4000 * scale)), grid = seq(-3, 3, length.out = 200), bandwidth = 0.4)
}

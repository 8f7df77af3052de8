# A weighted mean over a window that slides along a series.
f <- function(series, weights) {
  width <- length(weights)
  weights <- weights / sum(weights) * width
  smooth <- numeric(length(series) - width + 1)
  for (from in seq_along(smooth)) {
    smooth[from] <- sum(series[from:(from + width - 1)] * weights) / width
  }
  smooth
}

make_args <- function(scale = 1) {
  list(series = dnorm(seq(-3, 3, length.out = 100 + round(1e5 * scale))),
       weights = dnorm(seq(-1, 1, length.out = 100)))
}

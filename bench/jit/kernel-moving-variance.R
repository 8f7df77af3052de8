# Held out. The variance within a window that slides along a series.
f <- function(series, width) {
  spread <- numeric(length(series) - width + 1L)
  for (from in seq_along(spread)) {
    window <- series[from:(from + width - 1L)]
    spread[from] <- sum((window - sum(window) / width)^2) / (width - 1L)
  }
  spread
}

make_args <- function(scale = 1) list(series = rnorm(round(3e4 * scale)), width = 60L)

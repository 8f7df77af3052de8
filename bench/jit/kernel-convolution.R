# Full convolution of a long signal with a short filter.
f <- function(signal, taps) {
  result <- numeric(length(signal) + length(taps) - 1)
  for (s in seq_along(signal)) {
    for (t in seq_along(taps)) {
      result[s + t - 1] <- result[s + t - 1] + signal[s] * taps[t]
    }
  }
  result
}

make_args <- function(scale = 1) list(signal = runif(round(1e5 * scale)), taps = runif(100))

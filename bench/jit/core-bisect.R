# A histogram, with each value's bin found by binary search.
f <- function(x, breaks) {
  counts <- integer(length(breaks) - 1)
  for (value in x) {
    low <- 1
    high <- length(breaks)
    while (high - low > 1) {
      middle <- (low + high) %/% 2
      if (value < breaks[middle]) high <- middle else low <- middle
    }
    counts[low] <- counts[low] + 1L
  }
  counts
}

make_args <- function(scale = 1) {
  list(x = runif(round(1e5 * scale)), breaks = c(0, sort(runif(999)), 1))
}

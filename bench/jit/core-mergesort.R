# Counts inversions with a bottom-up merge sort that swaps two buffers.
f <- function(x) {
  n <- length(x)
  buffer <- x
  inversions <- 0
  width <- 1
  while (width < n) {
    for (low in seq(1, n, by = 2 * width)) {
      mid <- min(low + width, n + 1)
      high <- min(low + 2 * width, n + 1)
      i <- low
      j <- mid
      for (k in low:(high - 1)) {
        if (i < mid && (j >= high || x[i] <= x[j])) {
          buffer[k] <- x[i]
          i <- i + 1
        } else {
          buffer[k] <- x[j]
          j <- j + 1
          inversions <- inversions + (mid - i)
        }
      }
    }
    swap <- x
    x <- buffer
    buffer <- swap
    width <- 2 * width
  }
  list(sorted = x, inversions = inversions)
}

make_args <- function(scale = 1) list(x = runif(round(60000 * scale)))

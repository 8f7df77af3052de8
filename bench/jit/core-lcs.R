# Held out. The longest common subsequence of two sequences, with two rows of the table.
f <- function(a, b) {
  previous <- integer(length(b) + 1)
  current <- previous
  for (i in seq_along(a)) {
    for (j in seq_along(b)) {
      current[j + 1] <- if (a[i] == b[j]) previous[j] + 1L else max(previous[j + 1], current[j])
    }
    previous <- current
  }
  previous[length(b) + 1]
}

make_args <- function(scale = 1) {
  n <- round(900 * sqrt(scale))
  list(a = sample(4, n, TRUE), b = sample(4, n, TRUE))
}

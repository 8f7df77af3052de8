# Shell's sort, halving the gap.
f <- function(x) {
  n <- length(x)
  gap <- n %/% 2
  while (gap > 0) {
    for (i in (gap + 1):n) {
      held <- x[i]
      j <- i
      while (j > gap && x[j - gap] > held) {
        x[j] <- x[j - gap]
        j <- j - gap
      }
      x[j] <- held
    }
    gap <- gap %/% 2
  }
  x
}

make_args <- function(scale = 1) list(x = runif(round(30000 * scale)))

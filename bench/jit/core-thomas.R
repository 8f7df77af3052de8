# Implicit steps of the heat equation, each solved with the Thomas algorithm.
solve_tridiagonal <- function(a, b, c, d) {
  n <- length(d)
  for (i in 2:n) {
    w <- a[i] / b[i - 1]
    b[i] <- b[i] - w * c[i - 1]
    d[i] <- d[i] - w * d[i - 1]
  }
  x <- numeric(n)
  x[n] <- d[n] / b[n]
  for (i in seq(n - 1, 1, by = -1)) x[i] <- (d[i] - c[i] * x[i + 1]) / b[i]
  x
}

f <- function(u, steps, r = 0.4) {
  n <- length(u)
  off <- rep(-r, n)
  main <- rep(1 + 2 * r, n)
  for (t in 1:steps) u <- solve_tridiagonal(off, main, off, u)
  u
}

make_args <- function(scale = 1) list(u = runif(500), steps = round(1500 * scale))

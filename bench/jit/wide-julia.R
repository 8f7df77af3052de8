# Escape times of a Julia set, in complex arithmetic.
f <- function(n, k = -0.8 + 0.156i, max_iter = 100) {
  axis <- seq(-1.5, 1.5, length.out = n)
  escape <- matrix(0L, n, n)
  for (i in 1:n) {
    for (j in 1:n) {
      z <- complex(real = axis[i], imaginary = axis[j])
      iter <- 0L
      while (Mod(z) <= 2 && iter < max_iter) {
        z <- z^2 + k
        iter <- iter + 1L
      }
      escape[i, j] <- iter
    }
  }
  escape
}

make_args <- function(scale = 1) list(n = max(3, round(220 * sqrt(scale))))

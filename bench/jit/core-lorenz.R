# Held out. The Lorenz system by the midpoint rule, with its derivatives in functions of their own.
dx <- function(x, y) 10 * (y - x)
dy <- function(x, y, z) x * (28 - z) - y
dz <- function(x, y, z) x * y - 8 / 3 * z

f <- function(steps, h) {
  x <- y <- z <- 1
  height <- numeric(steps)
  for (s in seq_len(steps)) {
    mx <- x + h / 2 * dx(x, y)
    my <- y + h / 2 * dy(x, y, z)
    mz <- z + h / 2 * dz(x, y, z)
    x <- x + h * dx(mx, my)
    y <- y + h * dy(mx, my, mz)
    z <- z + h * dz(mx, my, mz)
    height[s] <- z
  }
  height
}

make_args <- function(scale = 1) list(steps = round(2e5 * scale), h = 1e-3)

# Escape times of the Mandelbrot set on a grid.
escape_time <- function(cx, cy, limit) {
  x <- y <- 0
  for (k in seq_len(limit)) {
    if (x^2 + y^2 > 4) return(k)
    next_x <- x^2 - y^2 + cx
    y <- 2 * x * y + cy
    x <- next_x
  }
  limit
}

f <- function(xs, ys, limit = 200L) {
  times <- matrix(0L, length(xs), length(ys))
  for (i in seq_along(xs)) for (j in seq_along(ys)) times[i, j] <- escape_time(xs[i], ys[j], limit)
  times
}

make_args <- function(scale = 1) {
  list(xs = seq(-2, 0.6, length.out = round(200 * scale)), ys = seq(-1.2, 1.2, length.out = 160))
}

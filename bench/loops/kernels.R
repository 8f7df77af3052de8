# Element-wise and stencil loops. kernels.cpp has the Rcpp twin of each, under the same name.

axpy <- function(x, y, a, rounds) {
  y <- y + 0
  for (round in seq_len(rounds)) {
    for (i in seq_along(x)) y[i] <- y[i] + a * x[i]
  }
  y
}

smooth <- function(x, rounds) {
  n <- length(x)
  out <- numeric(n)
  for (round in seq_len(rounds)) {
    for (i in 2:(n - 1)) out[i] <- (x[i - 1] + 2 * x[i] + x[i + 1]) / 4 + out[i] / 8
  }
  out
}

laplace <- function(grid, rounds) {
  out <- grid * 0
  for (round in seq_len(rounds)) {
    for (j in 2:(ncol(grid) - 1)) {
      for (i in 2:(nrow(grid) - 1)) {
        out[i, j] <- out[i, j] + grid[i - 1, j] + grid[i + 1, j] + grid[i, j - 1] +
          grid[i, j + 1] - 4 * grid[i, j]
      }
    }
  }
  out
}

clamp <- function(x, low, high, rounds) {
  out <- numeric(length(x))
  for (round in seq_len(rounds)) {
    for (i in seq_along(x)) {
      value <- x[i] * round / rounds
      if (value < low) value <- low
      if (value > high) value <- high
      out[i] <- out[i] + value
    }
  }
  out
}

horner <- function(x, rounds) {
  out <- numeric(length(x))
  for (round in 1:rounds) {
    for (k in seq_along(x)) {
      z <- x[k] + round
      out[k] <- out[k] + (((0.2 * z - 1.5) * z + 3) * z - 7) * z + 1
    }
  }
  out
}

wave <- function(now, speed, rounds) {
  n <- length(now)
  now <- now + 0
  velocity <- numeric(n)
  for (round in seq_len(rounds)) {
    for (i in 2:(n - 1)) velocity[i] <- velocity[i] + speed * (now[i + 1] - 2 * now[i] + now[i - 1])
    for (i in 1:n) now[i] <- now[i] + velocity[i]
  }
  now
}

distances <- function(x, y) {
  n <- length(x)
  out <- matrix(0, n, n)
  for (j in 1:n) {
    for (i in 1:n) out[i, j] <- sqrt((x[i] - x[j])^2 + (y[i] - y[j])^2)
  }
  out
}

fir <- function(x, taps) {
  out <- numeric(length(x) - length(taps) + 1)
  for (i in seq_along(out)) {
    total <- 0
    for (k in seq_along(taps)) total <- total + taps[k] * x[i + k - 1]
    out[i] <- total
  }
  out
}

blend <- function(front, back, opacity, rounds) {
  for (round in seq_len(rounds)) {
    for (i in seq_along(back)) back[i] <- opacity[i] * front[i] + (1 - opacity[i]) * back[i]
  }
  back
}

gradient <- function(image, rounds) {
  edge <- matrix(0, nrow(image), ncol(image))
  for (round in 1:rounds) {
    for (j in 2:(ncol(image) - 1)) {
      for (i in 2:(nrow(image) - 1)) {
        edge[i, j] <- edge[i, j] / 2 + abs(image[i + 1, j] - image[i - 1, j]) +
          abs(image[i, j + 1] - image[i, j - 1])
      }
    }
  }
  edge
}

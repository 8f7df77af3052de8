# Heat spreading from the middle of a plate whose edges are kept cold, by whole-matrix slices.
f <- function(rows, columns, dx, dy, dt, diffusivity, steps) {
  chill <- function(u) {
    u[1, ] <- 0
    u[rows, ] <- 0
    u[, 1] <- 0
    u[, columns] <- 0
    u
  }
  advance <- function(u) {
    r <- 2:(rows - 1)
    s <- 2:(columns - 1)
    curvature <- (u[r + 1, s] - 2 * u[r, s] + u[r - 1, s]) / dx^2 +
      (u[r, s + 1] - 2 * u[r, s] + u[r, s - 1]) / dy^2
    later <- u
    later[r, s] <- u[r, s] + diffusivity * dt * curvature
    later
  }
  plate <- matrix(0, rows, columns)
  plate[rows %/% 2L, columns %/% 2L] <- 100
  for (step in seq_len(steps)) plate <- advance(chill(plate))
  plate
}

make_args <- function(scale = 1) {
  list(rows = 100L, columns = 100L, dx = 1L, dy = 1L, dt = 0.01, diffusivity = 0.1,
       steps = round(500 * scale))
}

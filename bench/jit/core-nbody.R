# Leapfrog steps of a small gravitational system whose state is a list of vectors.
accelerate <- function(bodies, dt, softening = 1e-3) {
  n <- length(bodies$mass)
  for (i in 1:(n - 1)) {
    for (j in (i + 1):n) {
      dx <- bodies$x[j] - bodies$x[i]
      dy <- bodies$y[j] - bodies$y[i]
      r2 <- dx^2 + dy^2 + softening
      pull <- dt / (r2 * sqrt(r2))
      bodies$vx[i] <- bodies$vx[i] + pull * dx * bodies$mass[j]
      bodies$vy[i] <- bodies$vy[i] + pull * dy * bodies$mass[j]
      bodies$vx[j] <- bodies$vx[j] - pull * dx * bodies$mass[i]
      bodies$vy[j] <- bodies$vy[j] - pull * dy * bodies$mass[i]
    }
  }
  bodies
}

f <- function(bodies, steps, dt = 1e-3) {
  for (step in 1:steps) {
    bodies <- accelerate(bodies, dt)
    for (i in seq_along(bodies$x)) {
      bodies$x[i] <- bodies$x[i] + dt * bodies$vx[i]
      bodies$y[i] <- bodies$y[i] + dt * bodies$vy[i]
    }
  }
  bodies
}

make_args <- function(scale = 1) {
  bodies <- list(mass = runif(30), x = rnorm(30), y = rnorm(30), vx = numeric(30), vy = numeric(30))
  list(bodies = bodies, steps = round(200 * scale))
}

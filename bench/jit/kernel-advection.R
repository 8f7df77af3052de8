# Held out. A profile carried along by upwind differences, by whole-vector slices.
f <- function(initial, speed, steps) {
  # quickr would change an argument in place.
  u <- initial
  n <- length(u)
  for (step in seq_len(steps)) u[2:n] <- u[2:n] - speed * (u[2:n] - u[1:(n - 1L)])
  u
}

make_args <- function(scale = 1) {
  list(initial = runif(4000), speed = 0.3, steps = as.integer(1000 * scale))
}

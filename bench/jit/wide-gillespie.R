# Gillespie's direct method for a predator-prey system, with a stoichiometry matrix.
f <- function(x0, rates, n_events) {
  stoich <- rbind(c(1, 0), c(-1, 1), c(0, -1))
  x <- x0
  now <- 0
  path <- matrix(0, n_events, 3)
  for (event in seq_len(n_events)) {
    hazards <- c(rates[1] * x[1], rates[2] * x[1] * x[2], rates[3] * x[2])
    if (any(x == 0) || x[1] > 5000) {
      x <- x0
      next
    }
    now <- now + rexp(1, sum(hazards))
    reaction <- sample(1:3, 1, prob = hazards)
    x <- x + stoich[reaction, ]
    path[event, ] <- c(now, x)
  }
  path
}

make_args <- function(scale = 1) list(
  x0 = c(50, 100), rates = c(1, 0.005, 0.6), n_events = round(50000 * scale)
)

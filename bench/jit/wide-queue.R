# A single-server queue whose state is an environment that helper functions change.
arrive <- function(sim) {
  sim$waiting <- c(sim$waiting, sim$clock)
  sim$next_arrival <- sim$clock + rexp(1, sim$lambda)
  if (!sim$busy) serve(sim)
}

serve <- function(sim) {
  sim$busy <- length(sim$waiting) > 0
  sim$next_departure <- Inf
  if (sim$busy) {
    sim$waits <- c(sim$waits, sim$clock - sim$waiting[1])
    sim$waiting <- sim$waiting[-1]
    sim$next_departure <- sim$clock + rexp(1, sim$mu)
  }
}

f <- function(horizon, lambda = 0.8, mu = 1) {
  sim <- list2env(list(lambda = lambda, mu = mu, clock = 0, busy = FALSE, waiting = numeric(0),
                       waits = numeric(0), next_arrival = 0, next_departure = Inf))
  while (sim$clock < horizon) {
    sim$clock <- min(sim$next_arrival, sim$next_departure)
    if (sim$next_arrival <= sim$next_departure) arrive(sim) else serve(sim)
  }
  sim$waits
}

make_args <- function(scale = 1) list(horizon = 15000 * scale)

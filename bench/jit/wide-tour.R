# Held out. A travelling salesman's tour, improved by simulated annealing.
tour_length <- function(tour, x, y) {
  closed <- c(tour, tour[1])
  sum(sqrt(diff(x[closed])^2 + diff(y[closed])^2))
}

f <- function(x, y, steps) {
  tour <- seq_along(x)
  current <- tour_length(tour, x, y)
  for (step in 1:steps) {
    cut <- range(sample(length(x), 2))
    proposal <- tour
    proposal[cut[1]:cut[2]] <- rev(tour[cut[1]:cut[2]])
    proposed <- tour_length(proposal, x, y)
    if (runif(1) < exp((current - proposed) * step / 500)) {
      tour <- proposal
      current <- proposed
    }
  }
  list(tour = tour, length = current)
}

make_args <- function(scale = 1) list(x = runif(25), y = runif(25), steps = round(10000 * scale))

# Held out. A reservoir's daily balance, with spills and shortfalls.
f <- function(inflow, demand, capacity) {
  n <- length(inflow)
  stored <- numeric(n)
  level <- capacity / 2
  spilled <- 0
  short_days <- 0L
  for (day in 1:n) {
    level <- level + inflow[day] - 0.001 * level
    if (level < demand[day]) {
      short_days <- short_days + 1L
      level <- 0
    } else {
      level <- level - demand[day]
    }
    if (level > capacity) {
      spilled <- spilled + level - capacity
      level <- capacity
    }
    stored[day] <- level
  }
  c(spilled, short_days, stored[n])
}

make_args <- function(scale = 1) {
  n <- round(4e5 * scale)
  list(inflow = rexp(n), demand = runif(n, 0.5, 1.5), capacity = 20)
}

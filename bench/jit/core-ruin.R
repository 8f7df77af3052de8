# Held out. How often an insurer's reserve runs out within a horizon, by simulation.
f <- function(paths, reserve = 10, premium = 1.1, horizon = 100) {
  ruined <- 0
  for (path in seq_len(paths)) {
    time <- 0
    claims <- 0
    repeat {
      time <- time + rexp(1)
      if (time > horizon) break
      claims <- claims + rexp(1)
      if (claims > reserve + premium * time) {
        ruined <- ruined + 1
        break
      }
    }
  }
  ruined / paths
}

make_args <- function(scale = 1) list(paths = round(2000 * scale))

# Gillespie's algorithm for a stochastic SIR epidemic, with a named vector of rates.
f <- function(runs, size, rates) {
  final <- duration <- rep(NA, runs)
  for (run in seq_len(runs)) {
    S <- size - 5
    I <- 5
    time <- 0
    repeat {
      infection <- rates["beta"] * S * I / size
      total <- infection + rates["gamma"] * I
      time <- time + rexp(1, rate = total)
      if (runif(1) < infection / total) {
        S <- S - 1
        I <- I + 1
      } else {
        I <- I - 1
      }
      if (I == 0) break
    }
    final[run] <- size - S
    duration[run] <- time
  }
  list(final = final, duration = duration)
}

make_args <- function(scale = 1) list(runs = round(60 * scale), size = 1000, rates = c(beta = 0.5, gamma = 0.2))

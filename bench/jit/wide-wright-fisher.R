# Wright-Fisher drift with selection and migration among a few demes.
f <- function(demes, size, generations, s = 0.01, m = 0.02) {
  migration <- matrix(m / (demes - 1), demes, demes)
  diag(migration) <- 1 - m
  p <- rep(0.5, demes)
  fst <- numeric(generations)
  for (g in seq_len(generations)) {
    p <- as.vector(migration %*% p)
    p <- p * (1 + s) / (1 + s * p)
    p <- rbinom(demes, 2 * size, pmin(p, 1)) / (2 * size)
    if (all(p == 1) || all(p == 0)) p <- rep(0.5, demes)
    fst[g] <- var(p) / (mean(p) * (1 - mean(p)))
  }
  fst
}

make_args <- function(scale = 1) list(demes = 6, size = 50, generations = round(12000 * scale))

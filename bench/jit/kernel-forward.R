# Held out. The likelihood of a hidden Markov model, by the forward algorithm.
f <- function(seen, start, move, emit) {
  belief <- start
  ahead <- numeric(length(start))
  loglik <- 0
  for (t in seq_along(seen)) {
    for (state in seq_along(start)) {
      ahead[state] <- sum(belief * move[, state]) * emit[state, seen[t]]
    }
    total <- sum(ahead)
    belief <- ahead / total
    loglik <- loglik + log(total)
  }
  loglik
}

make_args <- function(scale = 1) {
  stochastic <- function(rows, columns) proportions(matrix(runif(rows * columns), rows), 1)
  list(seen = sample(6, round(5000 * scale), TRUE), start = stochastic(1, 12)[1, ],
       move = stochastic(12, 12), emit = stochastic(12, 6))
}

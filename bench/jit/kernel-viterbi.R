# The most likely path through a hidden Markov model, for each of many short sequences.
decode <- function(seen, start, move, emit) {
  k <- length(start)
  n <- length(seen)
  score <- matrix(0, k, n)
  came_from <- matrix(0L, k, n)
  score[, 1] <- start * emit[, seen[1]]
  for (t in 2:n) {
    for (state in 1:k) {
      reach <- score[, t - 1] * move[, state]
      score[state, t] <- max(reach) * emit[state, seen[t]]
      came_from[state, t] <- which.max(reach)
    }
  }
  path <- integer(n)
  path[n] <- which.max(score[, n])
  for (t in (n - 1):1) path[t] <- came_from[path[t + 1], t + 1]
  path
}

f <- function(sequences, start, move, emit) {
  paths <- sequences
  for (s in seq_len(ncol(sequences))) paths[, s] <- decode(sequences[, s], start, move, emit)
  paths
}

make_args <- function(scale = 1) {
  stochastic <- function(rows, columns) proportions(matrix(runif(rows * columns), rows), 1)
  list(sequences = matrix(sample(16, 16 * round(1000 * scale), TRUE), 16),
       start = stochastic(1, 8)[1, ], move = stochastic(8, 8), emit = stochastic(8, 16))
}

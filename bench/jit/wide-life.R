# Conway's Life on a torus, counting the neighbours of each cell with vector subscripts.
f <- function(board, generations) {
  n <- nrow(board)
  alive <- integer(generations)
  for (g in seq_len(generations)) {
    neighbours <- board
    for (i in 1:n) {
      for (j in 1:n) {
        rows <- (i + -2:0) %% n + 1
        columns <- (j + -2:0) %% n + 1
        neighbours[i, j] <- sum(board[rows, columns]) - board[i, j]
      }
    }
    board <- ifelse(neighbours == 3 | (board == 1 & neighbours == 2), 1L, 0L)
    alive[g] <- sum(board)
  }
  list(board = board, alive = alive)
}

make_args <- function(scale = 1) {
  list(board = matrix(rbinom(900, 1, 0.3), 30), generations = max(1, round(80 * scale)))
}

# Counts the ways to place n queens, by backtracking over a board that is passed down.
is_safe <- function(board, row, col) {
  if (row == 1) return(TRUE)
  for (r in 1:(row - 1)) {
    if (board[r] == col || abs(board[r] - col) == row - r) return(FALSE)
  }
  TRUE
}

place <- function(board, row) {
  n <- length(board)
  if (row > n) return(1)
  count <- 0
  for (col in 1:n) {
    if (is_safe(board, row, col)) {
      board[row] <- col
      count <- count + place(board, row + 1)
    }
  }
  count
}

f <- function(n) place(integer(n), 1)

make_args <- function(scale = 1) list(n = 9 + round(log(scale, 5)))

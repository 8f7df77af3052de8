# Conway's Game of Life on a torus, cell by cell.
neighbours <- function(grid, i, j) {
  count <- 0
  for (di in -1:1) {
    for (dj in c(-1, 0, 1)) {
      if (di == 0 && dj == 0) next
      count <- count + grid[(i + di - 1) %% nrow(grid) + 1, (j + dj - 1) %% ncol(grid) + 1]
    }
  }
  count
}

f <- function(grid, generations) {
  for (g in seq_len(generations)) {
    updated <- grid
    for (i in seq_len(nrow(grid))) {
      for (j in seq_len(ncol(grid))) {
        k <- neighbours(grid, i, j)
        updated[i, j] <- as.integer(k == 3 || (k == 2 && grid[i, j] == 1))
      }
    }
    grid <- updated
  }
  grid
}

make_args <- function(scale = 1) list(grid = matrix(rbinom(900, 1, 0.3), 30), generations = round(20 * scale))

# Breadth-first search of a grid with walls, from one corner.
f <- function(wall) {
  n <- nrow(wall)
  down <- c(1, -1, 0, 0)
  across <- c(0, 0, 1, -1)
  distance <- matrix(-1, n, n)
  rows <- columns <- numeric(n * n)
  rows[1] <- columns[1] <- 1
  distance[1, 1] <- 0
  head <- tail <- 1
  while (head <= tail) {
    i <- rows[head]
    j <- columns[head]
    head <- head + 1
    for (way in 1:4) {
      a <- i + down[way]
      b <- j + across[way]
      if (a < 1 || a > n || b < 1 || b > n) next
      if (!wall[a, b] && distance[a, b] < 0) {
        distance[a, b] <- distance[i, j] + 1
        tail <- tail + 1
        rows[tail] <- a
        columns[tail] <- b
      }
    }
  }
  distance
}

make_args <- function(scale = 1) {
  n <- round(400 * sqrt(scale))
  wall <- matrix(runif(n * n) < 0.25, n)
  wall[1:5, 1:5] <- FALSE
  list(wall = wall)
}

# Held out. Shortest paths by Bellman and Ford, until nothing changes.
f <- function(from, to, weight, n) {
  distance <- rep(Inf, n)
  distance[1] <- 0
  repeat {
    changed <- FALSE
    for (e in seq_along(from)) {
      through <- distance[from[e]] + weight[e]
      if (through < distance[to[e]]) {
        distance[to[e]] <- through
        changed <- TRUE
      }
    }
    if (!changed) break
  }
  distance
}

make_args <- function(scale = 1) {
  n <- round(10000 * scale)
  list(from = sample(n, 6 * n, TRUE), to = sample(n, 6 * n, TRUE), weight = runif(6 * n), n = n)
}

# Shortest paths from one town, by scanning a matrix of road lengths.
f <- function(roads, source) {
  n <- nrow(roads)
  dist <- rep(Inf, n)
  done <- rep(FALSE, n)
  dist[source] <- 0
  for (step in 1:n) {
    u <- 0
    best <- Inf
    for (v in 1:n) {
      if (!done[v] && dist[v] < best) {
        best <- dist[v]
        u <- v
      }
    }
    if (u == 0) break
    done[u] <- TRUE
    for (v in 1:n) {
      if (roads[v, u] > 0 && !done[v] && dist[u] + roads[v, u] < dist[v]) dist[v] <- dist[u] + roads[v, u]
    }
  }
  dist
}

make_args <- function(scale = 1) {
  n <- round(600 * sqrt(scale))
  list(roads = matrix(rexp(n * n), n), source = 1)
}

# Shortest paths from every town, with logical masks over a matrix of road lengths.
f <- function(roads) {
  n <- nrow(roads)
  shortest <- matrix(NA_real_, n, n)
  for (source in 1:n) {
    dist <- rep(Inf, n)
    dist[source] <- 0
    done <- logical(n)
    while (!all(done)) {
      open <- which(!done)
      u <- open[which.min(dist[open])]
      done[u] <- TRUE
      through <- dist[u] + roads[u, ]
      better <- !is.na(through) & through < dist
      dist[better] <- through[better]
    }
    shortest[source, ] <- dist
  }
  shortest
}

make_args <- function(scale = 1) {
  n <- max(4, round(120 * scale^(1 / 3)))
  roads <- matrix(rexp(n * n), n)
  roads[runif(n * n) < 0.8] <- NA
  list(roads = roads)
}

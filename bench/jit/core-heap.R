# Dijkstra's shortest paths with a binary heap that closures keep in vectors.
f <- function(first, target, cost, source = 1L) {
  n <- length(first) - 1
  key <- numeric(0)
  node <- integer(0)
  size <- 0
  push <- function(k, v) {
    size <<- size + 1
    i <- size
    while (i > 1 && key[i %/% 2] > k) {
      key[i] <<- key[i %/% 2]
      node[i] <<- node[i %/% 2]
      i <- i %/% 2
    }
    key[i] <<- k
    node[i] <<- v
  }
  pop <- function() {
    top <- node[1]
    k <- key[size]
    v <- node[size]
    size <<- size - 1
    i <- 1
    while ((child <- 2 * i) <= size) {
      if (child < size && key[child + 1] < key[child]) child <- child + 1
      if (key[child] >= k) break
      key[i] <<- key[child]
      node[i] <<- node[child]
      i <- child
    }
    key[i] <<- k
    node[i] <<- v
    top
  }
  dist <- rep(Inf, n)
  done <- rep(FALSE, n)
  dist[source] <- 0
  push(0, source)
  while (size > 0) {
    u <- pop()
    if (done[u]) next
    done[u] <- TRUE
    for (e in first[u]:(first[u + 1] - 1)) {
      alt <- dist[u] + cost[e]
      if (alt < dist[target[e]]) {
        dist[target[e]] <- alt
        push(alt, target[e])
      }
    }
  }
  dist
}

make_args <- function(scale = 1) {
  n <- round(30000 * scale)
  list(first = seq(1L, by = 5L, length.out = n + 1), target = sample(n, 5 * n, TRUE), cost = runif(5 * n))
}

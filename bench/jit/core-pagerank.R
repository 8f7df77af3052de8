# Held out. PageRank by power iteration over a list of links.
f <- function(from, to, n, rounds = 30, damping = 0.85) {
  degree <- integer(n)
  for (page in from) degree[page] <- degree[page] + 1L
  rank <- rep(1 / n, n)
  for (round in 1:rounds) {
    gained <- numeric(n)
    for (link in seq_along(from)) {
      gained[to[link]] <- gained[to[link]] + rank[from[link]] / degree[from[link]]
    }
    for (page in 1:n) rank[page] <- (1 - damping) / n + damping * gained[page]
  }
  rank
}

make_args <- function(scale = 1) {
  n <- round(5000 * scale)
  list(from = sample(n, 10 * n, TRUE), to = sample(n, 10 * n, TRUE), n = n)
}

# Gaussian elimination with partial pivoting and back substitution, on a stack of small systems.
gauss <- function(A) {
  n <- nrow(A)
  for (k in 1:(n - 1)) {
    p <- which.max(abs(A[k:n, k])) + k - 1
    if (p != k) A[c(k, p), ] <- A[c(p, k), ]
    for (i in (k + 1):n) A[i, ] <- A[i, ] - A[i, k] / A[k, k] * A[k, ]
  }
  x <- numeric(n)
  for (i in n:1) x[i] <- (A[i, n + 1] - sum(A[i, 1:n][-i] * x[-i])) / A[i, i]
  x
}

f <- function(systems) {
  solutions <- matrix(0, dim(systems)[3], nrow(systems))
  for (s in seq_len(nrow(solutions))) solutions[s, ] <- gauss(systems[, , s])
  solutions
}

make_args <- function(scale = 1) {
  count <- max(2, round(1200 * scale))
  list(systems = array(rnorm(110 * count), c(10, 11, count)))
}

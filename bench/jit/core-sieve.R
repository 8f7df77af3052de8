# The sieve of Eratosthenes, then the digit sums of the primes.
f <- function(n) {
  is_prime <- rep(TRUE, n)
  is_prime[1] <- FALSE
  p <- 2L
  while (p * p <= n) {
    if (is_prime[p]) {
      multiple <- p * p
      while (multiple <= n) {
        is_prime[multiple] <- FALSE
        multiple <- multiple + p
      }
    }
    p <- p + 1L
  }
  total <- 0
  for (k in 1:n) {
    if (!is_prime[k]) next
    while (k > 0) {
      total <- total + k %% 10
      k <- k %/% 10
    }
  }
  total
}

make_args <- function(scale = 1) list(n = round(1e6 * scale))

# Held out. Counts the coprime pairs up to n with Euclid's algorithm.
gcd <- function(a, b) {
  while (b != 0) {
    rest <- a %% b
    a <- b
    b <- rest
  }
  a
}

f <- function(n) {
  count <- 0
  for (i in 1:n) {
    for (j in 1:i) if (gcd(i, j) == 1) count <- count + 1
  }
  count
}

make_args <- function(scale = 1) list(n = round(600 * sqrt(scale)))

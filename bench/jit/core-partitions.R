# Counts the partitions of a number by plain recursion.
count <- function(n, largest) {
  if (n == 0) return(1)
  if (n < 0 || largest == 0) return(0)
  count(n - largest, largest) + count(n, largest - 1)
}

f <- function(n) count(n, n)

make_args <- function(scale = 1) list(n = 38 + round(log(scale, 1.2)))

# Held out. The towers of Hanoi, counting the moves onto each peg.
f <- function(discs) {
  arrivals <- c(0, 0, 0)
  move <- function(n, from, to, spare) {
    if (n > 1) move(n - 1, from, spare, to)
    arrivals[to] <<- arrivals[to] + 1
    if (n > 1) move(n - 1, spare, to, from)
  }
  move(discs, 1, 3, 2)
  arrivals
}

make_args <- function(scale = 1) list(discs = 18 + round(log2(scale)))

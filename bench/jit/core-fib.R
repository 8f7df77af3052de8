# Fibonacci numbers by plain recursion.
fib <- function(n) if (n < 2) n else fib(n - 1) + fib(n - 2)

f <- function(n) fib(n)

make_args <- function(scale = 1) list(n = 30 + round(log(scale, 1.6)))

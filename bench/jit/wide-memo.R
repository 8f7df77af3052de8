# Collatz chain lengths, remembered in an environment with exists(), get() and assign().
f <- function(limit) {
  memo <- new.env()
  chain <- function(n) {
    if (n == 1) return(1)
    key <- as.character(n)
    if (exists(key, envir = memo, inherits = FALSE)) return(get(key, envir = memo))
    steps <- 1 + chain(if (n %% 2 == 0) n / 2 else 3 * n + 1)
    assign(key, steps, envir = memo)
    steps
  }
  vapply(seq_len(limit), chain, numeric(1))
}

make_args <- function(scale = 1) list(limit = round(10000 * scale))

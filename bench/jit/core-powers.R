# Held out. Counts the numbers that pass Fermat's test, by modular powers.
power_mod <- function(base, exponent, modulus) {
  result <- 1
  while (exponent > 0) {
    if (exponent %% 2 == 1) result <- (result * base) %% modulus
    base <- (base * base) %% modulus
    exponent <- exponent %/% 2
  }
  result
}

f <- function(limit) {
  passed <- 0
  for (n in 3:limit) if (power_mod(2, n - 1, n) == 1) passed <- passed + 1
  passed
}

make_args <- function(scale = 1) list(limit = round(40000 * scale))

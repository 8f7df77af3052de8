# Permutation tests of a difference in location, by Welch's t, the median and the rank sum.
welch <- function(a, b) (mean(a) - mean(b)) / sqrt(var(a) / length(a) + var(b) / length(b))

f <- function(treated, control, n_perm = 999) {
  pooled <- c(treated, control)
  n <- length(treated)
  stats <- matrix(NA_real_, nrow = n_perm, ncol = 3)
  for (r in seq_len(n_perm)) {
    shuffled <- sample(pooled)
    a <- head(shuffled, n)
    b <- tail(shuffled, -n)
    stats[r, ] <- c(welch(a, b), median(a) - median(b), sum(rank(shuffled)[1:n]))
  }
  list(p = mean(abs(stats[, 1]) >= abs(welch(treated, control))), means = colMeans(stats))
}

make_args <- function(scale = 1) list(
  treated = rlnorm(14, 0.4), control = rlnorm(18), n_perm = round(3000 * scale)
)

# Coverage of a Wald interval for a proportion, by sapply() over replicate().
covers <- function(n, p) {
  estimate <- rbinom(1, n, p) / n
  margin <- qnorm(0.975) * sqrt(estimate * (1 - estimate) / n)
  abs(estimate - p) <= margin
}

f <- function(sizes, p, times) {
  sapply(sizes, function(n) mean(replicate(times, covers(n, p))))
}

make_args <- function(scale = 1) list(sizes = 10:49, p = 0.2, times = round(1500 * scale))

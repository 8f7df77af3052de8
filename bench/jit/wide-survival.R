# Kaplan-Meier curves and log-rank statistics for many markers, with some values missing.
f <- function(time, status, markers) {
  deaths <- sort(unique(time[status == 1]))
  statistic <- median_time <- numeric(ncol(markers))
  for (m in seq_len(ncol(markers))) {
    high <- markers[, m] > mean(markers[, m], na.rm = TRUE)
    hazard <- excess <- variance <- numeric(length(deaths))
    for (k in seq_along(deaths)) {
      at_risk <- time >= deaths[k] & !is.na(high)
      dying <- at_risk & time == deaths[k] & status == 1
      share <- mean(high[at_risk])
      excess[k] <- sum(dying & high) - sum(dying) * share
      variance[k] <- sum(dying) * share * (1 - share)
      hazard[k] <- sum(dying) / sum(at_risk)
      if (prod(1 - hazard[1:k]) > 0.5) median_time[m] <- deaths[k]
    }
    statistic[m] <- sum(excess)^2 / sum(variance)
  }
  list(statistic = statistic, median_time = median_time)
}

make_args <- function(scale = 1) {
  markers <- matrix(rnorm(80 * max(2, round(300 * scale))), 80)
  markers[-80, ][runif(length(markers[-80, ])) < 0.03] <- NA
  list(time = sort(rexp(80)), status = rbinom(80, 1, 0.7), markers = markers)
}

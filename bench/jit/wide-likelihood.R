# Many small maximum-likelihood fits with optim(), which calls the objective on short input.
negative_loglik <- function(par, time, event) {
  shape <- exp(par[1])
  scale <- exp(par[2])
  total <- 0
  for (i in seq_along(time)) {
    z <- (time[i] / scale)^shape
    total <- total + if (event[i] == 1) log(shape / time[i] * z) - z else -z
  }
  -total
}

f <- function(groups) {
  lapply(groups, function(g) optim(c(0, 0), negative_loglik, time = g$time, event = g$event)$par)
}

make_args <- function(scale = 1) {
  group <- function() list(time = rweibull(40, 1.5, 2), event = rbinom(40, 1, 0.8))
  list(groups = replicate(round(200 * scale), group(), simplify = FALSE))
}

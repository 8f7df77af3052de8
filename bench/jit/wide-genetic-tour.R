# A genetic algorithm for the travelling salesman, with order crossover and reversal mutation.
tour_length <- function(tour, d) sum(d[cbind(tour, c(tour[-1], tour[1]))])

crossover <- function(mother, father) {
  cuts <- sort(sample(length(mother), 2))
  kept <- mother[cuts[1]:cuts[2]]
  c(kept, setdiff(father, kept))
}

f <- function(d, pop_size = 40, generations = 100, p_mutate = 0.3) {
  n <- nrow(d)
  pop <- t(replicate(pop_size, sample(n)))
  best <- numeric(generations)
  for (g in 1:generations) {
    cost <- numeric(pop_size)
    for (i in 1:pop_size) cost[i] <- tour_length(pop[i, ], d)
    pop <- pop[order(cost), ]
    best[g] <- min(cost)
    for (i in seq(pop_size / 2 + 1, pop_size)) {
      parents <- sample(pop_size / 2, 2, prob = rev(seq_len(pop_size / 2)))
      child <- crossover(pop[parents[1], ], pop[parents[2], ])
      if (runif(1) < p_mutate) {
        ends <- sort(sample(n, 2))
        child[ends[1]:ends[2]] <- rev(child[ends[1]:ends[2]])
      }
      pop[i, ] <- child
    }
  }
  list(best = best, tour = pop[1, ])
}

make_args <- function(scale = 1) list(
  d = unname(as.matrix(dist(matrix(runif(50), 25)))), generations = max(1, round(200 * scale))
)

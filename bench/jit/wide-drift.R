# Held out. Genetic drift with selection, followed until one allele is fixed.
f <- function(replicates, size, fitness) {
  sapply(seq_len(replicates), function(replicate) {
    frequency <- rep(1 / length(fitness), length(fitness))
    diversity <- c()
    while (max(frequency) < 1) {
      weight <- frequency * fitness
      alleles <- sample(length(fitness), size, replace = TRUE, prob = weight / sum(weight))
      frequency <- vapply(seq_along(fitness), function(a) mean(alleles == a), numeric(1))
      diversity <- c(diversity, 1 - sum(frequency^2))
    }
    c(winner = which.max(frequency), time = length(diversity))
  })
}

make_args <- function(scale = 1) {
  list(replicates = round(100 * scale), size = 30, fitness = c(1, 1.02, 0.98, 1))
}

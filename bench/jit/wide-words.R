# Counts words in a hash table, and folds their lengths with Reduce() and Map().
f <- function(words) {
  counts <- new.env()
  for (word in words) {
    counts[[word]] <- if (is.null(counts[[word]])) 1L else counts[[word]] + 1L
  }
  seen <- sort(ls(counts))
  weights <- Map(function(word, rank) counts[[word]] / rank, seen, seq_along(seen))
  Reduce(function(total, weight) total + weight, weights, 0)
}

make_args <- function(scale = 1) {
  vocabulary <- replicate(3000, paste(sample(letters, 5, TRUE), collapse = ""))
  list(words = sample(vocabulary, round(4e5 * scale), TRUE))
}

# Held out. Random walks on a line until they reach either end.
f <- function(walks, width, p = 0.5) {
  steps <- integer(walks)
  for (w in 1:walks) {
    position <- 0
    while (abs(position) < width) {
      position <- position + if (runif(1) < p) 1 else -1
      steps[w] <- steps[w] + 1L
    }
  }
  steps
}

make_args <- function(scale = 1) list(walks = round(1000 * scale), width = 20)

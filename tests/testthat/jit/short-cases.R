# Short vectors in registers, quotients that stay integers, and elements that go from pass to pass.

case("short/steps-of-an-equation", function() {
  slope <- function(y, p) c(p[1] * y[1] - y[1] * y[2], y[1] * y[2] - p[2] * y[2])
  f <- function(y, p, n) {
    out <- matrix(0, n, length(y))
    for (i in 1:n) { k1 <- slope(y, p); k2 <- slope(y + k1 / 200, p); y <- y + k2 / 100; if (any(y < 0)) stop("negative at ", i); out[i, ] <- y }
    list(out, y, k1, k2)
  }
  list(f = f, calls = list(list(c(2, 1), c(1, 2), 300), list(c(a = 2, b = 1), c(1, 2), 300), list(c(2, 1, 3, 4), c(1, 2), 300), list(c(2, 1, 3), 1:2, 9), list(c(2, NA), 1:2, 9), list(c(90, 1), 1:2, 300)))
})

case("short/names-are-found-and-passed-on", function() {
  rates <- function(y) { flow <- y["S"] * y[["I"]] / sum(y); c(-flow, I = flow - y["I"] / 9, R = y[["I"]] / 9) }
  f <- function(y) { for (i in 1:300) { k <- rates(y); y <- y + k / 50; z <- c(y["R"], 1, y["S"]) }; list(y, k, z) }
  list(f = f, calls = list(list(c(S = 99, I = 1, R = 0)), list(c(S = 9, I = 1, R = 0)), list(c(I = 1, S = 99, R = 0)), list(c(S = 1, S = 2, I = 3)), list(c(S = 1, J = 2, R = 3))))
})

case("short/an-old-value-is-not-overwritten", function() {
  keep <- function(v) function() v
  f <- function(y, n) {
    kept <- list(); seen <- NULL; total <- 0
    for (i in seq_len(n)) {
      before <- y
      y <- y + c(1, i)
      total <- total + sum(y - before) + sum(y + (y <- y * 0.5))
      if (i %% 40 == 0) kept[[length(kept) + 1]] <- y
      if (i == 150) { seen <- keep(y); seen() }
      if (i %% 7 == 0) y[2] <- 0
      if (i %% 90 == 0) for (v in y) y <- y - v
    }
    list(kept, seen(), total, before, y)
  }
  list(f = f, calls = rep(list(list(c(1, 2), 300)), 3))
})

case("short/a-variable-changes-its-kind", function() {
  f <- function(n) {
    kept <- vector("list", n)
    for (i in seq_len(n)) {
      v <- c(i, 2) * 2
      if (i %% 5 == 0) { kept[[i]] <- v; v <- 0; if (i %% 10 == 0) Sys.getenv("none") }
      if (i %% 11 == 0) v[3] <- i
      if (i %% 13 == 0) names(v) <- letters[seq_along(v)]
      if (i %% 17 == 0) attr(v, "mark") <- i
      if (i %% 2 == 0) kept[[i - 1]] <- c(length(v), length(attributes(v)))
    }
    list(kept, v)
  }
  list(f = f, calls = rep(list(list(400)), 3))
})

case("short/a-callee-leaves-with-vectors-that-were-never-made", function() {
  gap <- function(a, b, i) { d <- a - b; e <- d * 2L; if (i == 170L) print(list(a, b, d, e)); if (i == 190L) d[1] <- NA; sum(d * e) }
  f <- function(m, centre) { s <- numeric(nrow(m)); for (i in seq_len(nrow(m))) s[i] <- gap(m[i, ], centre + 1L, i); s }
  m <- matrix(1:600, 200)
  list(f = f, calls = list(list(m, c(x = 1L, y = 2L, z = 3L)), list(m / 7, c(x = 1, y = 2, z = 3)), list(replace(m, 150, 2000000000L), 1:3), list(cbind(m, 1), 1:4)))
})

case("short/sums-are-in-long-double", function() {
  f <- function(m) { s <- numeric(nrow(m)); for (i in seq_len(nrow(m))) s[i] <- sum(m[i, ]); list(s, 1 / s) }
  top <- .Machine$double.xmax
  m <- rbind(matrix(sin(1:900) * 10^(1:900 %% 7), 300), c(1, 2^-53, 2^-53), -numeric(1), c(top, top, -top), c(top, 2^969, 0), c(Inf, -Inf, 1), c(NA, 1, 1))
  list(f = f, calls = list(list(m), list(m), list(m[, 1:2]), list(cbind(m, m))))
})

case("short/counts-that-were-small", function() {
  f <- function(x, d) { s <- 0; for (i in 1:200) { v <- rep(i, d); w <- numeric(d); for (j in 1:d) w[j] <- v[j] * x[j]; s <- s + max(c(w[1], i, 3L)) + sum(w[-length(w)]) }; list(s, v, w) }
  list(f = f, calls = list(list(1:9 / 2, 3), list(1:9 / 2, 3), list(1:9 / 2, 3.5), list(1:9 / 2, 8), list(1:9 / 2, 1), list(1:9 / 2, 0)))
})

case("whole/division-after-a-test-of-the-remainder", function() {
  f <- function(starts, p) { out <- starts; for (i in seq_along(starts)) { n <- starts[i]; for (k in 1:9) if (n %% p == 0) n <- n / p else if (n %% 2 == 1) n <- n / 2 + 0.5 else n <- n / 2; out[i] <- n }; list(out, 1 / out) }
  list(f = f, calls = list(list(1:300 + 0, 3), list(c(1:300, -numeric(1), -12, 2^60, 3^30), 3), list(1:300, -3), list(c(1:300, 0.5), 3)))
})

case("whole/rounded-quotients", function() {
  f <- function(x, lo, hi) { s <- 0; for (i in 1:300) { mid <- floor((lo + hi) / 2); third <- floor((lo - i) / 3); s <- s + x[mid + 200] * third + x[(i + 9) / 7]; lo <- lo + 1; hi <- hi - 2 }; s }
  x <- sin(1:600)
  list(f = f, calls = list(list(x, 1, 9), list(x, -20, 9), list(x, 1.5, 9), list(x, -2^50, 2^50)))
})

case("recurrence/elements-of-the-pass-before", function() {
  f <- function(x, lag) {
    a <- b <- x; m <- matrix(x, 4)
    for (i in 4:length(x)) { a[i] <- a[i - 1] / 2 + b[i - 1]; b[i] <- a[i] - b[i - 1] / 3 }
    for (i in 4:(length(x) - 3)) { x[i] <- x[i - 1] + 1; x[i + lag] <- x[i + lag] / 2 }
    for (i in 2:4) for (j in 2:ncol(m)) m[i, j] <- min(m[i, j - 1] + 1, m[i - 1, j])
    list(a, b, x, m)
  }
  list(f = f, calls = c(lapply(-2:2, function(lag) list(sin(1:400), lag)), list(list(replace(sin(1:400), 300, NA), 1))))
})

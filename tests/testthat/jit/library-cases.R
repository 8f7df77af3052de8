# Functions of whole vectors, where something changes after native code has taken over.

case("draws/bad-parameter-part-way-through-a-vector", function() {
  list(f = function(bad) {
    s <- c(1, 2, 3); total <- 0
    for (i in 1:3000) {
      if (i == 2990) s[2] <- bad
      total <- total + rnorm(3, 0, s) + rbinom(3, s, 0.5) + runif(3, 1, s) + rpois(3, s)
    }
    total
  }, calls = list(list(-1), list(NA), list(0.5), list(Inf), list(3e9)))
})

case("draws/other-generators-and-samplers", function() {
  list(f = function(kind, sampler) {
    old <- suppressWarnings(RNGkind(kind, "Box-Muller", sampler))
    on.exit(RNGkind(old[1], old[2], old[3]))
    set.seed(3)
    total <- 0; w <- 1:300
    for (i in 1:3000) {
      total <- total + sample(9, 3) + sample(70000, 1) + rnorm(3) + sample(w, 3, TRUE, w)
    }
    total
  }, calls = list(list("Mersenne-Twister", "Rounding"), list("L'Ecuyer-CMRG", "Rejection"),
                  list("Knuth-TAOCP", "Rejection")))
})

case("draws/arguments-draw-in-r-order", function() {
  list(f = function() {
    total <- 0
    for (i in 1:3000) {
      total <- total + cor(rnorm(4), runif(4)) + sample(runif(3), 1, prob = runif(3)) +
        findInterval(runif(1), sort(runif(3))) + seq(0, runif(1), length.out = 3 + rpois(1, 1))[2]
    }
    total
  }, calls = list(list()))
})

case("sample/population-shrinks-to-one-number", function() {
  list(f = function(pool) {
    taken <- numeric(3000)
    for (i in 1:3000) {
      if (i > 2990) pool <- tail(pool, 1)
      taken[i] <- sample(pool, 1) + length(sample(pool))
    }
    taken
  }, calls = list(list(c(5, 7, 9)), list(c(5L, 7L)), list(3:8), list(c(2, 0.5))))
})

case("sample/runs-out", function() {
  list(f = function(w) {
    for (i in 1:3000) {
      if (i == 2999) w[1:2] <- 0
      s <- sample(3, 2, prob = w)
    }
    s
  }, calls = list(list(c(1, 2, 3))))
})

case("reuse/results-that-are-kept-stay-apart", function() {
  list(f = function() {
    kept <- vector("list", 3000); previous <- NULL
    for (i in 1:3000) {
      m <- matrix(i, 1 + i %% 3, 2)
      v <- rev(c(a = i, b = 2))
      if (i %% 7 == 0) names(v)[1] <- "z"
      if (i %% 5 == 0) dim(m) <- rev(dim(m))
      if (i %% 4 == 0) kept[[i]] <- list(m, v, previous, t(m))
      previous <- cumsum(v)
    }
    kept
  }, calls = list(list()))
})

case("reuse/constants-are-not-written", function() {
  list(f = function() {
    total <- 0
    for (i in 1:3000) { v <- c(a = 1, b = 2); v[2] <- v[2] + i; total <- total + v[[2]] }
    total
  }, calls = list(list(), list()))
})

case("options/matprod-and-scipen-are-noticed", function() {
  list(f = function(m) {
    old <- options("matprod", "scipen"); on.exit(options(old))
    for (i in 1:3000) {
      if (i == 2990) options(matprod = "internal", scipen = -4)
      p <- m %*% m; s <- paste("n", i + 7000)
    }
    list(p, s)
  }, calls = list(list(matrix(sin(1:25), 5))))
})

case("methods/users-methods-are-noticed", function() {
  list(f = function(x) {
    total <- 0
    for (i in 1:3000) {
      if (i == 2990) { rev.numeric <- function(x) 1; head.default <- function(x, ...) 2 }
      total <- total + rev(x)[1] + head(x, 1)
    }
    total
  }, calls = list(list(c(10, 20))))
})

case("algebra/system-becomes-singular", function() {
  list(f = function(m) {
    total <- 0
    for (i in 1:3000) {
      if (i > 2950) m[2, 2] <- m[2, 2] / 3
      total <- total + solve(m)[2, 2] + solve(m, 1:2)[1] + det(m)
    }
    total
  }, calls = list(list(diag(2))))
})

case("bind/grows-from-null-with-labels", function() {
  list(f = function() {
    for (i in 1:3000) {
      if (i %% 4 == 1) rows <- NULL
      row <- c(step = i, half = i / 2)
      rows <- if (i %% 3 == 0) rbind(rows, row) else rbind(rows, c(i, 0))
    }
    rows
  }, calls = list(list()))
})

case("cumsum/overflows-late", function() {
  list(f = function(x) {
    for (i in 1:3000) { x[2] <- x[2] + 1L; s <- cumsum(x); d <- diff(c(-x[1], x[2])) }
    list(s, d)
  }, calls = list(list(c(.Machine$integer.max - 2998L, 0L))))
})

case("strings/encodings-change", function() {
  list(f = function(words) {
    out <- character(length(words))
    for (i in seq_along(words)) {
      w <- words[i]
      out[i] <- paste0(substr(w, 2, 4), nchar(w), w %in% c("caf\u00e9", "x"), match(w, words))
    }
    list(out, Encoding(out))
  }, calls = list(list(c(rep(c("plain", "caf\u00e9"), 1500), iconv("caf\u00e9", "UTF-8", "latin1"), NA))))
})

case("complex/overflows", function() {
  list(f = function(k) {
    z <- 0i
    for (i in 1:3000) { if (i == 2980) k <- 1 + 1i; z <- z^2 + k }
    c(z, Mod(z))
  }, calls = list(list(-0.1 + 0.2i)))
})

case("raw/checksum-leaves-the-range", function() {
  list(f = function(bytes) {
    check <- as.raw(0)
    for (i in seq_along(bytes)) check <- xor(check, as.raw(as.integer(bytes[i]) + (i > 2990)))
    check
  }, calls = list(list(as.raw(c(rep(1:100, 30), 255)))))
})

case("specials/rep-is-also-a-variable", function() {
  list(f = function(bad) {
    total <- 0
    for (rep in 1:3000) {
      total <- total + sum(rep(rep, if (rep == 2990) bad else 2)) + rep(stats::runif(1), 2)[2]
    }
    total
  }, calls = list(list(3), list(-1)))
})

case("apply/function-warns-or-changes-its-result", function() {
  list(f = function(m, odd) {
    calls <- 0
    for (i in 1:3000) {
      s <- apply(m, 1, function(row) {
        calls <<- calls + 1
        if (calls == 8999) switch(odd, sqrt(-1), row, NULL, "a") else sum(row) + runif(1)
      })
      if (i == 2999) m[2, 1] <- NA
      top <- apply(m, 2, max, na.rm = TRUE)
    }
    list(s, top, calls)
  }, calls = lapply(list(1L, 2L, 3L, 4L),
                    function(odd) list(matrix(1:6 / 2, 3, dimnames = list(letters[1:3], NULL)), odd)))
})

case("colon/end-is-not-whole", function() {
  list(f = function(ends) {
    total <- 0
    for (end in ends) for (k in 2:end) total <- total + k
    total
  }, calls = list(list(c(sqrt(1:3000), 5 - 1e-9, 5 - 1e-6, -1e-9, 2 + 1e-9, NA))))
})

case("declining/arguments-draw-once", function() {
  list(f = function() {
    total <- 0
    for (i in 1:3000) {
      total <- total + runif(1) + nchar(cbind("a", runif(1))[2]) +
        outer(runif(2), 1:2, function(a, b) a + b)[1] + rank(c(1, 1, 1), ties.method = "random")[1]
    }
    total
  }, calls = list(list()))
})

case("refusals/what-only-looks-like-a-number", function() {
  list(f = function(size, y) { for (j in 1:600) r <- list(rbinom(2, size, 0.5), c(1, 2) %*% y); r },
       calls = list(list(1:2, c(1, 2)), list(factor(c("b", "a")), c(1, 2)), list(1:2, 2)))
})

case("refusals/a-logical-size", function() {
  list(f = function(n) for (j in 1:600) if (j > n) sample(letters, TRUE, replace = TRUE), calls = list(list(600), list(0)))
})

case("zeros/of-both-signs-in-the-argument-of-a-special", function() {
  list(f = function() { for (j in 1:600) for (k in 1:9) r <- k; for (j in 1:600) r <- 1 / rep(c(-0, 0), 2); r }, calls = list(list()))
})

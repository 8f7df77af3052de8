# Fused vectors and slices, where something unusual happens after the loop has been compiled.

case("fusion/operand-changes-before-it-is-used", function() {
  inner <- function(x) (x > 2) + sum(x[1:2] * {
    x[1] <- 9
    2
  }) + x
  list(f = function(x) {
    s <- 0
    for (i in 1:300) s <- s + sum(inner(x + i %% 3)) + sum((x * 2) * {
      x[2] <- i
      1
    })
    s
  }, calls = list(list(c(1, 2, 3))))
})

case("fusion/operand-is-let-go-before-it-is-used", function() {
  twice <- function(v) {
    w <- v + 1
    w * 2
  }
  list(f = function(x) {
    s <- 0
    for (i in 1:300) s <- s + twice(x) + twice(x * i) + (x - 1) * sum(x <- x + 1)
    s
  }, calls = list(list(c(1, 2, 3))))
})

case("fusion/unused-values-still-warn", function() {
  list(f = function(x) {
    n <- 0
    for (i in 1:300) {
      sqrt(x - i)
      n <- n + length(log(x - i)) + any(sqrt(x - i) > 0) + (x - i)[1]
    }
    n
  }, calls = list(list(c(400, 298))))
})

case("fusion/warnings-keep-their-order-among-draws", function() {
  list(f = function(x) {
    s <- 0
    for (i in 1:300) s <- s + sum(sqrt(x - i) * runif(1) + as.integer(x * i^3), na.rm = TRUE)
    s
  }, calls = list(list(c(85, 297) + 0.5), list(c(1e4, 400))))
})

case("fusion/lengths-stop-matching", function() {
  list(f = function(x, sizes) {
    s <- 0
    for (n in sizes) s <- s + sum(x * x[1:n])
    s
  }, calls = list(list(1:12 / 7, c(rep(12, 300), rep(c(1, 4, 6), 20), 5, 24, 12))))
})

case("fusion/reused-results-lose-their-attributes", function() {
  list(f = function(m) {
    kept <- list()
    for (i in 1:300) {
      r <- m[1:(2 + i %% 2), ] * i
      if (i %% 50 == 0) attr(r, "note") <- i
      if (i %% 70 == 0) colnames(r)[1] <- "z"
      if (i %% 7 < 2) kept[[length(kept) + 1]] <- r + 0
    }
    kept
  }, calls = list(list(matrix(1:9, 3, dimnames = list(NULL, c("a", "b", "c"))))))
})

case("fusion/in-recursion", function() {
  halve <- function(x) {
    n <- length(x)
    if (n < 2) sum(x) else sum(x * 2) + halve(x[1:(n %/% 2)] + 1) - halve(x[-(1:(n %/% 2))])
  }
  list(f = function(x) {
    s <- 0
    for (i in 1:100) s <- s + halve(x / i)
    s
  }, calls = list(list(sin(1:37))))
})

case("summaries/long-double", function() {
  list(f = function(x) {
    out <- matrix(0, 100, 4)
    for (i in 1:100) {
      out[i, 1] <- sum(x * i)
      out[i, 2] <- mean(x / i)
      out[i, 3] <- prod(x + i)
      out[i, 4] <- 1 / sum(-x[0] * i)
    }
    out
  }, calls = list(
    list(c(1e16, rep(1, 1500), -1e16)), list(sin(1:1025)), list(c(1e306, 1e306, -1e306)),
    list(c(1e300, 1e300, 0)), list(c(1e308, 1e308, 1e308)), list(c(1, NA)), list(c(1, NaN))
  ))
})

case("summaries/integer-sum-leaves-the-range", function() {
  list(f = function(x) {
    out <- list()
    for (i in 1:300) out[[i]] <- sum(x + i)
    out
  }, calls = list(list(rep(1073741530L, 2))))
})

case("summaries/ties-zeros-and-nothing", function() {
  list(f = function(x) {
    out <- list()
    for (i in 1:300) {
      y <- x[seq_len(min(length(x), 300 - i))]
      out[[i]] <- list(1 / min(y), 1 / max(y), which.max(y), which.min(y), 1 / pmin(y, 0))
    }
    out
  }, calls = list(
    list(c(0, -numeric(1), 0)), list(c(-numeric(1), 0)), list(c(-Inf, -Inf)),
    list(c(NaN, -Inf, 1)), list(c(NA, NaN, 2)), list(c(NaN, NA, 2))
  ))
})

case("ifelse/only-picked-branches-count", function() {
  list(f = function(x) {
    out <- list()
    for (i in 1:300) {
      out[[i]] <- list(ifelse(x > i, x / 2, 0L), ifelse(x > 0, i, log(x - i)),
                       ifelse(x > i - 297, 1, stop("too late")))
    }
    out
  }, calls = list(list(c(100, 200)), list(c(2, 200)), list(c(NA, NA) + 0)))
})

case("slices/source-overlaps-target", function() {
  list(f = function(x, p) {
    n <- length(x)
    for (i in 1:300) {
      x[2:n] <- x[1:(n - 1)] + i
      x[n:1] <- x
      p[p] <- p[c(2, 3, 1, 5, 4)]
      p[p] <- p
    }
    list(x, p)
  }, calls = list(list(c(1, 2, 3, 4), c(2L, 4L, 5L, 1L, 3L))))
})

case("slices/a-bad-subscript-writes-nothing", function() {
  m <- matrix(0, 300, 2)
  list(f = function(offsets) for (i in 1:300) m[i + offsets, ] <<- i,
       calls = list(list(c(0, 2)), list(0:1), list(c(-1, 0))))
})

case("slices/window-runs-off-either-end", function() {
  list(f = function(x, by) {
    out <- list()
    for (i in seq_along(x)) {
      out[[i]] <- x[1:3 + i * by]
      x[i:(i + 1)] <- i
    }
    list(out, x)
  }, calls = list(list(sin(1:300), 1), list(sin(1:300), 0.5), list(sin(1:300), -0.01)))
})

case("slices/extents-shrink-to-one", function() {
  list(f = function(m) {
    out <- list()
    for (k in 1:60) out[[k]] <- list(m[k:60, 1:2], m[2, k:60], m[k:60, k:60, drop = FALSE][1, ])
    out
  }, calls = list(list(diag(60)), list(matrix(1:3600, 60, dimnames = list(1:60, 61:120)))))
})

case("loops/inner-loop-opens-the-outer-one", function() {
  list(f = function(x) {
    for (k in 1:50) repeat {
      x <- x / 2 + k
      if (max(abs(x - 2 * k)) < 1e-9) break
    }
    for (k in 1:50) while (any(x > 100 - k)) x <- x - 0.01
    x
  }, calls = list(list(c(1, 2))))
})

case("summaries/sums-close-to-a-tie", function() {
  list(f = function(x, y) {
    out <- numeric(3000)
    for (i in seq_along(out)) out[i] <- sum(x[i + 0:(i %% 600)] * y[i])
    out
  }, calls = list(
    list(abs(sin(1:3600)), cos(1:3000)), list(sin(1:3600) * 10^(1:3600 %% 7), 1 / 1:3000),
    list(rep(c(1, 2^-53, 2^-64, 2^-65, 0, 3 * 2^-66), 600), rep(1, 3000)),
    list(c(1e-320, 1e-201, 1e199)[1 + (0:3599) %/% 1200], 1:3000)
  ))
})

case("summaries/means-close-to-a-tie", function() {
  list(f = function(x) {
    out <- numeric(3000)
    for (i in seq_along(out)) out[i] <- mean(x[i + 0:(i %% 150)])
    out
  }, calls = list(
    list(abs(sin(1:3150))), list(sin(1:3150)), list(1 + 2^-52 * (1:3150 %% 3)), list(1:3150 / 10)
  ))
})

case("ifelse/branches-that-draw", function() {
  list(f = function(x, p) {
    for (i in 1:300) x <- ifelse(runif(3) < p, x + rnorm(3), x - rexp(1))
    x
  }, calls = list(list(c(1, 2, 3), 0.5), list(1:3, 0.05), list(c(1, 2, 3), c(NA, NA, 0.5))))
})

case("slices/writing-past-the-end", function() {
  list(f = function(x, gap) {
    for (i in 1:300) {
      if (i == 200) kept <- x
      x[length(x) + gap + 1:2] <- c(i, -i)
    }
    list(x, kept)
  }, calls = list(list(numeric(), 0), list(c(a = 1L, b = 2L), 1), list(c(TRUE, NA), -1)))
})

case("slices/lists-and-columns", function() {
  d <- data.frame(g = c("a", "b", "a", NA), x = c(1.5, 2, 3, 4), f = factor(1:4))
  list(f = function(items, d, j) {
    out <- list()
    for (i in 1:300) {
      front <- items[1:2]
      front[[1]][1] <- i
      out[[i]] <- list(front, items[-1], items[i %/% 70], d[d$x > i %% 4, j], d[, j], d[-1, j],
                       d[d$g == "a", j])
    }
    list(out, items)
  }, calls = list(
    list(list(1:2, "b", NULL), d, "x"), list(list(a = c(1, 2), b = sum), d, 1), list(list(1, 2), d, 3)
  ))
})

case("loops/inner-sum-reads-the-cell-that-it-writes", function() {
  list(f = function(m, to, from, n) { for (i in seq_len(nrow(m))) for (k in seq_len(n)) m[i, to] <- m[i, to] + m[i, from] * 0.5; m },
       calls = list(list(matrix(1:120 / 7, 60), 1L, 2L, 9L), list(matrix(1:120 / 7, 60), 2L, 2L, 9L)))
})

case("loops/counts-and-extremes-in-any-lane", function() {
  x <- sin(1:300)
  list(f = function(x, from) {
    above <- from; top <- from; low <- from; total <- 0
    for (v in x) if (v > 0.5) above <- above + 1 else if (v < -0.5) above <- above - 2
    for (i in seq_along(x)) { if (x[i] > top) top <- x[i]; low <- min(low, x[i]) }
    for (i in seq_along(x)) total <- total + (x[i] > 0)
    1 / c(above, top, low, total, max(-abs(x * 0)), sum(x > 0))
  }, calls = list(list(x, 0), list(x, 0.1), list(x * 0, -abs(x[1] * 0)), list(-abs(x) * 0, 0), list(x, 2^53), list(c(x, NA, x), 0), list(x, NaN)))
})

case("loops/each-side-of-a-foreseen-branch", function() {
  list(f = function(x, lag, rounds) {
    out <- numeric(length(x))
    for (round in seq_len(rounds)) for (i in seq_along(x)) if (i > lag) out[i] <- out[i] + x[i - lag] else out[i] <- x[i] * round
    out
  }, calls = list(list(1:90 / 3, 20L, 9L), list(1:90 / 3, 0L, 9L), list(1:90 / 3, 200L, 9L), list(1:90 / 3, -3L, 9L), list(1:90 / 3, NA_integer_, 9L)))
})

case("loops/short-constant-loops", function() {
  list(f = function(m) {
    s <- 0
    for (i in seq_len(nrow(m))) for (a in -1:1) for (b in c(2, 0.5)) { if (a == 0 && b == 2) next; if (is.na(m[i, a + 2])) break; s <- s + m[i, a + 2] * b }
    list(s, a, b)
  }, calls = list(list(matrix(1:300, 100)), list(matrix(c(1:299, NA), 100)), list(matrix(1:200, 100))))
})

case("matrices/one-cell-meets-a-named-number", function() {
  list(f = function(v, m) {
    for (i in 1:300) {
      k <- v[i %% 2L + 1L]
      cell <- m[1L, , drop = FALSE] %*% m[, 2L, drop = FALSE]
      last <- list(k - cell, cell * k, k > cell, k & cell, k %% cell, cell^k, k * 1i + cell)
    }
    last
  }, calls = list(
    list(c(a = 2, b = 3), diag(2) + 1),
    list(c(a = 2L, b = 3L), matrix(1:4, 2, dimnames = list(c("r", "s"), c("t", "u"))))
  ))
})

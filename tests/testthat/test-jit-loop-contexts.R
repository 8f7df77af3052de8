test_that("an inner loop that leaves by `break()` or from `switch()` is machine code", {
  steps <- function(n) {
    total <- 0
    for (i in seq_len(n)) {
      k <- i
      repeat {
        if (k <= 1) break()
        k <- k %/% 2
        total <- total + 1
      }
      for (j in 1:9) {
        switch(j %% 4 + 1, next, total <- total + sqrt(n - i - j + 7), if (j > 5) break, next())
        total <- total + j
      }
    }
    c(total, j)
  }
  expect_like_r(steps, list(300L))
  report <- expect_like_r(steps, list(300L), prepare = jit_strictly)
  expect_true(all(report$native[startsWith(report$code, "for (i")]))
  expect_no_match(c("", report$reason), "inner loop")
})

test_that("an argument or a callee can leave such a loop too", {
  jumps <- alist(
    identity(break), tryCatch(next, finally = total <- total + 1), eval(quote(break)),
    c(1, break), total[next], switch("a", a = suppressWarnings(break)), skip(),
    do.call("next", list()), if (i == 7L) away
  )
  skip <- function() eval(quote(next), parent.frame())
  for (jump in jumps) {
    f <- eval(bquote(function(n, away = next) {
      total <- 0
      for (i in seq_len(n)) {
        for (j in 1:5) {
          if (j == 4) break()
          if ((i + j) %% 7 == 0) .(jump)
          total <- total + j
        }
        j <- 0L
        while ((j <- j + 1L) < 6L) {
          if (j == 5L) break()
          if ((i + j) %% 9 == 0) .(jump)
          total <- total + j
        }
      }
      total
    }))
    expect_like_r(f, list(200L), native = FALSE)
    for (period in c(0L, 7L)) {
      seen <- observe(jit_trial(f, 1L, period), list(200L))
      expect_identical(seen, observe(byte_compile(f), list(200L)))
    }
  }
})

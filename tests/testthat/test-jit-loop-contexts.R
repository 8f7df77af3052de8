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

test_that("a loop keeps its context where an argument or eval() leaves it", {
  jumps <- alist(
    identity(break), tryCatch(next, finally = total <- total + 1), eval(quote(break)),
    c(1, break), total[next], switch("a", a = suppressWarnings(break))
  )
  for (jump in jumps) {
    f <- eval(bquote(function(n) {
      total <- 0
      for (i in seq_len(n)) {
        for (j in 1:5) {
          if (j == 4) break()
          if ((i + j) %% 7 == 0) .(jump)
          total <- total + j
        }
      }
      total
    }))
    expect_like_r(f, list(200L), native = FALSE)
    expect_identical(jit_trial(f)(200L), byte_compile(f)(200L))
  }
})

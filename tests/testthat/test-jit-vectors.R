# Operations on vectors meet operands of every type, length and shape. R is the oracle.
operations <- expression(
  x + y, x * y - x, x / y, x^y, x %% y, x %/% y, -x, !x, x > y, x == y & x > 1, xor(x > 1, y > 2),
  sqrt(x) + y, log(x - y), abs(x - y), round(x / 3, y), is.na(x + y), as.integer(x * y),
  dnorm(x, y), dpois(2, x + y), pmin(x, y), pmax(2, x, y), pmax(x, y, na.rm = TRUE),
  ifelse(x > 2, x, y), ifelse(x, y, NA), ifelse(x > y, "a", "b"), ifelse(x > 2, 1L, y / 2),
  sum(x, y, 1L), sum(x, y, na.rm = TRUE),
  sum(x), sum(x * y), sum(x > y), sum(x / y, na.rm = TRUE), sum(x + y, na.rm = TRUE), prod(x),
  prod(x + y, na.rm = TRUE), mean(x), mean(x > y), mean(x / y), mean(x - y, na.rm = TRUE),
  min(x), max(x * y), max(x, y, 2L), min(x - y, na.rm = TRUE), range(x), range(x, na.rm = TRUE),
  any(x > y), all(x > 1, y > 1), any(x > 3, na.rm = TRUE), anyNA(x + y), which(x > y),
  which.min(x), which.max(x - y),
  x[y], x[-y], x[y > 2], x[x > 2] * 2, x[y + 1], x[2:3], x[3:1 + y], x[-1], x[0:2], (x + 1)[y],
  x[c("b", "a")], x[y, ], x[, y], x[2, ], x[, 2] * y, x[y, y], x[-1, -y], x[1:2, 2:3] + y,
  x[y > 2, 1], x[2, , drop = FALSE], x[, c("q", "p")], x["a", ], x[, , 2], x[2, y, ],
  sum(x[1:2, -1] * y), which.max(x[, 2:3] - 1), x[2:1, ] * x[1:2, ],
  x[y] <- 0L, x[y] <- y, x[-y] <- 0.5, x[x > 2] <- y, x[] <- y, x[2:3] <- y, x[y] <- x,
  x[3:1] <- x[1:3], x[is.na(x)] <- 0, x[c("b", "a")] <- y, x[y, ] <- NA, x[, 2] <- y,
  x[2, ] <- x[1, ] + y, x[y, y] <- 7L, x[-1, 2:3] <- y, x[, , 2] <- y, x["a", ] <- y
)

operands <- local({
  cells <- c(3, 1, 4, 1.5, 5, 9, 2, 6, 5)
  list(
    2, 3L, -1, 0, TRUE, NA, c(k = 2), 1:3, 3:1, 1:9, c(2L, 3L, 1L), c(1L, NA, 3L), c(2, 1),
    c(0.1, 2.5, 1 / 3), c(3, NA, 1), c(-1, Inf, 2), c(2, 0, 12), c(TRUE, FALSE, TRUE),
    c(FALSE, NA, TRUE), c(50000L, 2L, 1L), numeric(), integer(), cells,
    c(a = 1, b = 3, c = 2), c(c = 3L, b = 1L, a = 2L), c("b", "a", NA), structure(1:3, u = "m"),
    matrix(cells, 3), matrix(c(1:8, NA), 3), matrix(cells > 2, 3), matrix(2), cbind(1:3, 3:1),
    matrix(cells, 3, dimnames = list(NULL, c("p", "q", "r"))),
    matrix(9:1, 3, dimnames = list(from = c("a", "b", "c"), to = c("p", "q", "r"))),
    array(cells, c(u = 3, v = 3)), array(1:27, c(3, 3, 3)),
    array(cells, c(3, 3, 3), list(NULL, NULL, c("a", "b", "c")))
  )
})

# The loop is long enough for each guard that keeps failing to be given up.
repeating <- function(operation) {
  is_assignment <- identical(operation[[1L]], quote(`<-`))
  eval(bquote(function(first, y) {
    results <- vector("list", 30L)
    for (pass in seq_along(results)) {
      x <- first
      value <- .(operation)
      results[[pass]] <- .(if (is_assignment) quote(x) else quote(value))
    }
    list(results, first, y)
  }), globalenv())
}

# Whether NA meeting NaN gives NA or NaN depends on how R was built.
merge_missing <- function(x) {
  rapply(x, function(v) if (is.double(v)) replace(v, is.na(v), NA) else v, how = "replace")
}

test_that("operations on vectors give what R gives", {
  set.seed(6L)
  count <- 3L * as.integer(Sys.getenv("RBC_TEST_SCALE", "1"))
  seeds <- sample.int(1e6L, length(operations))
  native <- vapply(seq_along(operations), function(i) {
    f <- repeating(operations[[i]])
    plain <- byte_compile(f)
    set.seed(seeds[[i]])
    pairs <- replicate(40L * count, sample(operands, 2L, replace = TRUE), simplify = FALSE)
    works <- function(pair) {
      values <- list(x = pair[[1L]], y = pair[[2L]])
      !inherits(try(suppressWarnings(eval(operations[[i]], values)), silent = TRUE), "try-error")
    }
    any(vapply(utils::head(Filter(works, pairs), count), function(pair) {
      fast <- jit(f)
      label <- deparse1(list(operations[[i]], pair))
      seen <- lapply(list(fast, plain), observe, pair)
      if (anyNA(unlist(pair))) seen <- merge_missing(seen)
      expect_identical(seen[[1L]], seen[[2L]], label = label)
      ran_natively(fast)
    }, NA))
  }, NA)
  expect_gt(mean(native), 0.9)
})

test_that("the kernels of numerical code run without R", {
  m <- matrix(runif(400), 20L)
  expect_wholly_native(function(m, w) {
    out <- numeric(15L)
    for (i in seq_along(out)) out[i] <- sum(m[i:(i + 3), 2] * w) / max(m[i, ]) + mean(m[-i, i])
    out
  }, list(m, runif(4)))
  expect_wholly_native(function(m) {
    i <- 2:19
    for (step in 1:50) {
      m[1, ] <- 0
      m[i, i] <- (m[i + 1, i] + m[i - 1, i] + m[i, i + 1] + m[i, i - 1]) / 4
      m[m < 0.1] <- 0.1
    }
    m
  }, list(m))
})

test_that("a long vector is reused only once nothing refers to it", {
  expect_wholly_native(function(x) {
    kept <- vector("list", 4L)
    for (i in 1:12) {
      before <- x
      x <- cumsum(x * 0.5) / length(x) + i
      if (i %% 3 == 0) kept[[i / 3]] <- x
    }
    list(before, kept)
  }, list(seq_len(1e5) / 7))
})

# Whole data frames: growing, converting, merging and summarising.

# Numbers and groups that are mostly complete.
draw_records <- function(n = some(c(1L, 4L, 9L), 1L)) {
  key <- function() {
    rarely(draw_column(n), either(
      some(c("b", "a", "B", "c"), n), some(c(3L, 1L, 12L), n), some(c(2.5, -1), n),
      factor(some(c("u", "w"), n), c("w", "v", "u")), .Date(some(c(18000, 17000), n))
    ))
  }
  x <- draw_frame(n, rep("double", 3L))
  attrs <- attributes(x)
  attrs$row.names <- .row_names_info(x, 0L)
  x <- list(key(), key(), rarely(draw_numbers(n), either(stats::runif(n), some(1:9, n))))
  attributes(x) <- attrs
  x
}

test_that("assignments that add rows or columns, or change types, are R's", {
  set.seed(1L)
  draw <- function() {
    kinds <- some(column_kinds, some(1:3, 1L))
    x <- draw_frame(kinds = kinds)
    n <- .row_names_info(x, 2L)
    list(
      x = x, i = either(1L, n + 1L, n + 1L, "new", draw_subscript(n)),
      j = either("a", "z", c("z", "a", "y"), c("b", "a"), character(), draw_subscript(length(x))),
      value = either(
        draw_column(1L), draw_column(n), NA, NULL, draw_frame(1L, kinds),
        lapply(some(column_kinds, some(1:3, 1L)), draw_column, n = either(1L, n))
      )
    )
  }
  uses <- alist(
    x[i, j] <- value, x[i, ] <- value, x[j] <- value, x[, j] <- value, x[[i, j]] <- value,
    x[i, 1L] <- value, x$a <- NULL
  )
  for (use in uses) {
    f <- eval(bquote(function(x, i, j, value) list(.(use), x)))
    expect_shortcut(f, draw, 100L, share = 0.01)
  }
})

test_that("lists, vectors and columns in another order are bound as in R", {
  set.seed(2L)
  draw <- function() {
    kinds <- some(c(column_kinds, "string", "double"), 2L)
    n <- some(1:2, 1L)
    other <- either(kinds, some(column_kinds, 2L))
    row <- lapply(other, draw_column, n = n)
    names(row) <- either(NULL, c("a", "b"), c("b", "a"))
    list(
      draw_frame(some(0:3, 1L), kinds),
      either(row, draw_column(2L), draw_frame(n, other), rev(draw_frame(n, other)))
    )
  }
  expect_shortcut(function(a, b) rbind(a, b), draw, 200L)
  expect_shortcut(function(a, b) rbind(a, k = b, a), draw)
  spans <- function() {
    lapply(1:2, function(k) data.frame(a = .difftime(either(1.5, 2L), rarely("secs", "mins"))))
  }
  expect_shortcut(function(a, b) rbind(a, b), spans, 20L)
})

test_that("no other holder sees a data frame grow", {
  f <- function(x, row) {
    seen <- list()
    by_row <- x
    for (i in 1:40) {
      row$b <- factor(if (i == 25L) "new" else "u")
      row$a <- if (i < 30L) i else i / 2
      x <- rbind(x, row)
      by_row[nrow(by_row) + 1L, ] <- list(row$a, "u", row$c, "z")
      if (i %% 7L == 0L) seen[[length(seen) + 1L]] <- list(x, by_row)
      if (i %% 5L == 0L) seen[[length(seen) + 1L]] <- list(x$a, by_row$d)
      x$a[i] <- 0L
    }
    list(x, by_row, seen, serialize(list(x$a, by_row$c), NULL))
  }
  row <- data.frame(a = 1L, b = factor("u"), c = .Date(3), d = "w")
  x <- data.frame(a = 130:1 + 0L, b = row$b, c = row$c, d = "y")
  expect_shortcut(f, function() list(x, row), 1L, share = 1)
  fast <- jit(f)
  expected <- f(x, row)
  gctorture2(50L)
  seen <- tryCatch(fast(x, row), finally = gctorture2(0L))
  expect_identical(seen, expected)
})

test_that("adding a row seldom copies a column", {
  skip_if_not(capabilities("profmem"))
  f <- function(x) {
    y <- x
    addresses <- character()
    for (i in 1:100) {
      x <- rbind(x, data.frame(a = i / 2))
      y[nrow(y) + 1L, ] <- i / 2
      addresses <- c(addresses, tracemem(x$a), tracemem(y$a))
      untracemem(x$a)
      untracemem(y$a)
    }
    sum(addresses[-(1:2)] != utils::head(addresses, -2L))
  }
  expect_lt(jit(f)(data.frame(a = numeric(500L))), 8L)
})

test_that("data frames are made of lists, matrices and expressions as in R", {
  set.seed(3L)
  draw <- function() {
    m <- matrix(either(1:6, 6:1 / 2, draw_strings(6L)), either(1L, 2L, 6L))
    labels <- function(n) either(NULL, letters[seq_len(n)], draw_strings(n))
    dimnames(m) <- rarely(NULL, list(labels(nrow(m)), labels(ncol(m))))
    parts <- list(draw_column(nrow(m)), draw_column(1L))
    names(parts) <- rarely(some(c("", "a", "a b", "row.names", NA), 2L), c("a", "b"), 0.3)
    list(m = m, parts = parts, flag = either(TRUE, FALSE))
  }
  uses <- alist(
    data.frame(m), data.frame(k = 1, m, check.names = flag), as.data.frame(m), data.frame(parts),
    as.data.frame(parts), as.data.frame(parts, stringsAsFactors = flag, optional = TRUE),
    data.frame(parts[[1L]], `2 b` = 1, check.names = flag), data.frame(parts[[1L]], -m[1L], I(1)),
    rowSums(m), colMeans(m, na.rm = flag)
  )
  for (use in uses) {
    expect_shortcut(eval(bquote(function(m, parts, flag) .(use))), draw, 40L, share = 0.1)
  }
})

test_that("matrices, ends and repeats of data frames are R's", {
  set.seed(4L)
  draw <- function() {
    kinds <- either(c("double", "integer"), "logical", "string", some(column_kinds, 2L))
    list(x = draw_frame(kinds = kinds), n = rarely(either(NA, 1.5, 1:2), some(-6:6, 1L)))
  }
  uses <- alist(
    as.matrix(x), is.na(x), rowMeans(x), colSums(x, na.rm = TRUE), rownames(x), duplicated(x),
    unique(x), utils::head(x, n), utils::tail(x, n), utils::tail(x), unlist(x)
  )
  for (use in uses) {
    expect_shortcut(eval(bquote(function(x, n) list(dim(x), .(use)))), draw, 40L)
  }
})

test_that("merges are R's", {
  set.seed(5L)
  draw <- function() {
    x <- draw_records()
    y <- rarely(draw_records(), suppressWarnings(x[some(seq_len(nrow(x)), 3L), ]))
    names(y) <- either(c("a", "y", "z"), c("a", "b", "z"), c("a", "c", "z"), c("z", "a.x", "a"))
    list(x = x, y = y, by = either("a", "a", c("b", "a")), flag = either(TRUE, FALSE))
  }
  expect_shortcut(function(x, y, by, flag) merge(x, y), draw)
  expect_shortcut(function(x, y, by, flag) merge(x, y, by = by, all.x = flag), draw, 100L)
  expect_shortcut(function(x, y, by, flag) merge(x, y, by.x = "b", by.y = "a"), draw, 30L, 0)
})

test_that("statistics by group are R's", {
  set.seed(6L)
  draw <- function() list(x = draw_records(), fun = either(sum, mean, min, max, length))
  uses <- alist(
    tapply(x$c, x$a, fun), tapply(x$c, list(u = x$a, x$b), fun, na.rm = TRUE), split(x, x$a),
    aggregate(c ~ a, x, fun), aggregate(c ~ b + a, data = x, FUN = fun),
    aggregate(x$c, list(x$a), fun), aggregate(x[3L], by = list(k = x$a, m = x$b), FUN = fun),
    split(x$b, x$a), as.factor(x$a), mean(x$c, na.rm = TRUE), ave(x$c, x$a),
    ave(x$c, x$a, x$b, FUN = fun), split(x$c, x$a, drop = TRUE), unique(x$a),
    droplevels(factor(x$a)[-1L]), do.call(rbind, by(x, x$a, utils::head, 1L))
  )
  for (use in uses) {
    expect_shortcut(eval(bquote(function(x, fun) .(use))), draw, 40L, share = 0.1)
  }
})

test_that("rows and columns of data frames are R's", {
  set.seed(1)
  expect_shortcut(function(x, i, j) x[i, ], draw_selection, 150L)
  expect_shortcut(function(x, i, j) x[i, j], draw_selection, 150L)
  expect_shortcut(function(x, i, j) x[, j], draw_selection)
  expect_shortcut(function(x, i, j) x[j], draw_selection)
  expect_shortcut(function(x, i, j) x[i, , drop = FALSE], draw_selection)
  expect_shortcut(function(x, i, j) x[i, j, drop = FALSE], draw_selection)
  expect_shortcut(function(x, i, j) x[i, j, TRUE], draw_selection, share = 0.1)
  expect_shortcut(function(x, i, j) x[, j, drop = FALSE], draw_selection)
  expect_shortcut(function(x, i, j) x[[j]], draw_selection, share = 0.1)
  expect_shortcut(function(x, i, j) x[[i, j]], draw_selection, 100L, share = 0.01)
  expect_shortcut(function(x, i, j) list(dim(x), nrow(x), ncol(x), nrow(i)), draw_selection, 20L)
})

test_that("long masks and samples with repeats give R's row names", {
  set.seed(2)
  draw <- function() list(x = draw_frame(70L), i = either(some(1:70, 90L), runif(70L) < runif(1L)))
  expect_shortcut(function(x, i) x[i, , drop = FALSE], draw, 10L)
})

test_that("assignments to cells and rows are R's", {
  set.seed(3)
  draw <- function() {
    kinds <- some(column_kinds, some(1:3, 1L))
    x <- draw_frame(kinds = kinds)
    n <- nrow(x)
    j <- some(seq_along(x), 1L)
    i <- either(some(seq_len(n + 1L), 1L), draw_subscript(n, attr(x, "row.names")))
    list(
      x = x, i = i, j = rarely(draw_subscript(length(x)), either(j, names(x)[j])),
      cell = rarely(draw_column(some(0:3, 1L)), draw_column(1L, kinds[j]), 0.3),
      row = either(draw_frame(either(1L, n), kinds), lapply(kinds, draw_column, n = 1L), NA)
    )
  }
  expect_shortcut(function(x, i, j, cell, row) `[<-`(x, i, j, value = cell), draw, share = 0)
  set_cell <- function(x, i, j, cell, row) {
    x[i, j] <- cell
    x[i, j] <- cell
    x
  }
  set_row <- function(x, i, j, cell, row) {
    x[i, ] <- row
    x
  }
  set_column <- function(x, i, j, cell, row) {
    x[, j] <- cell
    x
  }
  expect_shortcut(set_cell, draw, 200L)
  expect_shortcut(set_row, draw, 200L, share = 0.1)
  expect_shortcut(set_column, draw)
  numbers <- function() list(x = draw_frame(3L, c("double", "integer")), row = draw_column(2L))
  expect_shortcut(function(x, row) (x[2, ] <- row)[[1L]] + x[[1L]], numbers, share = 0.05)
})

test_that("assignments to columns are R's", {
  set.seed(4)
  draw <- function() {
    x <- draw_frame()
    value <- rarely(NULL, draw_column(either(nrow(x), nrow(x), 1L, 2L)))
    list(x = x, j = either("a", "z", draw_subscript(length(x))), value = value)
  }
  by_field <- function(x, j, value) {
    x$b <- value
    x$z <- value
    x$b <- value
    x
  }
  by_subscript <- function(x, j, value) {
    x[[j]] <- value
    x
  }
  expect_shortcut(by_field, draw, 120L)
  expect_shortcut(by_subscript, draw, 120L)
})

test_that("no other holder of a data frame or a column sees an assignment", {
  f <- function(x) {
    seen <- list()
    keep <- function(value) length(seen[[length(seen) + 1L]] <<- value)
    bump <- function(i) x[i, "a"] <<- -i
    box <- list(inner = x)
    for (i in 1:3) {
      x[i, "a"] <- i / 2
      keep(x)
      x[i, "b"] <- 0L
      x$a[i] <- 7
      keep(x$a)
      x$a[i] <- 8
      bump(i)
      keep(x$a)
      bump(1)
      x[keep(x), "a"] <- 9
      x[3:1, "a"] <- x$a
      x$b <- x$a
      x[1, "b"] <- 5
      x$b <- 1:3
      box$inner[i, "a"] <- i
      keep(box)
    }
    x[1, "a"] <- 1
    lockBinding("x", environment())
    list(try(x[1, "a"] <- 2, silent = TRUE)[0L], x, seen)
  }
  expect_shortcut(f, function() list(data.frame(a = c(1, 2, 3), b = 4:6)), 2L, share = 1)
})

test_that("a loop of assignments to cells does not copy the column", {
  skip_if_not(capabilities("profmem"))
  f <- function(x) {
    x[1, "a"] <- 0
    x[1, "a"] <- 0
    address <- tracemem(x$a)
    untracemem(x$a)
    x[2, "a"] <- 1
    x$a[3] <- 1
    x$a[2] <- 1
    identical(tracemem(x$a), address)
  }
  expect_true(jit(f)(data.frame(a = numeric(50L))))
})

test_that("new data frames are R's", {
  set.seed(5)
  draw <- function() {
    n <- some(c(0:4, 1L), 1L)
    a <- rarely(stats::setNames(seq_len(n), draw_strings(n)), draw_column(n), 0.25)
    list(a = a, b = draw_column(either(n, n, 1L, 2L)), flag = rarely(TRUE, FALSE))
  }
  expect_shortcut(function(a, b, flag) data.frame(a, b), draw, 120L)
  expect_shortcut(function(a, b, flag) data.frame(x = b, y.1 = a, stringsAsFactors = flag), draw)
  expect_shortcut(function(a, b, flag) data.frame(`x y` = a, b, check.names = flag), draw)
  expect_shortcut(function(a, b, flag) as.data.frame(list(a = a, b = b)), draw, share = 0.1)
  expect_shortcut(function(a, b, flag) data.frame(a, a, `if` = b, 1), draw, 5L, share = 0)
  beside <- function() {
    x <- draw_frame()
    n <- rarely(1L, .row_names_info(x, 2L))
    list(x, stats::setNames(draw_frame(n, "double"), either("z", "a", "z z")), draw_column(n))
  }
  expect_shortcut(function(x, y, v) data.frame(x, y, v), beside, 150L, 0.1)
  expect_shortcut(function(x, y, v) data.frame(k = v, x, row.names = NULL), beside)
  expect_shortcut(function(x, y, v) cbind(v, x, y, k = 1), beside, 100L, 0.1)
  expect_shortcut(function(x, y, v) list(utils::head(x, 2L), transform(y, k = v)), beside)
  draw_matrix <- function() {
    x <- matrix(either(1:6, draw_strings(6L), 6:1 / 2, as.list(1:6), 1i), either(1L, 2L, 6L))
    dimnames(x) <- either(NULL, NULL, list(NULL, draw_strings(ncol(x))), list(seq_len(nrow(x))))
    list(x = x, flag = rarely(TRUE, FALSE))
  }
  expect_shortcut(function(x, flag) as.data.frame(x, stringsAsFactors = flag), draw_matrix)
})

test_that("data frames are bound by rows as in R", {
  set.seed(6)
  draw_parts <- function(count) {
    kinds <- some(column_kinds, 2L)
    lapply(seq_len(count), function(k) {
      own <- rarely(c(some(c("logical", "double", "string", "factor"), 1L), kinds[2L]), kinds, 0.2)
      rarely(either(NULL, data.frame(), list(a = 1, b = 2)), draw_frame(some(0:3, 1L), own))
    })
  }
  expect_shortcut(function(a, b) rbind(a, b), function() draw_parts(2L), 250L)
  expect_shortcut(function(a, b, c) rbind(a, x = b, c), function() draw_parts(3L), share = 0.1)
  draw_list <- function() {
    parts <- some(draw_parts(2L), either(1L, 3L, 70L))
    list(stats::setNames(parts, either(NULL, some(c("", "u", "v"), length(parts)))))
  }
  expect_shortcut(function(parts) do.call(rbind, parts), draw_list, 40L)
  expect_shortcut(function(parts) do.call("rbind", parts), draw_list, 15L)
})

test_that("arguments are forced in R's order, and in R's frames", {
  say <- function(value) {
    message(deparse1(sys.call(-1L)), " ", deparse1(substitute(value)))
    value
  }
  uses <- alist(
    x[say(1), say(1:2)], x[say(1), say(1), drop = say(FALSE)], x[say(1), , drop = say(FALSE)],
    x[, say(1), drop = say(FALSE)], x[say(1)], x[say(1), say("z")], x[stop("i"), stop("j")],
    x[[say(1)]], x[[say(1), say(1)]], x[absent, ], x[[absent]], x[i = 1, ], x$b[say(1)],
    x[say(1), say(1)] <- say(2), x[stop("i"), 1] <- 2, x[[say("a")]] <- 1:2, x[[stop("j")]] <- 1,
    data.frame(a = say(1), b = say(2), stringsAsFactors = say(FALSE)), data.frame(a = stop("a")),
    rbind(say(x), say(x)), rbind(x, stop("b")), rbind(NULL, warning("b"), x), nrow(say(x)),
    do.call(say(rbind), say(list(x, x))), x$b[.Machine$integer.max + 1L]
  )
  draw <- function() list(data.frame(a = c(1, 2, 3), b = factor(c("u", "v", "u"))))
  for (use in uses) {
    expect_shortcut(eval(bquote(function(x) list(dim(x), .(use), x))), draw, 2L, share = 1)
  }
})

test_that("a user's methods still run", {
  f <- function(x) {
    x[1, "c"] <- x$c[2]
    list(x[2:1, ], rbind(x, x), data.frame(a = x$a, b = x$b), x$b == "u", x$c > x$c + 1)
  }
  draw <- function() list(data.frame(a = 1:2, b = factor(c("u", "v")), c = .Date(c(1, 2))))
  methods <- c(
    "length.data.frame", "names.data.frame", "dim.Date", "length.factor", "levels.factor",
    "anyDuplicated.integer", "unique.character", "as.Date.Date", "as.list.call"
  )
  for (name in methods) {
    assign(name, envir = globalenv(), function(x, ...) {
      message("method")
      NextMethod()
    })
    suppressMessages(expect_shortcut(f, draw, 1L, share = 0))
    rm(list = name, envir = globalenv())
  }
})

test_that("arithmetic on data frames is R's", {
  set.seed(7)
  draw <- function() {
    n <- some(0:3, 1L)
    other <- either(2, 2L, NA, 1:2, draw_frame(n, c("integer", "double")))
    sample(list(draw_frame(n, c("double", rarely("integer", "double"))), other))
  }
  for (operator in c("+", "-", "*", "/")) {
    f <- eval(bquote(function(a, b) .(call(operator, quote(a), quote(b)))))
    expect_shortcut(f, draw, 40L, share = 0.05)
  }
  options <- c("row.names", "check.names", "stringsAsFactors", "check", "row", "x")
  named <- function() list(stats::setNames(data.frame(1:2 / 2, 3), some(options, 2L)))
  expect_shortcut(function(a) a * 2, named, 20L, share = 0)
})

test_that("tracing a closure turns off the shortcuts that stand for it", {
  skip_unless_installed()
  seen <- run_in_new_r(quote({
    x <- data.frame(a = 1:2, b = factor(c("u", "v")))
    f <- function(x) list(x[2:1, ], rbind(x, x), data.frame(a = 1))
    fast <- rbc::jit(f)
    invisible(fast(x))
    for (name in c("[.factor", "rbind.data.frame", "make.names")) {
      suppressMessages(trace(name, quote(cat("traced\n")), print = FALSE, where = baseenv()))
      lines <- lapply(list(f, fast), function(g) utils::capture.output(invisible(g(x))))
      cat(length(lines[[1L]]) > 0L && identical(lines[[1L]], lines[[2L]]), "\n", sep = "")
    }
  }))
  expect_identical(seen, rep("TRUE", 3L))
})

test_that("shortcuts keep what they make from the collector", {
  f <- function(x, words) {
    y <- rbind(x[c(2, 2, 1), ], u = data.frame(a = 0.5, b = "w", c = x$c[1] + 1, d = "z"))
    y[2, "d"] <- "q"
    y$e <- y$b == "u"
    list(y, y$c - y$c[1], table(words), split(1:3, words), sapply(words, rep, 2L), x["a"] * 2)
  }
  args <- list(
    data.frame(a = c(1, 2), b = factor(c("u", "v")), c = .Date(c(1, 2)), d = "y"), c("b", "a", "b")
  )
  fast <- jit(f)
  expected <- do.call(f, args)
  do.call(fast, args)
  for (step in c(3L, 7L)) {
    gctorture2(step)
    seen <- tryCatch(do.call(fast, args), finally = gctorture2(0L))
    expect_identical(dissect(seen), dissect(expected))
  }
})

test_that("rows that are drawn again and again have R's names", {
  set.seed(21L)
  frames <- lapply(list(1:3, 1:40, 9990:10010), function(k) data.frame(a = k, row.names = k))
  draw <- function() {
    x <- some(frames, 1L)[[1L]]
    list(x, sample.int(nrow(x), 40L, replace = TRUE))
  }
  expect_shortcut(function(x, i) x[i, , drop = FALSE], draw, share = 0.9)
})

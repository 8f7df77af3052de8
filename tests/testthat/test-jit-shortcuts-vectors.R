test_that("choices among elements are R's", {
  set.seed(1)
  draw <- function() {
    n <- some(c(0L, 1L, 4L, 4L), 1L)
    test <- draw_column(n, "logical")
    test <- rarely(either(matrix(test, 1L), stats::setNames(test, some(letters, n))), test, 0.3)
    branch <- function() either(NA, draw_column(either(1L, n, 2L), some(column_kinds[1:5], 1L)))
    list(test, branch(), branch())
  }
  expect_shortcut(function(test, a, b) ifelse(test, a, b), draw, 200L)
  two <- function() list(draw_numbers(5L), draw_numbers(either(1L, 5L, rarely(2L, 5L))))
  expect_shortcut(function(a, b) pmin(a, b), two)
  expect_shortcut(function(a, b) pmax(b, 0L, a), two)
  expect_shortcut(function(a, b) order(a, b), two, 100L)
  member <- function() list(draw_column(1L, some(column_kinds[1:5], 1L)), draw_column(3L))
  expect_shortcut(function(x, table) x %in% table, member, 150L, share = 0.05)
  expect_shortcut(function(x, table) x %in% c("a", "NA", "b"), member, share = 0.05)
  alike <- function() lapply(c(either(1L, 6L), 3L), draw_column, some(column_kinds, 1L))
  expect_shortcut(function(x, table) x %in% table, alike, 150L)
  columns <- function() {
    kinds <- either(column_kinds[1:3], "string", column_kinds)
    fields <- list(ab = 1, a = draw_column(2L, kinds[1L]))
    list(draw_frame(either(0L, 2L, 9L), some(kinds, 1L)), fields)
  }
  expect_shortcut(function(x, y) list(x$a %in% y$a, length(y) %in% y$a), columns, 150L)
})

test_that("orders and differences are R's", {
  set.seed(2)
  draw <- function() {
    list(rarely(some(c(-0, 0, 1:9 / 3), 300L), draw_numbers()), either(TRUE, FALSE))
  }
  expect_shortcut(function(x, down) order(x, decreasing = down), draw, 120L)
  expect_shortcut(function(x, down) sort(x, down), draw, 120L)
  labelled <- function() {
    x <- draw_column(either(1L, 5L))
    words <- some(c("b", "B", "_a", "a 1", "A", ""), 5L)
    x <- either(x, words, stats::setNames(5:1 %/% 2L, words), table(k = words), table("a"))
    list(x, either(TRUE, FALSE))
  }
  expect_shortcut(function(x, down) sort(x, down), labelled, 150L)
  expect_shortcut(function(x, down) order(x, rev(seq_along(x)), decreasing = down), labelled, 150L)
  expect_shortcut(function(x, down) rev(x), draw)
  expect_shortcut(function(x, down) diff(x), draw)
})

test_that("sequences are R's", {
  set.seed(3)
  number <- function() {
    rarely(either(NA, "2", 1:2, TRUE, 1e9), either(some(-6:9, 1L), some(-20:30, 1L) / 10))
  }
  draw <- function() {
    list(number(), number(), rarely(number(), either(1L, 2L, -3L, 1, 0.1, -0.1, 0.3)))
  }
  short <- function() lapply(draw(), function(x) if (identical(x, 1e9)) -0 else x)
  expect_shortcut(function(from, to, by) seq(from, to, by), short, 400L)
  expect_shortcut(function(from, to, by) seq(from, to), short, share = 0.1)
})

test_that("lists are simplified as in R", {
  set.seed(4)
  draw <- function() {
    n <- some(c(0L, 1L, 1L, 2L), 1L)
    kinds <- either(column_kinds[1:3], "string", column_kinds)
    x <- lapply(some(kinds, some(0:3, 1L)), function(kind) draw_column(rarely(3L, n), kind))
    list(stats::setNames(x, either(NULL, draw_strings(length(x)))), rarely(TRUE, FALSE))
  }
  expect_shortcut(function(x, higher) simplify2array(x, higher), draw, 200L, share = 0.1)
})

test_that("factors, tables and splits are R's", {
  set.seed(5)
  draw <- function() {
    n <- some(c(0L, 1L, 6L, 6L), 1L)
    words <- some(c("b", "B", "_a", "a 1", "A", "", "NA", NA), n)
    x <- either(draw_column(n), words, some(c(-1:1, 10L, NA), n))
    list(x, rarely(draw_strings(3L), sample(c("b", "a", "A"))), draw_column(n))
  }
  expect_shortcut(function(x, levels, y) factor(x), draw, 100L)
  expect_shortcut(function(x, levels, y) factor(x, levels), draw, share = 0.1)
  expect_shortcut(function(x, levels, y) list(table(x), table((x)), table(n = x)), draw, 100L)
  expect_shortcut(function(x, levels, y) list(table(x, y), table(a = y, x, (x))), draw, 150L)
  recoded <- function() {
    pool <- either(c("b", "a", "NA"), c(2, -1, 0.3, 1e5), c(3L, 1L, 100000L), c(TRUE, FALSE))
    x <- rarely(draw_column(4L), some(c(pool, NA), 4L))
    levels <- rarely(either(1:3, c(0, 1), c("1", "2"), c(pool, NA)), sample(pool, 2L))
    labels <- either(c("u", "v"), 2:1, c("u", "u"), "u")
    list(rarely(factor(x), x), levels, labels, either(TRUE, FALSE))
  }
  expect_shortcut(function(x, levels, labels, up) factor(x, levels, ordered = up), recoded, 150L)
  expect_shortcut(function(x, levels, labels, up) factor(x, levels, labels), recoded, 150L, 0.1)
  expect_shortcut(function(x, levels, labels, up) factor(x, labels = labels), recoded, share = 0.05)
  expect_shortcut(function(x, levels, y) split(y, x), draw, 100L, share = 0.1)
  expect_shortcut(function(x, levels, y) (function(...) table(...))(x), draw, 10L, share = 0)
  long <- function() list(sample(c(letters, NA), 3e5, replace = TRUE))
  expect_shortcut(function(x) tabulate(factor(x)), long, 1L, share = 1)
})

test_that("intervals are R's", {
  set.seed(7)
  draw <- function() {
    breaks <- sort(sample(c(-Inf, -7, -0, 0.00125, 1.5, 2, 12.25, 999, 1000, Inf), 3L))
    labels <- either(NULL, NULL, FALSE, c("u", "v"), rarely(c("u", "u"), 2:1), rarely("u", NULL))
    list(draw_numbers(), rarely(either(3, c(2, 0, 2)), breaks), labels, some(c(TRUE, FALSE), 3L))
  }
  f <- function(x, at, labels, is) cut(x, at, labels, is[1], is[2], ordered_result = is[3])
  expect_shortcut(f, draw, 300L)
})

test_that("summaries are R's", {
  set.seed(8)
  draw <- function() {
    n <- either(1L, 2L, 5L, 8L)
    x <- either(stats::rnorm(n), some(1:4, n), c(NA, stats::runif(n)), draw_numbers(n), precip)
    list(x, stats::rnorm(length(x)), either(TRUE, FALSE), either(0.5, c(0.025, 1), 1 / 3, 0:1, 2))
  }
  uses <- alist(
    stats::median(x, na.rm = flag), stats::var(x, na.rm = flag), stats::sd(x, flag),
    stats::cor(x, y), stats::quantile(x), stats::quantile(x, p, na.rm = TRUE, names = flag),
    stats::var(rev(x))
  )
  for (use in uses) expect_shortcut(eval(bquote(function(x, y, flag, p) .(use))), draw)
})

test_that("structure() and match.arg() are R's", {
  set.seed(6)
  draw <- function() {
    list(draw_column(2L), either("a", "factor", c("u", "v"), 2:1, c(NA, -2L), NULL, 1))
  }
  for (name in c("class", "names", "row.names", "levels", "dim", ".Names", "note")) {
    extra <- stats::setNames(list(quote(value), 1), c(name, "other"))
    calls <- lapply(expression(x, x[c(1, 2)]), function(x) as.call(c(quote(structure), x, extra)))
    f <- eval(bquote(function(x, value) list(..(calls), x), splice = TRUE))
    expect_shortcut(f, draw, 25L, share = 0)
  }
  passing <- function(x, value) (function(...) list(structure(..., class = "a"), ..1))(c(1, 2) + 1)
  expect_shortcut(passing, draw, 2L, share = 0.5)
  choose <- function(given) {
    pick <- function(kind = c("mean", "median", "me")) match.arg(kind)
    list(pick(), pick(given))
  }
  kinds <- function() {
    list(either("me", "med", "m", "", NULL, NA, 1, c(a = "mean"), c("me", "mean")))
  }
  expect_shortcut(choose, kinds, 30L, share = 0.9)
})

test_that("the arguments of functions of vectors are forced as in R", {
  say <- function(value) {
    message(deparse1(sys.call(-1L)), " ", deparse1(substitute(value)))
    value
  }
  uses <- alist(
    ifelse(say(c(TRUE, FALSE)), say(1), say(2)), ifelse(say(TRUE), say(1), say(2)),
    say(1) %in% say(2), rev(say(1:2)), diff(say(1:3), say(1)), pmin(say(1), say(2)),
    order(say(2:1), decreasing = say(TRUE)), sort(say(2:1), say(TRUE)), seq(say(1), say(5), say(2)),
    seq(say(0), say(0), say(2)), seq(say(Inf), say(5)), factor(say("a"), say("a")), table(say(1L)),
    simplify2array(say(list(1:2, 1:2)), say(FALSE)), simplify2array(say(list(1, 2)), say(FALSE)),
    split(say(1:2), say(1:2)), grepl(say("a"), say("a"), fixed = say(TRUE)), grepl("a", absent),
    gsub(say("a"), say("b"), say("a")), strsplit(say("a"), say("a+")), sub("a", "b", stop("x")),
    regmatches(say("a"), say(regexpr("a", "a"))), grepl("a", say(factor(c("a", "a")))),
    factor(say("a"), say("a"), say("b")), cut(say(1), say(0:2), say(1:2)), table(say(1), say(2)),
    stats::var(say(1:2)), stats::quantile(say(1:2), say(0.5)), grep(say("a"), say("a")),
    regexpr(say("a"), say("a")), cbind(say(1), say(2)), rbind(say(1), say(x), say(2))
  )
  for (use in uses) {
    expect_shortcut(eval(bquote(function(x) list(dim(x), .(use)))), function() list(cars), 2L, 1)
  }
})

test_that("ends and sets are R's", {
  set.seed(9L)
  draw <- function() {
    kind <- some(column_kinds, 1L)
    list(x = draw_column(some(0:5, 1L), kind), y = draw_column(3L, kind), n = some(-6:6, 1L))
  }
  uses <- alist(utils::head(x, n), utils::tail(x, n), union(x, y), intersect(x, y), setdiff(x, y))
  for (use in uses) expect_shortcut(eval(bquote(function(x, y, n) .(use))), draw)
})

test_that("the cells of a matrix, and a matrix of rows, are R's", {
  set.seed(10L)
  mask <- function() {
    labels <- rarely(list(c("a", "b"), NULL), NULL)
    list(matrix(draw_column(2L * some(0:3, 1L), "logical"), 2L, dimnames = labels))
  }
  expect_shortcut(function(x) which(x, arr.ind = TRUE), mask)
  rows <- function() {
    kinds <- some(either(column_kinds[1:3], "string", column_kinds), 3L)
    list(lapply(kinds, function(kind) draw_column(rarely(either(0L, 1L), 2L), kind)))
  }
  expect_shortcut(function(x) do.call(rbind, x), rows, share = 0.1)
})

test_that("samples are R's", {
  set.seed(11L)
  draw <- function() {
    x <- draw_column(some(c(0L, 1L, 1L, 5L, 5L), 1L), some(column_kinds, 1L))
    x <- rarely(either(list(1, NULL, "a"), c(a = 1, b = 2), c(n = 4), 2.5, TRUE), x, 0.3)
    list(x, either(0L, 1, 1L, 2L, 9), rarely(NA, either(TRUE, FALSE)), rarely(1:5, NULL, 0.3))
  }
  seeded <- function(use) {
    eval(bquote(function(x, size, again, weights) list(set.seed(3L), .(use), stats::runif(1L))))
  }
  expect_shortcut(seeded(quote(sample(x))), draw)
  expect_shortcut(seeded(quote(sample(x, size, again, weights))), draw, 200L, share = 0.1)
})

test_that("numbers are near, and matrices symmetric, just where R says so", {
  set.seed(12L)
  blur <- function(x) x * (1 + some(c(0, 0, 0, 1e-16, 1e-15, 1e-8, 2e-8), length(x)))
  odd <- c(0, NA, NaN, Inf, 1e-320, 1e308)
  numbers <- function(n) rarely(some(odd, n), either(seq_len(n), rnorm(n), 1e-9 / seq_len(n)))
  tolerance <- function() rarely(either(0, -1, 2, NA, "a", 1:2), either(1e-8, 3e-8, 1e-3))
  pair <- function() {
    x <- numbers(some(0:4, 1L))
    x <- rarely(either(stats::setNames(x, some(letters, length(x))), as.matrix(x), I(x)), x, 0.3)
    list(x, rarely(either(1, "a", c(x), NULL), blur(x)), tolerance())
  }
  expect_shortcut(function(x, y, tolerance) all.equal(x, y), pair, 200L)
  expect_shortcut(function(x, y, tolerance) all.equal(x, y, tolerance = tolerance), pair, 200L)
  square <- function() {
    n <- some(0:4, 1L)
    x <- matrix(numbers(n * n), n, n, dimnames = rarely(list(letters[seq_len(n)], NULL), NULL))
    list(rarely(x, either(identity, blur)(x + t(x))), tolerance())
  }
  expect_shortcut(function(x, tol) isSymmetric(x), square, 200L)
  expect_shortcut(function(x, tol) isSymmetric(x, tol, check.attributes = FALSE), square, 200L)
})

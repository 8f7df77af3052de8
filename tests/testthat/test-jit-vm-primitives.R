# The VM has its own code for the commonest cases of many primitives. Each must give R's bytes.

odd_values <- list(
  NULL, TRUE, NA, 0L, 2L, -1L, NA_integer_, 1, 2.5, -0, 3, -1e10, NaN, NA_real_, Inf, 1i, "a", "",
  "b", NA_character_, "\u00e9", as.raw(1), 2:4, c(3L, 1L, 3L), c(2L, NA), c(0.1, 0.2, -0.5),
  c(1, NA, 0), c(TRUE, FALSE, TRUE), c("a", "b", "a"), integer(), c(a = 1, b = 2), c(ab = 1L),
  list(), list(1, "a"), list(a = 1:2, bc = NULL, b = list(2)), matrix(1:4, 2L),
  matrix(c(1.5, 2, 3), 1L), array(1:2, 2L), matrix(1:4, 2L, dimnames = list(c("a", "b"), NULL)),
  factor(c("a", "b")), as.Date("2020-01-01"), structure(list(a = 1), class = "thing"),
  structure(1:2, unit = "m"), quote(s), quote(f(x, y = 1)), quote(x <- 1), expression(1),
  pairlist(a = 1), identity, data.frame(a = 1:2), character(), c(1i, 2 - 3i, Inf),
  complex(real = c(1e200, Inf - Inf, 1), imaginary = 1e200), c(1i, NA, NaN), quote(if (a) 1),
  100000L, "sum", numeric()
)

of_one <- alist(
  -x, +x, !x, sqrt(x), exp(x), log(x), floor(x), ceiling(x), sin(x), tanh(x), abs(x), round(x),
  sum(x), prod(x), mean(x), min(x), max(x, na.rm = FALSE), any(x), all(x), which(x), which.min(x),
  which.max(x), is.na(x), anyNA(x), is.finite(x), as.integer(x), as.numeric(x), as.logical(x),
  as.character(x), seq_along(x), length(x), lengths(x), names(x), dim(x), class(x), oldClass(x),
  typeof(x), unclass(x),
  c(is.null(x), is.logical(x), is.integer(x), is.double(x), is.character(x)), is.symbol(x),
  is.call(x),
  c(is.list(x), is.function(x), is.pairlist(x), is.language(x), is.expression(x), is.numeric(x)),
  c(is.atomic(x), is.vector(x), is.matrix(x), is.array(x), isS4(x), is.object(x), is.raw(x)),
  unlist(x), unique(x), as.vector(x), as.list(x), c(x), c(k = x), list(k = x, x), nchar(x),
  nzchar(x), utf8ToInt(x), .row_names_info(x, 2L), x$a, x$b, x[], x[, 1], x[1, ], x[[1, 2]],
  withVisible(x), if (x) 1 else 2, switch(x, a = , b = 1, 2), switch(x, 1, 2), lapply(x, identity),
  eval(x, list(x = 1)), vapply(x, length, 0), sapply(x, class), for (e in x) print(e),
  do.call(list, x), stopifnot(x), structure(x, class = "k", a = 1), rev(x),
  inherits(x, c("numeric", "matrix")), as.vector(x, "list"), get0(x, mode = "function"),
  cat(x, "a", 1L, x, 2.5, "b", "\n"), cat("a", x, "b", sep = "\n"), deparse(x), (x * 2) * x - x,
  x * (x * (x + 1)), duplicated(x), anyDuplicated(x), min(x, na.rm = TRUE), tolower(x), range(x),
  range(x, 2L, na.rm = TRUE), x$new <- 1, cbind(x), substitute(f(x)),
  as.character.factor(x), sprintf("%s", x), x[[2L]], c(1, x), as.vector(x, "numeric"),
  unlist(list(a = x, 1)), unlist(x, FALSE, FALSE), do.call(c, x), do.call("sum", list(x)), trunc(x),
  get("x"), exists("y", inherits = FALSE), rep_len(c(x, 1:8), 18L),
  sign(x), sinh(x), cosh(x), gamma(x), lgamma(x), digamma(x), trigamma(x), log1p(x), gamma(x * 99),
  asin(x), acos(x / 4), (x[1L] * 2 - x[1L]) / x[2L]^2, eval(call("$", quote(x), "a"))
)

of_two <- alist(
  call("f", x, k = y), do.call("call", list(x, quote(y))),
  x + y, x - y, x * y, x / y, x^y, x %% y, x %/% y, x == y, x < y, x & y, x | y, x && y, x || y,
  x[y], x[[y]], x[y, 1], x[-y], c(x, y), c(a = x, y), sum(x, y), max(x, y), match(x, y),
  identical(x, y), paste(x, y), paste0(x, collapse = y), substr(x, y, 2), startsWith(x, y),
  inherits(x, y), attr(x, y), bitwAnd(x, y), .subset2(x, y), x[y] <- 5L, x[[y]] <- "z", x[2] <- y,
  x[[1]] <- y, x[1, 2] <- y, x$a <- y, x$a$b <- y, names(x) <- y, class(x) <- y, oldClass(x) <- y,
  attr(x, "unit") <- y, attr(x, y) <- 1, vapply(1:2, function(i) x, y),
  mapply(function(a, b) list(a, b), x, y), (x + x) * y, x - (y + y), x[y, ] <- 0L,
  sample(length(x), 2L, isTRUE(y), prob = x), sample.int(3L, 1L, prob = y), min(x, y),
  c(a = x, b = y, NULL), unlist(list(x, y)), cbind(x, k = y),
  rbind(x, k = x), lapply(list(x), `[`, y), lapply(list(x), "[[", y),
  do.call("[", list(quote(x), y)), do.call(`[`, list(x, y, substitute(), drop = FALSE)),
  do.call(function(a, b) list(substitute(a), a, missing(b)), list(quote(c(x, y)), substitute()))
)

# These would take all memory for the largest size.
of_a_count <- alist(
  seq_len(y), x:y, rep(x, y), rep_len(x, y), vector("list", y), sample(5, y), runif(y),
  c(rlnorm(y, 1, x), rbeta(y, x, 2), rweibull(y, 0.5, x)),
  rep(x, each = y), rep(x, length.out = y), matrix(x, y), matrix(x, ncol = y, byrow = TRUE)
)

# What each call gives and leaves, as bytes, or else what it signals.
outcomes_of <- function(code, pairs, values, prepare) {
  f <- prepare(eval(bquote(function(x, y) list(.(code), x, y)), globalenv()))
  signalled <- function(e) list(conditionMessage(e), conditionCall(e))
  one <- function(x, y) tryCatch(serialize(f(x, y), NULL), condition = signalled)
  set.seed(1L)
  output <- utils::capture.output(seen <- Map(one, values[pairs$x], values[pairs$y]))
  list(seen = seen, output = output, seed = globalenv()$.Random.seed, f = f)
}

expect_same_bytes <- function(calls, pairs, values = odd_values) {
  force(pairs)
  for (code in calls) {
    ours <- outcomes_of(code, pairs, values, in_vm)
    theirs <- outcomes_of(code, pairs, values, byte_compile)
    first <- which(!mapply(identical, ours$seen, theirs$seen))[1L]
    given <- if (!is.na(first)) strtrim(deparse1(values[unlist(pairs[first, ])]), 200L)
    testthat::expect_true(identical(ours[1:3], theirs[1:3]), label = paste(deparse1(code), given))
    testthat::expect_true(ran_in_vm(ours$f))
  }
}

all_pairs <- expand.grid(x = seq_along(odd_values), y = seq_along(odd_values))

test_that("functions of one value give R's bytes", {
  expect_same_bytes(of_one, all_pairs[all_pairs$y == 1L, ])
})

test_that("so do functions of two", {
  set.seed(1L)
  chosen <- sample(nrow(all_pairs), min(scaled(500), nrow(all_pairs)))
  expect_same_bytes(of_two, all_pairs[chosen, ])
})

test_that("so do products of complex numbers that overflow", {
  parts <- c(0, -1.5, 1e200, -Inf, Inf, Inf - Inf)
  numbers <- complex(real = parts, imaginary = rep(parts, each = length(parts)))
  values <- list(rep(numbers, length(numbers)), rep(numbers, each = length(numbers)), 2, 1e300i)
  expect_same_bytes(alist(x * y, x * x + y, x - y), expand.grid(x = 1:4, y = 1:4), values)
})

test_that("so do masks and arithmetic on long vectors", {
  set.seed(1L)
  pools <- list(c(TRUE, FALSE), c(TRUE, FALSE, NA), c(0:3, NA), c(0, 1.5, NaN), c("a", NA, "b"))
  long <- lapply(pools, sample, 1000L, replace = TRUE)
  values <- c(long, list(
    seq_len(1000L), 1, 2L, NA, "a", sample(-500:499) * 4000000L, sample(1000L) + 0.5,
    round(stats::rnorm(1000L) * 10^(0:9 * 1.5)) + 0, 1e7,
    c(-0, 0, -1 - stats::runif(998L)), paste0("k", sample(3000L, 1000L))
  ))
  calls <- alist(
    x < y, x >= y, x == y, x != y, x & y, x | y, x[y], x[y] <- 0L, (x + 1) * y, x / (y - 0.5),
    x + y, x * y, x %% y, x %/% y, match(x, y), x[x == x[[1L]]] <- y[[1L]], setdiff(x, y),
    ifelse(x > 0, y, x), pmax(x, y), min(x, y, na.rm = TRUE)
  )
  expect_same_bytes(calls, expand.grid(x = seq_along(values), y = seq_along(values)), values)
  calls <- alist(
    !x, is.na(x), is.finite(x), which(x), sum(x), mean(x), max(x), range(x), -x, abs(x), floor(x),
    sqrt(x), as.integer(x), as.double(x), unique(x), duplicated(x), anyDuplicated(x), anyNA(x),
    all(x), rev(x), diff(x), rep(x[[1L]], 500L)
  )
  expect_same_bytes(calls, data.frame(x = seq_along(values), y = 1L), values)
})

test_that("so do labelled arrays, and subscripts of every kind", {
  labels <- list(u = c("a", "b"), v = c("a", "c", "d"))
  values <- list(
    matrix(1:6 / 2, 2L, dimnames = labels), matrix(6:1, 2L, dimnames = list(NULL, labels$v)),
    matrix(c(1, 2, 2, 3), 2L), array(1:6, c(2L, 3L, 1L), c(labels, list(w = NULL))),
    array(c(2, 1), 2L, labels[1L]), table(g = c("a", "b", "b")), matrix(1:6 > 2L, 2L), matrix(2),
    c(a = 2, b = 1), c(z = 2L), c(-1, -2), c(0L, 2L), c(TRUE, FALSE), c("b", "a"), "new", 1L,
    as.double(1:6), stats::setNames(1:26 + 0, letters), rev(letters), factor(2:1),
    c(x = NA, y = TRUE), list(a = 1, b = "c")
  )
  calls <- alist(
    x[y], x[y, ], x[, y], x[y, 2], x[y, , drop = FALSE], x[1, y, drop = FALSE], x[y, , ],
    x[2, y, 1], x[y] <- 7L, x[[y]] <- 7L, x[, y] <- 7L, x[as.character(y)] <- 7L,
    x[[as.character(y)]],
    x + y, (x + 0) * (y + 0), x %% y, x < y, x & y, match(x, y), sum(x, y, na.rm = TRUE),
    for (key in paste0(letters, y)) x[[key]] <- 1L
  )
  expect_same_bytes(calls, expand.grid(x = seq_along(values), y = seq_along(values)), values)
  calls <- alist(
    which(x > 1), which.max(x), names(x), dimnames(x), as.vector(x), unlist(x), duplicated(x),
    unique(x), mean(x), prod(x), any(x > 1, na.rm = TRUE), as.integer(x), max(x), abs(x), x^2
  )
  expect_same_bytes(calls, data.frame(x = seq_along(values), y = 1L), values)
})

test_that("so do operators on tables, and on vectors with attributes of any kind", {
  counts <- table(g = c("a", "b", "b"))
  values <- list(
    counts, counts / 2, counts > 1, table(c("a", "b"), c("a", "b")),
    structure(c(2, 3), unit = "m"),
    structure(c(1L, NA), unit = "s"), structure(c(TRUE, FALSE), unit = "m"),
    structure(c(a = 1, b = 2), unit = "m"), structure(c(1, 2), unit = "m", names = c("x", "y")),
    structure(c(4, 5), class = "thing"), structure(c(4, 5), tsp = c(1, 2, 1)),
    structure(c(4, 5), tsp = c(2, 3, 1)), structure(3, dim = 1L, unit = "m"), c(a = 1, b = 2),
    structure(c(4, 5), tsp = c(1, 2, 1), class = "thing"), unclass(factor(c("a", "b"))),
    2, 2L, 1:2, 1:4
  )
  calls <- alist(
    x + y, x / y, x %% y, x^2 * y, (x + 0) * (y + 0), (x + 0L) - y, x * (y * 1L), x > y, x & y
  )
  expect_same_bytes(calls, expand.grid(x = seq_along(values), y = seq_along(values)), values)
  calls <- alist(
    -x, !x, abs(x), log(x), sqrt(x), exp(x), floor(x), round(x), round(x / 3, 2), is.na(x),
    is.finite(x), seq_along(x), x * log(x)
  )
  expect_same_bytes(calls, data.frame(x = seq_along(values), y = 1L), values)
})

test_that("sprintf() rounds as C does", {
  set.seed(1L)
  numbers <- c(
    stats::rnorm(300L) * 10^sample(-12:20, 300L, TRUE), 0, -0, 0:40 / 16, 10^(-8:16), 5e-324,
    10^(-8:16) * (1 - 2^-53), 999999.5, 9.9999995, 0.00009999995, 1e300, Inf, NA
  )
  values <- c(as.list(numbers), 7L, 4011L, -2L, NA_integer_)
  formats <- outer(c("%", "%.0", "%.1", "%+012.3", "%-9.15", "%.17"), c("f", "e", "g"), paste0)
  formats <- c(formats, "%x", "%04X", "%-3x", "%+x")
  calls <- lapply(formats, function(format) call("sprintf", format, quote(x)))
  expect_same_bytes(calls, data.frame(x = seq_along(values), y = 1L), values)
})

test_that("so does text", {
  values <- list(
    "a,b,,c,", c("Ab c", ",x"), c("12", "-3", "+4"), "-0", "1e3", 0.1 + 0.2, 1e5, 123456.789, 1e-4,
    0.00123, -2.5, c(0.125, 1e13, 110000), c(7L, -12L), NA, TRUE, -0, 2^31, NULL, "", ",", "b,",
    "\u00e9"
  )
  calls <- alist(
    paste(x, y), strsplit(x, y), strsplit(x, y, fixed = TRUE), sprintf("%s|%4d%%", x, y),
    sprintf("%-6s|%+07.2f", x, y), sprintf("%.0f %03i", x, y), substring(x, 1:2, y), endsWith(x, y)
  )
  expect_same_bytes(calls, expand.grid(x = seq_along(values), y = seq_along(values)), values)
  calls <- alist(
    toupper(x), nchar(x), as.numeric(x), as.integer(x), strsplit(as.character(x), ""), round(x, 2),
    sprintf("%f", x), sprintf("a", x), sprintf("%5s%", x), {
      old <- options(scipen = -3, OutDec = ",")
      on.exit(options(old))
      paste(x)
    }
  )
  expect_same_bytes(calls, data.frame(x = seq_along(values), y = 1L), values)
})

test_that("methods for the groups Math and Summary get R's call and variables", {
  see <- function(x, ...) {
    list(sys.call(), substitute(x), list(...), mget(c(".Generic", ".Group", ".Method", ".Class")))
  }
  onward <- function(x, ...) NextMethod()
  methods <- list(Math.seen = see, Summary.seen = see, Math.onward = onward, max.onward = onward)
  list2env(methods, globalenv())
  on.exit(rm(list = names(methods), envir = globalenv()))
  classes <- list("seen", c("other", "seen"), "onward", c("onward", "seen"), "other")
  values <- c(lapply(classes, function(class) structure(c(-1, 4), class = class)), 1, Sys.Date())
  calls <- alist(
    abs(x), floor(x = x), exp(x), cumsum(x), max(x), max(x, b = y), sum(x, na.rm = TRUE, y),
    max(na.rm = TRUE, x), (function(...) min(...))(x, y), range(x, y), trunc(x, k = 2)
  )
  expect_same_bytes(calls, expand.grid(x = seq_along(values), y = 5:7), values)
})

test_that("so does code that R interprets", {
  interpreted <- function(code) bquote(eval(quote(.(call("{", bquote(z <- .(code)), quote(z))))))
  is_compiled <- function(code) any(c("for", "<-", "switch") %in% all.names(code))
  simple <- Filter(Negate(is_compiled), c(of_one, of_two))
  # The first evaluations are R's own.
  pairs <- data.frame(x = c(rep(4L, 30L), seq_along(odd_values)))
  pairs$y <- c(rep(4L, 30L), rev(seq_along(odd_values)))
  expect_same_bytes(lapply(simple, interpreted), pairs)
})

test_that("so do those that take a count", {
  modest <- which(!vapply(odd_values, identical, NA, -1e10))
  several <- modest[c(1, 4, 7, 8, 16, 22, 30, 33)]
  expect_same_bytes(of_a_count, expand.grid(x = several, y = modest))
})

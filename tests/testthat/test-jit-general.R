# R code that machine code has no lowering for, and compiles all the same.

# nolint start: object_usage_linter.
test_that("R's routines are called without frames, and their closures compiled", {
  wrap <- function(x, i) chartr("ab", "xy", strtoi(rep_len(x, 2), base = 2L) + i)
  expect_passes(wrap("101", i), native = FALSE)
  expect_passes(wrap(if (i == 40L) list(1, 2:3) else "11", i), native = FALSE)
  special <- function(i) besselI(i / 7, 1) + dhyper(1, i, 7, 3) + Re(fft(c(1, i)))[[2L]]
  expect_passes(special(i), native = FALSE)
  expect_passes(special(40 - i), native = FALSE)
  expect_passes(do.call(max, as.list(c(i, 30, if (i == 50L) NA))), native = FALSE)
  bits <- function(i) sum(as.integer(intToBits(i)))
  report <- expect_like_r(function(n) {
    total <- 0
    for (i in seq_len(n)) total <- total + bits(i)
    total
  }, list(500L), prepare = jit_trial)
  expect_no_match(report$reason, "in bits", fixed = TRUE)
})

test_that("a replacement function needs no frame", {
  label <- function(x, i) {
    names(x)[[2L]] <- paste0("k", i %% 3)
    levels(x) <- c("low", "high")
    x
  }
  shared <- c(a = 1, b = 2)
  expect_passes(list(label(shared, i), shared), native = FALSE)
  expect_passes(label(if (i == 50L) 1 else shared, i), native = FALSE)
})

test_that("a recursion may go through sapply() and its kin", {
  grow <- function(depth) if (depth == 0) 1 else list(grow(depth - 1), depth, grow(depth - 1))
  tree <- grow(3)
  total <- function(node, by) if (is.list(node)) sum(sapply(node, total, by = by)) else node * by
  copy <- function(node) if (is.list(node)) lapply(node, copy) else node + 1
  ignore <- function(node, unused) if (is.list(node)) sum(vapply(node, ignore, 0, unused)) else 1
  expect_passes(total(tree, i))
  expect_passes(copy(tree))
  expect_passes(ignore(tree, print(i)), native = FALSE)
  expect_passes(total(if (i == 50L) list(1, list(), list("a")) else tree, i), native = FALSE)
})

test_that("a mapping may be over nothing, or over a list that is sometimes NULL", {
  bags <- list(list(), NULL, list(1, 2), 1:3)
  expect_passes(lapply(bags[[i %% 4 + 1]], function(item) item * 2))
  expect_passes(vapply(bags[[i %% 4 + 1]], function(item) item > 1, NA), native = FALSE)
  expect_passes(sapply(bags[[i %% 4 + 1]], function(item) item * 2), native = FALSE)
})

test_that("keys may be absent, and a list's element may be set to NULL", {
  table <- list2env(list(a = 1, c = 3), parent = list2env(list(d = 4), parent = emptyenv()))
  expect_passes(get0(letters[[i %% 3 + 1]], table, inherits = FALSE, ifnotfound = 0))
  expect_passes(get0(letters[[i %% 5 + 1]], table), native = FALSE)
  rates <- list(a = 1, b = 2)
  expect_passes(rates[[letters[[i %% 3 + 1]]]])
  blank <- function(x, i) {
    x[i %% 3 + 1] <- list(if (i %% 2 == 0) i)
    x
  }
  expect_passes(list(blank(rates, i), rates), native = FALSE)
})

test_that("several elements of a list are replaced at once", {
  swap <- function(x, i, j) {
    x[c(i, j)] <- x[c(j, i)]
    x
  }
  items <- list(a = c(1, 2), b = NULL, c = "z", d = list(4))
  expect_passes(list(swap(items, i %% 4 + 1, i %% 3 + 1), items))
  expect_passes(swap(items, if (i > 40) i %% 7 else 1, if (i == 30) NA else 2), native = FALSE)
  expect_like_r(list(500L), f = function(n) {
    x <- lapply(1:4, function(k) c(k, 0))
    seen <- vector("list", n)
    for (i in seq_len(n)) {
      x[4:1] <- x
      x[x[[1L]] > 2] <- list(c(i %% 5, 1))
      seen[[i]] <- c(x[[1L]], {
        x[1:2] <- x[2:1]
        x[[2L]][[2L]] <- i
      })
    }
    list(x, seen)
  })
})

test_that("an operator dispatches on a value that only sometimes has a class", {
  Ops.metres <- function(e1, e2) unclass(e1) * 100 + unclass(e2) # nolint: object_name_linter.
  lengths <- list(2, structure(3, class = "metres"))
  expect_passes(lengths[[i %% 2 + 1]] + i)
  expect_passes(if (structure(i %% 2 == 0, class = "flag")) 1 else 2)
})

test_that("with() takes the names of a single state, and a closure that a package has made", {
  light <- stats::approxfun(0:24, sin(0:24))
  parms <- c(growth = 5, loss = 0.5)
  rate <- function(hour, state, parms, light) {
    with(as.list(c(state, parms)), list(c(level = growth * light(hour) - loss * level)))
  }
  f <- function(n) {
    state <- c(level = 8)
    for (i in seq_len(n)) state <- state + rate(i %% 24, state / 2, parms, light)[[1L]] / 100
    state
  }
  report <- expect_like_r(f, list(20000L), list(30L))
  expect_no_match(report$reason, "with()", fixed = TRUE)
  expect_passes(rate(i, if (i == 50L) c(other = 1) else c(level = i), parms, light), native = FALSE)
})

test_that("a wrapper that R calls for a solver is lent, and gets its own body back", {
  # R runs a function of a package that has C code, if it names a way to that.
  solve_with <- function(model, n) {
    if (n < 0) .Call(NULL)
    wrapper <- function(x) unlist(model(`attr<-`(x, "names", c("a", "b"))))
    y <- c(1, 2)
    for (k in seq_len(n)) y <- y + wrapper(unname(y)) / n
    list(y, wrapper)
  }
  environment(solve_with) <- asNamespace("testthat")
  model <- function(s) list(c(s[1] * s[2] - s[1] * 2 + s[2] / 3, s[1] - s[2] * s[2] + s[1] / 5))
  environment(model) <- globalenv()
  f <- function(n) solve_with(model, n)
  fast <- jit(f)
  seen <- fast(60000L)
  expect_identical(seen[[1L]], f(60000L)[[1L]])
  expect_false(is_jit(seen[[2L]]))
  expect_true("wrapper" %in% jit_counts(fast)$fun)
})
# nolint end

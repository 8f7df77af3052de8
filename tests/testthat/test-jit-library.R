# Each call is written with operands of a usual kind, for which R must have nothing to do. Then it
# is given operands of other kinds, chosen at random, and must still do just what R does.
usual <- list(
  x = c(2.5, -1, 1e16, 0.1, 7, 0.1), y = c(1 / 3, 4, -2, 9, 1e-3, 5), i = c(3L, 1L, 2L, 3L, 6L, 2L),
  v = c(a = 1.5, b = -2, c = 0.3), w = c(0.1, 0, 0.2, 0.2, 0.4, 0.7), n = 3, k = 2L, u = 0.3,
  m = matrix(c(2, 0.1, -1, 1 / 3, 5, 7), 3), q = matrix(c(4, 1, 0.3, 1, 3, 0.2, 0.3, 0.2, 9), 3),
  s = "native", t = c("b", "caf\u00e9", "", "b"), z = complex(real = 0.3, imaginary = -1.1),
  b = as.raw(12), l = list(1, c(2L, 3L), TRUE), p = (1:300 %% 7 + 1) / 10,
  h = complex(real = 1:6 / 7, imaginary = c(-2, 0, 1e3, 0.1, 5, -1)),
  r = lapply(1:8, function(id) list(id = id, name = letters[[id]], at = c(id, 0.5)))
)

calls <- expression(
  c(n, u, k), c(x, i, NULL), c(v, n), c(a = n, b = u), c(a = v["b"], k), c(s, t), c(l, l), c(m),
  c(1, 2L, NA), c(a = "x", b = "y"), c(b, b), rep(n, k), rep(x, times = i), rep(v, each = k),
  rep(t, length.out = n), rep(1:n, k, each = 2), rep.int(x, k), rep_len(i, n), rep(l, k), rev(x),
  rev(v), rev(k:n), rev(seq_len(k)), rev(t), head(x, n), head(v, -k), head(x), tail(x, 1),
  tail(v, k), tail(i, -n), head(t, 1), unlist(l), unname(v), as.vector(m), drop(t(x)),
  setNames(x[1], s), seq(n), seq(x), seq(k, n), seq(u, n, by = u), seq(k, 20L, k), seq(n, 0, -u),
  seq(u, n, length.out = 7), seq(k, by = k, length = n), seq(n, n, by = k), seq(along.with = x),
  cumsum(x), cumsum(i), cumsum(v), cumprod(y), cummax(x), cummin(i), diff(x), diff(v),
  diff(i, lag = k), var(x), var(y, na.rm = TRUE), sd(y), sd(i), cov(x, y), cor(x, y), cor(i, y),
  weighted.mean(y, w), weighted.mean(y, i), median(y), median(v), median(i),
  median(x, na.rm = TRUE), quantile(y, c(0.025, 0.5, 0.9)), quantile(y, u, names = FALSE),
  quantile(x, 0.05), rowSums(m), colSums(m), rowMeans(q), colMeans(m, na.rm = TRUE), tabulate(i),
  tabulate(i, n), sort(x), sort(i, decreasing = TRUE), sort(v), sort(y, TRUE), order(x),
  order(i, y), order(i, x, decreasing = TRUE), rank(x), findInterval(u, sort(y)),
  findInterval(y, 1:n), n %in% i, x %in% y, s %in% c("a", "native"), k %in% c(1, 2), k %in% 1:n,
  t %in% s, p %in% p, match(i, n), match(s, t), match(u, x, 0L), unique(x),
  unique(t), unique(p), duplicated(i), anyDuplicated(i), intersect(x, y), setdiff(1:n, i),
  setdiff(i, y), identical(x, y), identical(s, "native"), identical(k, 2L), matrix(u, n, k),
  matrix(x, k), matrix(i, ncol = k, byrow = TRUE), matrix(v, k, n, TRUE), matrix(t),
  matrix(nrow = k, ncol = n), array(x, c(k, n, k)), t(m), t(v), t(i), diag(n), diag(x), diag(q),
  diag(u, k, n), rbind(x, y), cbind(1, x, a = i), rbind(m, c(n, k)), cbind(m, q), rbind(NULL, v),
  cbind(v, m), q %*% m, x %*% y, q %*% v, v %*% m, x %*% t(y), crossprod(m), crossprod(q, v),
  crossprod(x), crossprod(m, q), tcrossprod(m), tcrossprod(q, q), tcrossprod(x, i), outer(x, i),
  outer(c(a = x[[1L]], b = 2), i), outer(y, c(a = x[[1L]], b = 2)),
  y %o% y, solve(q), solve(q, m), solve(q, v), det(q), chol(q), nchar(s), nchar(t),
  nzchar(t), substr(s, k, n), substr(t, k, 4), substring(s, 1:n, n), substring(s, k),
  startsWith(s, "nat"), endsWith(t, s), paste(s, k, n), paste0(t, i), paste(i, t, sep = s),
  paste(t, collapse = s), paste0(s, 1:n, TRUE, collapse = ""), as.character(k), as.character(n),
  strsplit(s, ""), utf8ToInt(s), intToUtf8(i), z + u, k - z, z * z, z^2, z^5, Re(z), Im(z), Mod(z),
  Arg(z), abs(z), Conj(z), z[1], complex(real = u, imaginary = k), b == as.raw(k), b < b,
  xor(b, as.raw(n)), b & b, as.integer(b), sample(n), sample(x), sample(v, k), sample(t, 1),
  sample(n, 1), sample(i, n, TRUE), sample(70000, k), sample(1:6, 1, prob = w),
  sample(x, n, prob = w), sample.int(6, replace = TRUE, prob = w), sample(p, 50, TRUE, p),
  sample(p, 1, prob = p), sample(p, 1, TRUE, p), sample(p, 9), rmultinom(k, n, w), rnorm(n),
  rnorm(x, y, w), runif(k, -w, u), rexp(n, i), rgamma(k, i, scale = u), rgamma(n, u, k),
  rbinom(n, i, w), rpois(k, w), rbeta(n, u, i), rt(k, n), rchisq(n, i), rlnorm(k, y), rgeom(n, u),
  rnbinom(k, n, u), rweibull(n, i), rlogis(k), rcauchy(n, y), rf(k, i, n), dnorm(y, u, log = TRUE),
  dnorm(u, y, i, log = TRUE), dnorm(n, u, k, log = TRUE), dpois(i, u), var(x, y), var(m),
  cov(q), cor(q), union(x, y), lengths(l), rownames(m), colnames(q), toupper(s), tolower(s),
  charToRaw(s), sprintf("%s has %d, %s", s, n, k), sprintf("%d_%s", k, n), stats::sd(v),
  utils::head(x, k), mad(y), IQR(y), IQR(i), quantile(y), quantile(i, 0.5), chol2inv(q),
  backsolve(q, v), backsolve(q, m, transpose = TRUE), forwardsolve(q, m), unlist(list(t, s)),
  strsplit(s, "t"), as.numeric(as.character(k)), as.integer(paste0(i, k)), rmultinom(1, n, abs(v)),
  matrix(u, k, 4, dimnames = list(NULL, t)), rnbinom(1, n, mu = u), rnbinom(k, n, mu = i),
  dnbinom(i, n, mu = u), k:u, k:sqrt(n * 9), outer(x, i, "-"), outer(i, n, ">"),
  sweep(m, 2, colMeans(m)), sweep(q, 1, v, "/"), apply(m, 1, sum), apply(m, 2, sd),
  apply(q, 1, max, na.rm = TRUE), apply(q, 2, cumsum), apply(q, 1, which.max), apply(m, 2, mean),
  apply(m, 2, quantile, c(0.1, 0.9)), apply(m, 1, function(r) sum(r^2)),
  apply(q, 2, function(r) r[1]), x[rev(seq_len(k))], sum(rev(seq_len(k))), rev(seq_len(k)) + 1,
  aperm(m), aperm(q, c(k, 1)), aperm(array(x, c(n, k, k)), c(k, n, 1)), `diag<-`(q, u),
  `diag<-`(m, c(k, n)), colSums(array(y, c(n, k, k))), rowMeans(array(i, c(k, n, 1, k))),
  rowSums(array(y, c(n, k, k)), dims = 2), colMeans(array(i, c(k, n, 1, k)), dims = 3),
  append(x, u, k), append(l, list(n)), replace(x, k, u), rev.default(x), Position(\(e) e > u, x),
  h * h + z, h - x, u * h, h^3, 1i * x, Mod(h + k), Re(h), Im(h * z), Arg(h), Conj(h), abs(h) < n,
  complex(real = x, imaginary = u), sapply(r, `[[`, "id"), sapply(r, "[[", k), lapply(r, `[`, n),
  vapply(r, length, 0), sapply(t, nchar), lapply(x, round, digits = k), mapply(max, x, y),
  h[i], h[-k], h[x > u], h[k:n] * z, complex(n), replace(h, i, h * z), replace(h, k, z),
  h == z, h != x, seq.int(k, n), seq.int(k, u),
  Map(`+`, x, y), Map(`*`, x, u), outer(x, y, `-`), sweep(m, 1, v, `/`),
  sapply(r, is.null), sapply(v, sqrt, USE.NAMES = FALSE), apply(q, 2, "max"),
  Filter(\(e) e > u, y), Find(\(e) e > n, i),
  apply(q, 1, function(r, by) r / by, by = u), apply(m, 1, function(r) sample(r, 1)),
  z / u, u / z, z / (z + 1), h / z, h / h[i], exp(z), exp(h / 1e3), log(z), log(h), sqrt(z),
  sqrt(h), -z, -h, is.na(z), is.na(h), `names<-`(x[1:4], t), `dim<-`(x, c(k, n)),
  strsplit(s, "ti", fixed = TRUE), unlist(lapply(x[x > 1e20], function(e) e)),
  as.numeric(paste0(k, ".25")), as.integer(paste0("-", k)), unlist(list(u, NULL, x)),
  unlist(list(v, x)), unlist(list(a = n, b = v["b"], k)), `attr<-`(x[1:4], "names", t),
  is.call(l[[k]]), is.environment(r[[k]]), is.atomic(l[[k]]), is.function(l[[k]])
)

singles <- list(
  0, -numeric(1), 1, 1L, 0L, 2.5, -1, -2L, 6, 7L, NA, NA_integer_, NA_real_, NaN, Inf, TRUE, "2",
  c(a = 2), c(2, 1), NULL, matrix(2), 1e-320
)
vectors <- list(
  numeric(), integer(), NULL, 4, 4L, c(a = 4), 6:1, c(1, NA, 3, 2, 8, 1), c(1, 2, NaN, 4, 5, 6),
  c(1L, NA, 3L, 1L, 0L, 2L), c(TRUE, FALSE, TRUE, TRUE, FALSE, TRUE), c(0, -numeric(2), 0, 1, -1),
  c(Inf, 1, -Inf, 2, 0, 0), rep(2, 6), 1 + (6:1) * 2^-52, c(1e308, 1e308, -1e308, 1, 2, 3),
  c(a = 3L, 1L, b = 3L), c(1, 2, 3), matrix(1:6, 2), structure(1:6 / 7, unit = "m"), letters[1:6],
  factor(6:1), list(1, 2), array(1:3), c(f = 1, e = 5, d = 2, c = 2, b = 0.5, a = 9)
)
labelled <- function(m, ...) `dimnames<-`(m, list(...))
matrices <- list(
  matrix(1:9, 3), matrix(c(1, NA, 3:6), 3), matrix(0, 0, 3), matrix(0, 3, 0), matrix(2), diag(3),
  matrix(c(1, 2, 3), 1), matrix(c(1, 2, 3), 3), matrix(c(TRUE, FALSE), 3, 2), c(1, 2, 3),
  labelled(usual$q, NULL, letters[1:3]), labelled(usual$q, letters[1:3], LETTERS[1:3]),
  labelled(usual$m, letters[1:3], NULL), labelled(usual$q, a = letters[1:3], b = NULL),
  matrix(c(0, 2, 1, -3, 0, 1, 1, 1, 0), 3), diag(c(1, 1e-17, 1)), matrix(c(Inf, 1:8), 3),
  array(1:12, c(3, 2, 2)), matrix(sin(1:400), 20) + diag(20), structure(1:6, dim = c(a = 3, b = 2))
)
latin1 <- iconv("caf\u00e9", "UTF-8", "latin1")
strings <- list(
  "", NA_character_, "NA", "caf\u00e9", latin1, `Encoding<-`("caf\xe9", "bytes"), "\U1f600 a\u00df",
  `Encoding<-`("caf\xe9", "UTF-8"), character(), c(a = "x"), c(a = "x", b = NA), 12, NULL,
  c(latin1, "caf\u00e9"), matrix(letters[1:4], 2), strrep("ab", 40), factor("a")
)
unusual <- c(
  sapply(c("x", "y", "i", "v", "w", "p"), function(name) vectors, simplify = FALSE),
  list(
    n = singles, k = singles, u = singles, m = matrices, q = matrices, s = strings, t = strings,
    z = list(0i, -0i, NA_complex_, complex(real = Inf), 1e200i, c(1i, 2), c(a = 1i), -2 + 0i, 2),
    h = list(
      complex(), c(a = 1i, b = 2), matrix(1:6 * 1i, 2), c(1:5, NA) * 1i, 1e200 * (1:6 + 2i),
      1:3 + 0i,
      complex(real = c(Inf, NaN, 0), imaginary = c(NaN, NaN, -Inf, 1, 0, NA)), 3i, usual$x
    ),
    r = list(
      list(), list(list(id = 1), list(id = "a")), list(list(1, 2, 3), NULL), list(a = usual$l),
      list(data.frame(id = 1:2, b = 3, c = 4)), list(list(id = c(a = 1), 2, 3), list(id = 2, 3, 4)),
      c(usual$r, list(list(id = 1:2, NULL, sum))), c(usual$r, list(as.environment(list(id = 3))))
    ),
    b = list(as.raw(255), as.raw(1:2), raw(), c(a = as.raw(0)), 12),
    l = list(
      list(), list(a = 1), list(1, NULL), list("a", 1), list(list(1)), list(c(a = 1)),
      list(a = NULL, b = 1:2), stats::setNames(list(1, c(b = 2)), c(NA, "")), list(a = numeric())
    )
  )
)

# Makes the call on every pass of a loop, and keeps the last few results.
repeating <- function(call) {
  f <- function() NULL
  formals(f) <- lapply(usual[names(usual) %in% all.vars(call)], function(value) NULL)
  body(f) <- bquote({
    results <- vector("list", 3L)
    for (pass in 1:300) results[[pass %% 3L + 1L]] <- list(.(call))
    results
  })
  environment(f) <- globalenv()
  f
}

test_that("usual operands leave R nothing to do", {
  for (call in calls) {
    f <- repeating(call)
    loop_under <- function(prepare) {
      report <- expect_exactly_r(f, usual[names(formals(f))], prepare)
      report[startsWith(report$code, "for (pass"), ]
    }
    loop <- loop_under(jit)
    if (is_left_to_r(call)) next
    # On a slow machine the loop may end before `jit()` has compiled its last version.
    if (!loop$native || nzchar(loop$reason)) loop <- loop_under(jit_trial)
    expect_true(loop$native, label = deparse1(call))
    expect_no_match(loop$reason, leaves_machine_code, info = deparse1(call))
  }
})

test_that("other operands give what R gives", {
  rounds <- scaled(1L)
  for (round in seq_len(rounds)) {
    for (index in seq_along(calls)) {
      f <- repeating(calls[[index]])
      args <- usual[names(formals(f))]
      set.seed(1000L * round + index)
      for (name in sample(as.character(names(args)), min(length(args), 1L + round %% 2L))) {
        args[name] <- sample(unusual[[name]], 1L)
      }
      expect_no_match(expect_exactly_r(f, args)$reason, "bug")
    }
  }
})

test_that("a flag that is not TRUE or FALSE means what it does in R", {
  flagged <- expression(
    pnorm(u, 0, 1, flag), dexp(u, 2, flag), dnorm(u, log = flag), qgamma(u, 2, lower.tail = flag),
    sum(x, NA, na.rm = flag), max(x, na.rm = flag), pmin(x, NA, na.rm = flag), m[1, , drop = flag],
    mean(x, na.rm = flag), quantile(y, 0.5, names = flag), sample(n, 1, flag), sort(x, flag),
    identical(0, -0 * u, flag), matrix(x, 2, byrow = flag), sapply(i, abs, simplify = flag)
  )
  for (call in flagged) {
    for (flag in list(0.5, 1, 2L, Inf, NA)) {
      f <- repeating(do.call(substitute, list(call, list(flag = flag))))
      expect_exactly_r(f, usual[names(formals(f))])
    }
  }
  for (flag in list(0.5, 2L, Inf)) {
    expect_exactly_r(repeating(quote(pnorm(1, lower.tail = u))), list(u = flag))
  }
  expect_gt(sum(expect_exactly_r(repeating(quote(dexp(1, log = u))), list(u = TRUE))$runs), 0)
})

test_that("arguments are worked out in R's order", {
  for (call in Filter(function(call) length(call) > 2L, calls)) {
    is_given <- nzchar(as.character(call))
    for (place in which(is_given)[-1L]) {
      call[[place]] <- call("{", bquote(order <- order / 2 + .(place)), call[[place]])
    }
    f <- repeating(call("{", quote(order <- 0), call("list", call, quote(order))))
    expect_exactly_r(f, usual[names(formals(f))])
  }
})

test_that("a fraction past a data frame's last row or column does what it does in R", {
  for (write in expression(frame[k, "v"] <- 0, frame[1, k] <- 0)) {
    f <- eval(bquote(function(frame, places) {
      for (k in places) .(write)
      frame
    }))
    expect_like_r(f, list(data.frame(v = c(1, 2), w = c(3, 4)), c(rep(1:2, 20), 2.5)))
  }
})

test_that("long operands give what R gives", {
  set.seed(1)
  size <- 5000L
  long <- list(
    x = rnorm(size), i = sample(size), t = c(paste0("s", sample(size - 2L)), "caf\u00e9", ""),
    v = stats::setNames(runif(size), paste0("n", seq_len(size))), l = as.list(runif(size))
  )
  long_calls <- expression(
    rep(x, 3), rep_len(i, 7777), rep(x > 0, length.out = 33), rep(t, 2), rep(l, 2), c(t, t), rev(l),
    matrix(i, 100, 100), matrix(x[1:5], 10, 10), array(i[1:7], c(5, 5, 5)), t(v), t(i), unname(v),
    rbind(x, i), rbind(NULL, v), cumsum(v), cummax(x), unique(i %% 100L), duplicated(round(x, 2)),
    anyDuplicated(c(i, 7L)), setdiff(i, 1:9), sort(i), sort(sort(x)), order(i %% 7L, x),
    order(seq_along(x)), substr(t, 2, 4), substring(t, 1:2, 3:5), paste0(t, i), replace(x, i, 0),
    x[c(i, 0L)], x[c(i, NA)], x[c(i, 5001L)], identical(x, x), identical(x, x + 0),
    identical(c(x, NA), c(x, NaN)), identical(c(x, NA), c(x, NA)), identical(c(x, 0), c(x, -0)),
    identical(c(x, NA), c(x, 1)), identical(t, rev(t)), identical(c(t, NA), c(t, "NA")),
    identical(t, iconv(t, "UTF-8", "latin1")), identical(i, i),
    identical(1:9, seq_len(i[1] * 0 + 9)),
    stats::setNames(x, t), unique(seq_along(x)), anyDuplicated(x > 0), anyNA(seq_along(x)), +x, +i,
    sum(seq_along(x)), sum(i[1]:-i[2]), mean(i[1]:7), sum(seq_len(i[1] * 0)), sum(i[1]:2e9),
    mean(seq_len(i[1] * 0)), mean((i[1] - 2e9):-1995e6), max(c(x, NaN, NA, NaN)), min(c(NaN, x)),
    range(c(i, NA)), max(c(NA, x > 0)), which.max(rev(v > 0.999)), which.min(rev(v > 0.001)),
    which.max(rev(c(x > 9, NA))), which.min(rev(x > NA)), cumsum(c(x, NA, x))
  )
  for (call in long_calls) {
    f <- repeating(call)
    body(f)[[3L]][[3L]] <- 1:12
    report <- expect_exactly_r(f, long[names(formals(f))], jit_trial)
    expect_gt(sum(report$runs), 0, label = deparse1(call))
  }
})

test_that("a result that shares its operand's names can be renamed alone", {
  expect_like_r(function(v) {
    for (i in 1:50) {
      sums <- cumsum(v)
      names(sums)[1] <- "first"
      grown <- cummax(v)
      grown[[paste0("k", i)]] <- i
    }
    list(v, sums, grown)
  }, list(c(a = 1, b = 2)))
})

test_that("%% and %/% are R's on both sides of a whole quotient", {
  set.seed(1)
  y <- c(runif(3000, -3, 3), 10^runif(1000, -310, 15))
  offsets <- sample(c(-1, 1), 4000, TRUE) * 10^runif(4000, -17, 0)
  x <- y * (round(rnorm(4000) * 10^runif(4000, 0, 11)) + offsets)
  expect_like_r(function(x, y) {
    out <- matrix(0, 2, length(x))
    for (i in seq_along(x)) out[, i] <- c(x[i] %% y[i], x[i] %/% y[i])
    out
  }, list(x, y))
})

test_that("a routine that may warn at extremes stays native for the other values", {
  report <- expect_like_r(function(x) {
    for (i in seq_along(x)) x[i] <- gamma(x[i]) + dpois(x[i], 2)
    x
  }, list(replace(rep(c(3, 5), 2000), c(10, 20, 30, 40, 1000), c(-1.5, NA, -2.5, 1e-200, 0))))
  expect_true(report$native[2L])
})

# Gives what the report says of threads, once `f` has done what R does on 1, 2 and 7 of them.
expect_shared_like_r <- function(f, ..., shared = TRUE) {
  plain <- observe(byte_compile(f), list(...))
  for (threads in c(1L, 2L, 7L)) {
    fast <- jit_trial(f)
    passes <- passes_on_threads(seen <- with_threads(threads, observe(fast, list(...))))
    expect_true(identical(seen, plain, num.eq = FALSE))
    expect_identical(passes > 50, shared && threads > 1L)
  }
  jit_report(fast)$threads
}

x <- sin(1:200) * 10^(1:200 %% 9)

test_that("independent passes run on threads, and the report says so", {
  said <- expect_shared_like_r(x = x, function(x) {
    out <- numeric(length(x))
    for (i in seq_along(x)) out[i] <- sqrt(abs(x[i]))
    list(out, i)
  })
  expect_match(said, "passes ran on 7 threads", all = FALSE)
})

test_that("passes over a range that is given to the loop change their own elements", {
  said <- expect_shared_like_r(x = x, at = 3:200, function(x, at) {
    for (i in at) x[i] <- sqrt(abs(x[i]))
    x
  })
  # The first pass copies `x`.
  expect_match(said, "^197 passes ran", all = FALSE)
})

test_that("sums are added in order, and searches keep the first of a tie", {
  expect_shared_like_r(x = x, function(x) {
    total <- best <- 0
    count <- 0L
    for (i in seq_along(x)) {
      for (j in 1:i) total <- total + x[i] * x[j]
      if (x[i] > 0) count <- count + 1L
      if (i %% 50 > best) {
        best <- i %% 50
        where <- i
      }
    }
    list(total, count, best, where)
  })
})

test_that("passes may call functions and make vectors, of which the last pass's remain", {
  expect_shared_like_r(m = matrix(x, 100L), function(m) {
    spread <- function(v) max(v) - min(v)
    for (i in seq_len(nrow(m))) {
      v <- sort(c(m[i, ], i))
      m[i, 1L] <- v[[1L]]
    }
    list(m, v, vapply(seq_len(nrow(m)), function(i) spread(cumsum(m[i, ])), 0))
  })
  expect_shared_like_r(x = x[1:80], function(x) sapply(x, function(v) sum(exp(-abs(x - v)))))
  expect_shared_like_r(x = x[1:80], function(x) lapply(x, function(v) sum(abs(x - v) < 0.1)))
  expect_shared_like_r(x = x[1:80], function(x) Map(function(v, w) sum(x * v) - w, x, rev(x)))
  expect_shared_like_r(m = matrix(x, 100L), function(m) apply(m, 1L, function(v) sum(v * v)))
})

test_that("calls that give vectors, matrices and lists run on threads", {
  results <- expression(
    x * v, x > v, seq_along(x) + 1L, x[x > v], c(low = v - 1, high = v + 1), matrix(x + v, 8L), x,
    if (v > 0) x - v else NULL, list(v, x), list(scaled = x * v, inner = list(n = 1L, none = NULL))
  )
  for (result in results) {
    f <- eval(bquote(function(x) lapply(x, function(v) .(result))))
    expect_shared_like_r(f, x = x[1:80])
  }
  expect_shared_like_r(x = x[1:80], function(x) sapply(x, function(v) cumsum(x - v)))
  expect_shared_like_r(x = x[1:80], function(x) Map(function(v, w) x * v - w, x, rev(x)))
})

test_that("vectors from threads are each their own, and stop at a call that warns", {
  expect_shared_like_r(x = x[1:80], function(x) {
    out <- lapply(seq_along(x), function(i) if (i %% 2L == 0L) x else x + i)
    out[[1L]][1L] <- out[[2L]][1L] <- x[2L] <- 0
    list(out, x)
  })
  expect_shared_like_r(x = replace(abs(x), 150L, -1), function(x) {
    lapply(x, function(v) c(v, sqrt(v)) * 2)
  })
})

test_that("a fold of vectors stays on one thread", {
  expect_shared_like_r(x = x, shared = FALSE, function(x) Reduce(function(a, v) a / 2 + v, x, x))
})

test_that("a pass that fails leaves nothing of later passes", {
  expect_shared_like_r(x = replace(x, 150L, NA), function(x) {
    out <- numeric(length(x))
    total <- 0
    on.exit(print(list(out, total, i)))
    for (i in seq_along(x)) {
      out[i] <- i
      total <- total + i / 3
      if (i == 120L) out[i] <- as.integer("warns")
      if (x[i] > 0) out[i] <- -i
    }
  })
})

test_that("a count overflows at the pass at which it does in R", {
  expect_shared_like_r(n = 200L, function(n) {
    count <- 0L
    for (i in seq_len(n)) count <- count + 11000000L
    count
  })
})

test_that("the report names what passes depend on each other through", {
  said <- expect_shared_like_r(x = x, shared = FALSE, function(x) {
    for (i in 2:length(x)) if (x[i - 1L] > 0) x[i] <- -x[i]
    x
  })
  expect_match(said, "depend on each other through `x`", all = FALSE)
  said <- expect_shared_like_r(x = x, shared = FALSE, function(x) {
    for (i in seq_along(x)) x[i] <- runif(1L)
    x
  })
  expect_match(said, "draws random numbers", all = FALSE)
})

test_that("loops that are nearly independent do what they do in R", {
  seeds <- seq_len(scaled(90))
  outcomes <- Map(try_threads, seeds, rep_len(c(2L, 7L, 2L, 7L, 1L), length(seeds)))
  expect_identical(which(!vapply(outcomes, `[[`, NA, "is_right")), integer())
  expect_gt(mean(vapply(outcomes, `[[`, 0, "passes") > 0), 0.6)
})

test_that("scripts share their loops out too", {
  code <- "
    double table[300][40];
    int hits;
    int depth(int n) { return n < 2 ? 1 : depth(n / 2) + depth(n / 3); }
    double f(int n) {
      double sum = 0;
      long hash = 0;
      hits = 0;
      for (int i = 1; i <= n; i++) {
        for (int j = 0; j < 40; j++) table[i][j] = sin(i * j);
        sum += table[i][7] / 3;
        hash = (hash * 31 + depth(i)) % 1000003;
        if (i % 3 == 0) hits++;
      }
      return sum + hash + hits + table[n / 2][3];
    }"
  slow <- script_function(code, engine = "interpreter")
  for (threads in c(1L, 2L, 7L)) {
    with_threads(threads, {
      fast <- script_function(code)
      passes <- passes_on_threads(expect_identical(fast(299L), slow(299L)))
      expect_identical(passes > 200, threads > 1L)
      expect_identical(observe(fast, list(310L))$conditions, observe(slow, list(310L))$conditions)
    })
  }
})

test_that("the option sets the number of threads, and anything but a count means one", {
  counted <- function(value) with_threads(value, thread_counts()[["threads"]])
  expect_identical(counted(3), 3)
  for (odd in list(0L, -2, NA, NaN, "2", c(2, 3), sum)) expect_identical(counted(odd), 1)
})

test_that("the default heeds the limits that R users set", {
  with_variables <- function(...) {
    old <- Sys.getenv(names(c(...)))
    on.exit(do.call(Sys.setenv, as.list(old)))
    Sys.setenv(...)
    most_threads()
  }
  expect_identical(with_variables(OMP_THREAD_LIMIT = "3", `_R_CHECK_LIMIT_CORES_` = "false"), 3L)
  expect_identical(with_variables(OMP_THREAD_LIMIT = "none", `_R_CHECK_LIMIT_CORES_` = "TRUE"), 2L)
  expect_identical(most_threads(c("R", "-e", "parallel:::.workRSOCK()")), 1L)
})

test_that("a forked child uses one thread, or new ones if it is asked to", {
  skip_on_os("windows")
  f <- function(x) vapply(x, function(v) exp(-abs(v)), 0)
  run <- function(threads) with_threads(threads, passes_on_threads(jit_trial(f)(x)))
  expect_gt(run(2L), 0)
  passes <- parallel::mclapply(list(NULL, 2L), run, mc.cores = 2L)
  expect_identical(unlist(passes) > 0, c(FALSE, TRUE))
})

test_that("only R's thread tells closures apart", {
  steps <- list(function(x) x + 1, function(x) x * 2, function(x) -x, function(x) x^2)
  f <- function(n) {
    total <- 0
    for (i in seq_len(n)) total <- total + steps[[i %% 4 + 1]](i)
    total
  }
  with_threads(7L, expect_like_r(f, list(20000L), times = 30L, prepare = jit_trial))
})

# A generator of loops whose passes are independent, or nearly so.

# Has the loops that `code` compiles use this many threads at once, however short they are.
with_threads <- function(threads, code) {
  old <- options(rbc.threads = threads)
  on.exit({
    options(old)
    .Call(C_use_threads_eagerly, FALSE)
  })
  .Call(C_use_threads_eagerly, TRUE)
  code
}

passes_on_threads <- function(code) {
  before <- thread_counts()[["passes"]]
  code
  thread_counts()[["passes"]] - before
}

shared_number <- function(depth) {
  if (depth <= 0L) {
    return(pick(quote(x[i]), quote(y[i]), quote(i), quote(k[i]), 2L, 0.5, quote(t)))
  }
  number <- function() shared_number(depth - 1L)
  pick(
    call(pick("+", "-", "*", "max"), number(), number()),
    call(pick("sin", "abs", "floor", "twice"), number()),
    call(pick("sqrt", "lgamma"), call("+", call("abs", number()), 1)),
    call("if", shared_test(depth - 1L), number(), number()),
    pick(quote(x[k[i]]), quote(m[i, 2L]), quote(fib(k[i] %% 5L)), quote(items[[k[i]]][2L])),
    call(pick("sum", "max", "mean", "which.min", "inner"), shared_vector(depth - 1L))
  )
}

shared_vector <- function(depth) {
  pick(
    quote(m[i, ]), quote(y[seq_len(k[i] + 1L)]), quote(items[[k[i]]]),
    bquote(c(.(shared_number(depth)), x[i], 1)), bquote(m[i, ] * .(shared_number(depth))),
    quote(sort(m[i, ] - x[i])), quote(cumsum(m[i, ])), quote(rev(rep(x[i] + 0:1, k[i]))),
    quote(matrix(x[i], 2L, 2L)[, 1L]), quote(m[i, ][m[i, ] > -9])
  )
}

shared_test <- function(depth) {
  pick(
    call(pick("<", ">"), shared_number(depth), shared_number(0L)),
    bquote(i %% .(pick(2L, 7L)) == 0L), bquote(i == .(sample.int(60L, 1L)))
  )
}

independent_step <- function() { # nolint: cyclocomp_linter. The branches are quoted.
  number <- shared_number(sample.int(2L, 1L))
  test <- shared_test(1L)
  pick(
    bquote(out[i] <- .(number)), bquote(out[i] <- out[i] + .(number)),
    bquote(if (.(test)) out[i] <- .(number)), bquote(out[n + 1L - i] <- .(number)),
    bquote(for (j in 1:3) rows[i, j] <- rows[i, j] + .(number) * j),
    bquote(for (j in 1:3) columns[j, i] <- .(number) - j),
    bquote(for (j in i:n) square[.(pick(quote(i), quote(j))), i] <- x[j]),
    bquote(rows[i, ] <- m[i, ] * .(number)), bquote(flat[2 * i - .(pick(0, 1))] <- .(number)),
    bquote(for (j in 1:2) flat[(i - 1L) * 2L + j] <- .(number)),
    bquote(total <- total + .(number)), bquote(total <- total * 0.5 - .(number)),
    bquote(for (j in seq_len(k[i])) total <- total + y[j] * x[i]),
    bquote(if (.(test)) count <- count + 1L), bquote(count <- count + k[i]),
    bquote(for (j in 1:k[i]) if (x[j] > 0) tally <- tally + 1),
    bquote(bins[k[i]] <- bins[k[i]] + .(number)), bquote(bins[k[i]] <- .(number)),
    bquote(if (.(test)) last <- .(number)), bquote(best <- max(best, .(number))),
    bquote(if ((score <- floor(.(number))) > best) {
      best <- score
      where <- i
    }),
    bquote({
      v <- .(shared_vector(1L))
      v[1L] <- v[2L] + 1
      out[i] <- sum(v * v)
    }),
    bquote({
      for (j in 1:3) scratch[j] <- m[i, j] * .(number)
      out[i] <- scratch[1L] + scratch[3L]
    }),
    bquote(if (.(test)) kept <- .(shared_vector(0L)))
  )
}

# What makes a pass depend on another, need R, or leave.
disturbing_step <- function() {
  late <- bquote(i == .(sample(20:60, 1L)))
  pick(
    quote(out[i] <- out[max(i - 1L, 1L)] + x[i]), quote(out[i] <- out[k[i]] + 1),
    quote(out[i] <- alias[n + 1L - i]), quote(out[i] <- inner(out)), quote(out[i] <- sum(out)),
    quote(out[i] <- spoil(x) + x[1L]), quote(x[i] <- y[k[i]] + 1), quote(flat[i + k[i]] <- i),
    quote(for (j in 1:3) square[i, j] <- square[j, i] + 1), quote(out[i] <- total),
    quote(for (j in 1:3) flat[i + j] <- flat[i + j] + i), quote(out[i] <- last),
    quote(for (j in 1:3) flat[(i - 1L) * 2L + j %% (3L + (i == 30L))] <- i),
    quote(out[i] <- scratch[2L]), quote(scratch[k[i] %% 3L + 1L] <- scratch[1L] + x[i]),
    bquote(if (.(late)) alias <- out), bquote(if (.(late)) note(i)), bquote(if (.(late)) break),
    bquote(if (.(late)) warning("late ", total)), bquote(if (.(late)) stop(sum(out), count)),
    bquote(if (.(late)) out[i] <- runif(1)), bquote(if (.(late)) count <- count + 2147483000L),
    bquote(if (.(late)) t <- t + 1), bquote(if (.(late)) out[n + 5L] <- 1),
    bquote(if (.(late)) next),
    quote(if (x[i] > 0) flat[(count <- count + 1L) %% 99L + 1L] <- i)
  )
}

shared_callees <- quote({
  twice <- function(v) 2 * v
  fib <- function(v) if (v < 2L) v else fib(v - 1L) + fib(v - 2L)
  note <- function(v) notes <<- notes + v
  spoil <- function(v) v[1L] <- v[1L] + 1
  inner <- function(v) {
    s <- 0
    for (e in v) s <- s + e
    s
  }
})

# A program for `run_case()`. Its variables lie around `f`, so they can be seen after an error too.
nearly_independent_program <- function() {
  steps <- replicate(sample.int(3L, 1L), independent_step())
  if (stats::runif(1L) < 0.5) steps <- sample(c(steps, disturbing_step()))
  pass <- as.call(c(quote(`{`), steps))
  loop <- pick(
    bquote(for (i in seq_len(n)) .(pass)), bquote(for (i in 2:n) .(pass)),
    bquote(for (round in 1:2) for (i in 1:n) .(pass)), bquote(for (i in order(y)) .(pass)),
    bquote(for (i in n:1) .(pass)),
    bquote(mapped <- lapply(seq_len(n), function(i) .(shared_vector(1L)))),
    bquote(mapped <- lapply(seq_len(n), function(i) {
      total <<- total + .(shared_number(1L))
      list(a = .(shared_vector(1L)), b = .(pick(quote(total), shared_number(1L))))
    })),
    bquote(mapped <- vapply(seq_len(n), function(i) .(shared_number(2L)) + 0, 0))
  )
  n <- 60L
  data <- list(x = stats::rnorm(n), y = stats::rnorm(n), k = sample.int(8L, n, TRUE))
  odd <- data
  odd[[pick("x", "y", "k")]][sample(30:n, 1L)] <- NA
  m <- matrix(stats::rnorm(3L * n), n)
  code <- bquote(function(x, y, k) {
    on.exit(seen <<- as.list(environment(), sorted = TRUE))
    out <- alias <- .(pick(quote(numeric(n)), quote(x), quote(y + 0)))
    flat <- numeric(2L * n + 9L)
    bins <- numeric(8L)
    scratch <- numeric(3L)
    rows <- m
    columns <- t(m)
    square <- matrix(0, n, n)
    total <- tally <- last <- t <- 0
    count <- where <- 0L
    best <- -Inf
    .(loop)
    NULL
  })
  function() {
    around <- list2env(list(n = n, m = m, notes = 0, items = lapply(1:8, function(i) i + 0:i / 3)))
    parent.env(around) <- globalenv()
    eval(shared_callees, around)
    list(f = eval(code, around), calls = list(data, data, odd, data))
  }
}

# Whether a generated program does what it does in R, and how many of its passes ran on threads.
try_threads <- function(seed, threads) {
  set.seed(seed)
  program <- nearly_independent_program()
  passes <- passes_on_threads(fast <- with_threads(threads, run_case(program, jit_trial)))
  plain <- run_case(program, byte_compile)
  seen <- lapply(list(fast, plain), function(run) without_nan(run$observations))
  list(is_right = identical(seen[[1L]], seen[[2L]], num.eq = FALSE), passes = passes)
}

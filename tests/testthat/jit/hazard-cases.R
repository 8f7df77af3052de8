# What changes behind native code's back, and what only the running R can say.

case("wrappers/data-swapped-in-a-pure-call", function() {
  square <- function(n) { holder <- list(v = seq_len(n * n) + 0); structure(holder$v, dim = c(n, n)) }
  list(f = function(side) {
    x <- square(side); s <- 0
    for (i in 1:60) {
      s <- s + x[1]
      if (i %% 20 == 0) { size <- norm(x, "M"); litter <- lapply(1:4, function(k) numeric(3e6)) }
      s <- s + x[1 + i %% 7]
    }
    s
  }, calls = list(list(10), list(10), list(2100)))
})

case("wrappers/sequence-swapped-and-old-data-changed", function() {
  list(f = function() {
    holder <- list(v = seq_len(400) + 0); x <- structure(holder$v, dim = c(20, 20)); s <- 0
    for (v in x) { s <- s + v; if (v %% 50 == 0) { do.call(norm, list(x)); holder$v[] <- -1 } }
    s
  }, calls = rep(list(list()), 6))
})

case("wrappers/more-than-are-watched", function() {
  list(f = function(n) {
    all <- lapply(seq_len(n), function(k) sort(c(k, 3, 1) + 0.5)); s <- 0
    for (pass in 1:3) for (x in all) s <- s + x[3] + nchar(trimws(x[1]))
    s
  }, calls = list(list(200L)))
})

case("finalizers/assignments-are-kept", function() {
  count <- 0
  list(f = function(n) {
    for (k in 1:50) reg.finalizer(new.env(), function(e) count <<- count + 1e6)
    for (i in seq_len(n)) { count <<- count + 1; text <- trimws(strrep("a", 5e3 + i)); for (j in 1:500) count <<- count + 0 }
    gc()
    count
  }, calls = list(list(100L), list(3000L)))
})

case("generator/seed-assigned-by-any-route", function() {
  list(f = function(n, route) {
    out <- numeric(n); seed <- .Random.seed; top <- globalenv(); name <- ".Random.seed"
    for (i in seq_len(n)) {
      switch(route, assign(".Random.seed", seed, envir = .GlobalEnv), top$.Random.seed <- seed, top[[name]] <- seed, .Random.seed <<- seed)
      out[i] <- runif(1)
    }
    out
  }, calls = lapply(1:4, function(route) list(300L, route)))
})

case("generator/locked-seed", function() {
  list(f = function(n) {
    on.exit(unlockBinding(".Random.seed", globalenv())); s <- 0; seed <- .Random.seed
    for (i in seq_len(n)) { if (i == 250L) lockBinding(".Random.seed", globalenv()); s <- s + runif(1); if (i > 250L) cat(i) }
    s
  }, calls = list(list(200L), list(300L)))
})

case("generator/box-muller-is-not-rewound", function() {
  list(f = function(n) {
    RNGkind(normal.kind = "Box-Muller"); on.exit(RNGkind(normal.kind = "default"))
    list(replicate(n, { x <- rnorm(5); top <- max(x); if (top > 1) quantile(x, 0.9, type = 6, names = FALSE) else top }),
         vapply(seq_len(n), function(i) sum(rnorm(3, c(0, 0, if (i %% 9 == 0) NA else 1)), na.rm = TRUE), 0))
  }, calls = list(list(300L)))
})

case("generator/a-draw-gives-nan", function() {
  list(f = function(n, small) {
    x <- matrix(0, n, 4)
    for (i in seq_len(n)) x[i, ] <- c(rf(1, small, small), rgeom(1, small^134), rnbinom(1, 2, small^134), rt(1, small))
    x
  }, calls = list(list(200L, 0.99), list(300L, 0.005)))
})

case("arguments/rebinds-itself", function() {
  twice <- function(x = { x <- 1; 42 }) c(x, x)
  list(f = function(n) { for (k in seq_len(n)) last <- twice(); last }, calls = list(list(5000L)))
})

case("arguments/real-promise-rebinds-itself", function() {
  list(f = function(x = reset(), y = { rm(y); 7 }) {
    reset <- function() { x <<- 1; 42 }; s <- 0
    for (i in 1:30) s <- s + i
    c(x, x, s, y, exists("y", inherits = FALSE))
  }, calls = rep(list(list()), 40))
})

case("arguments/rebinds-itself-inside-sapply", function() {
  list(f = function(x = { x <- 1; 42 }) sapply(1:50, function(i) x), calls = rep(list(list()), 3))
})

case("arguments/unused-one-never-ends", function() {
  spin <- function(k) { while (k > 0) k <- k + 1e-3; k }
  g <- function(d, b) if (d == 0) 0 else if (d < 0) b else 1 + g(d - 1, spin(d))
  list(f = function(n) {
    setTimeLimit(cpu = 20, transient = TRUE); on.exit(setTimeLimit()); s <- 0
    for (i in seq_len(n)) for (j in 1:20) s <- s + j
    for (i in seq_len(n)) s <- s + g(20, 1) + length(lapply(seq_len(i %% 3), function(e, k) e, spin(1)))
    for (i in seq_len(n)) s <- s + length(lapply(seq_len(n - n), function(e, k) k, spin(1)))
    s
  }, calls = list(list(300L)))
})

case("arguments/unused-before-an-error", function() {
  spin <- function(k) { while (k > 0) k <- k + 1e-3; k }
  g <- function(d, b, last) if (d == last) stop("at ", d) else if (d == 0) b else b + g(d - 1, spin(d == last + 1), last)
  list(f = function(n, last) {
    setTimeLimit(cpu = 20, transient = TRUE); on.exit(setTimeLimit()); s <- 0
    for (i in seq_len(n)) s <- s + g(20, 1, last)
    s
  }, calls = list(list(300L, -5), list(1L, 3)))
})

case("frames/internal-that-reads-the-context", function() {
  call_of <- function(which) .Internal(sys.call(which))
  middle <- function(caller = call_of(sys.parent())) caller
  top <- function() middle()
  list(f = function(n) { s <- 0; for (i in seq_len(n)) for (j in 1:20) s <- s + j; unique(vapply(seq_len(n), function(i) deparse(top()), "")) },
       calls = list(list(5000L)))
})

case("arguments/unused-one-is-huge", function() {
  g <- function(d, b, size) if (d == 0) 0 else if (d < 0) b else 1 + g(d - 1, numeric(size), size)
  h <- function(d, b) if (d == 0) 0 else if (d < 0) b else 1 + h(d - 1, b)
  list(f = function(n, size) {
    s <- 0
    for (i in seq_len(n)) for (j in 1:20) s <- s + j
    for (i in seq_len(n)) s <- s + g(20, 1, size) + do.call(h, list(9, quote(rep(0, size))))
    s
  }, calls = list(list(300L, 2), list(300L, 2e9)))
})

case("arguments/operators-ignore-names", function() {
  list(f = function(n) {
    s <- 0; x <- c(1, 2, 3)
    for (i in seq_len(n)) s <- s + `%%`(e2 = i, e1 = 7) + `%/%`(e2 = i, 3) + length(`:`(to = i, from = 2)) + log(base = 2, i)
    s
  }, calls = list(list(300L)))
})

case("assumptions/method-replaces-another-value", function() {
  mean.numeric <- NULL
  list(f = function(method) {
    mean.numeric <<- method; on.exit(mean.numeric <<- NULL); s <- 0
    for (i in 1:300) s <- s + mean(c(1, 2, i))
    s
  }, calls = list(list(NULL), list(NULL), list(function(x, ...) 2), list(NULL), list(stats::mad)))
})

case("assumptions/one-body-in-two-environments", function() {
  g <- eval(quote(function(x, by = x * 3) x * 2 + by + pi), globalenv())
  elsewhere <- function(...) `environment<-`(g, list2env(list(...), parent = globalenv()))
  list(f = function(n, h) { s <- 0; for (i in seq_len(n)) s <- s + h(i); s },
       calls = list(list(5000L, g), list(5000L, elsewhere(`*` = `+`)), list(5000L, elsewhere(pi = 3)), list(5000L, g)))
})

case("assumptions/partial-arguments-option", function() {
  g <- function(value, scale = 1) value * scale
  list(f = function(warns) {
    old <- options(warnPartialMatchArgs = warns); on.exit(options(old)); s <- 0
    for (i in 1:100) s <- s + g(i, sc = 2)
    s
  }, calls = list(list(FALSE), list(TRUE), list(FALSE)))
})

case("oracle/na-and-nan-in-reductions", function() {
  list(f = function(x) { for (i in 1:300) out <- c(sum(x), mean(x), prod(x), sum(x * 1), sum(x[2], x[3]), max(x)); list(out, is.nan(out)) },
       calls = lapply(list(c(1, 2, 3), c(1, NaN, NA), c(1, NA, NaN), c(Inf, -Inf, NA)), list))
})

case("oracle/vectors-long-enough-to-poll-in", function() {
  list(f = function(n) {
    x <- seq_len(n) / 7; m <- matrix(x, 100); s <- 0
    for (i in 1:12) { y <- sqrt(x) + i; s <- s + sum(y * x) + max(m / seq_len(100)) + which.max(y - x) + any(y < i) }
    c(s, y[n])
  }, calls = list(list(300L), list(300000L)))
})

case("oracle/maths-near-zero", function() {
  list(f = function(x) {
    for (i in 1:20) whole <- c(exp(x), cos(x), sin(x), tan(x), expm1(x), log1p(x), asin(x), atan(x))
    bare <- named <- x
    for (i in seq_along(x)) { bare[i] <- exp(x[[i]]) + cos(x[[i]]); named[i] <- exp(x[i]) + cos(x[i]) }
    list(whole, bare, named)
  }, calls = list(list(c(a = 1, b = 2) / 3), list(stats::setNames(10^seq(-17, -3, length.out = 5000), 1:5000))))
})

case("oracle/serialised-bytes", function() {
  list(f = function(n) {
    joined <- assigned <- numeric(); named <- c(a = 0); stack <- list(); held <- list(v = 1); many <- rep(list(0), 40)
    for (i in seq_len(n)) {
      joined <- c(joined, i); assigned[i] <- i; named[paste0("k", i)] <- i; held$v <- c(held$v, i)
      stack[[length(stack) + 1L]] <- i; stack[[length(stack) + 1L]] <- i; stack[[length(stack)]] <- NULL
      picked <- which(joined > n / 2 + i %% 5); many[[i %% 40 + 1]] <- c(many[[i %% 40 + 1]], i)
    }
    lapply(list(joined, assigned, named, stack, held, picked, many), serialize, NULL, version = 2)
  }, calls = list(list(300L), list(19L), list(20L), list(8L)))
})

case("oracle/lock-binding-after-a-loop", function() {
  list(f = function(x) { best <- 0; for (v in x) best <- max(best, v); lockBinding("best", environment()); best },
       calls = list(list(sin(1:3000))))
})

case("oracle/logical-as-a-length", function() {
  list(f = function(n) {
    s <- 0
    for (i in seq_len(n)) { k <- if (i %% 2) 2 else if (i < n) 1L else TRUE; s <- s + length(numeric(k)) }
    s
  }, calls = list(list(300L)))
})

case("oracle/huge-negative-subscript", function() {
  list(f = function(x, at) { out <- NULL; for (i in seq_along(at)) out <- x[at[i]]; out },
       calls = lapply(c(-1e19, 1e19, -2^63, -Inf), function(last) list(2, c(rep(c(1, 2), 200), last))))
})

case("oracle/round-to-no-digits", function() {
  list(f = function(all) { out <- NULL; for (x in all) out <- list(round(x, x), signif(x, x)); out },
       calls = list(list(c(rep(list(c(1.5, 2.5)), 500), list(numeric())))))
})

case("jumps/an-argument-assigns-and-then-goes-to-the-next-pass", function() {
  list(f = function(n) { total <- 0; for (j in seq_len(n)) { if (j %% 7 == 0) tryCatch({ total <- total + 1000; next }); total <- total + 1 }; total },
       calls = list(list(700L)))
})

case("jumps/a-callee-assigns-and-then-fails", function() {
  count <- 0
  note <- function(i, last) { cat(""); count <<- count + 1000; if (i == last) stop("enough") }
  list(f = function(last) { try(for (i in 1:900) { count <<- count + 1; note(i, last) }, silent = TRUE); count },
       calls = list(list(800), list(500)))
})

case("loops/a-call-that-loops-opens-the-pass", function() {
  list(f = function(route) {
    x <- 1:3; k <- 0
    if (route == 1) repeat { x <- sapply(x, function(v) v + 1); k <- k + 1; if (k >= 5) return(x * 100) }
    if (route == 2) repeat { x <- vapply(1:3, function(i) runif(1), 0); if (sum(x) > 2.5) break }
    if (route == 3) while (Reduce(function(a, b) a + b, x) < 1e6) x <- x * 2
    x
  }, calls = lapply(1:3, list))
})

case("names/the-text-NA-meets-a-missing-name", function() {
  list(f = function(n) {
    l <- list()
    for (i in seq_len(n)) l[[if (i < n - 1) paste0("k", i %% 5) else if (i < n) NA_character_ else "NA"]] <- i
    l
  }, calls = list(list(1e5)))
})

case("wrappers/attributes-of-a-long-argument", function() {
  tagged <- function(x, i) { attr(x, "tag") <- i; if (i %% 7 == 0) x[2] <- -1; x }
  list(f = function(x) {
    s <- 0
    for (i in 1:60) { y <- tagged(x, i); s <- s + y[2] + x[2] + attr(y, "tag"); x[2] <- x[2] + 1 }
    list(s, x[1:3], attributes(x), y[1:3])
  }, calls = list(list(seq_len(5000) / 3), list(seq_len(5000))))
})

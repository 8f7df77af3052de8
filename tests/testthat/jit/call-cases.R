# Calls, frames, the apply family, lists, environments, data frames and growth.

case("frames/error-names-the-callee", function() {
  check <- function(v, limit) if (v > limit) stop("too large: ", v) else v
  list(f = function(n) { s <- 0; for (i in seq_len(n)) s <- s + check(i * 2, 600); s }, calls = list(list(200L), list(400L)))
})

case("frames/undefined-variable-names-the-caller", function() {
  list(f = function(n) { for (i in seq_len(n)) { z <- Sys.getenv("none"); if (i > 50L) z <- c(z, nowhere) }; z },
       calls = rep(list(list(60L)), 6))
})

case("frames/calls-seen-from-an-argument", function() {
  stack <- function(look) if (look) vapply(tail(sys.calls(), 4), function(call) deparse(call)[1], "") else 0
  outer <- function(a, b) { k <- a + 1; r <- b; if (is.character(r)) cat(r, k, sep = "\n"); k }
  list(f = function(n) { s <- 0; for (i in seq_len(n)) s <- s + outer(runif(1), identity2(stack(i == 70L))); s },
       calls = list(list(80L)), also = identity2 <- function(x) x)
})

case("frames/on-exit-in-a-callee", function() {
  log <- integer()
  g <- function(i) { on.exit(log <<- c(log, i)); if (i == 55L) stop("no"); i }
  list(f = function(n) { s <- 0; for (i in seq_len(n)) s <- s + g(i); s }, calls = list(list(50L), list(60L)))
})

case("frames/match-call-and-recall", function() {
  g <- function(n, ...) if (n == 77) deparse(match.call()) else if (n > 90) Recall(n - 20) else n
  list(f = function(n) { r <- list(); for (i in seq_len(n)) r[[i]] <- g(i + 0); r }, calls = list(list(100L)))
})

case("frames/generic-with-a-loop-in-its-method", function() {
  area <- function(x, ...) UseMethod("area")
  area.default <- function(x, ...) { s <- 0; for (v in x) s <- s + v; s }
  area.square <- function(x, ...) NextMethod()^2
  list(f = function(n) { s <- 0; for (i in seq_len(n)) { for (j in 1:9) s <- s + j; s <- s + area(structure(1:5, class = "square")) }; s },
       calls = list(list(60L)))
})

case("frames/closure-of-a-callee-is-resumed", function() {
  g <- function(v) { total <- 0L; add <- function(k) total <<- total + k; for (j in 1:3) add(v); total }
  list(f = function(x) { s <- 0; for (v in x) s <- s + g(v); s }, calls = list(list(c(1:60, 1000000000L, 2L))))
})

case("frames/closure-factory", function() {
  counter <- function(step) { k <- 0; function() k <<- k + step }
  list(f = function(n, step) { tick <- counter(step); s <- 0; for (i in seq_len(n)) s <- s + tick(); s },
       calls = list(list(60L, 1), list(60L, 2), list(60L, 3L), list(60L, 4)))
})

case("frames/draws-in-arguments-are-not-repeated", function() {
  list(f = function(sd) { x <- sd; for (i in seq_along(sd)) x[i] <- round(rnorm(1, runif(1), sd[i]) + sqrt(sd[i]), 2); x },
       calls = list(list(c(rep(1, 60), -1, 1, NA, 1))))
})

case("frames/draw-in-a-subscript", function() {
  list(f = function(n) { x <- integer(5); for (i in seq_len(n)) x[sample.int(if (i > 70L) 9L else 5L, 1L)] <- i; x }, calls = list(list(90L)))
})

case("frames/partial-and-dotted-arguments", function() {
  g <- function(value, weight = 2, ..., offset = 1) value * weight + offset
  list(f = function(n) { s <- 0; for (i in seq_len(n)) s <- s + g(w = 3, i) + g(i, , stop("unused"), offset = 0) + g(i, off = 9); s }, calls = list(list(60L)))
})

case("frames/deep-recursion-fails-as-in-r", function() {
  down <- function(n) if (n == 0) 0 else 1 + down(n - 1)
  list(f = function(n) tryCatch(down(n), error = function(e) "too deep"), calls = list(list(100), list(500), list(1e6)))
})

case("frames/ackermann-and-tarai", function() {
  ack <- function(m, n) { if (m == 0) return(n + 1); if (n == 0) return(ack(m - 1, 1)); ack(m - 1, ack(m, n - 1)) }
  tarai <- function(x, y, z) if (x <= y) y else tarai(tarai(x - 1, y, z), tarai(y - 1, z, x), tarai(z - 1, x, y))
  list(f = function() c(ack(2, 30), tarai(40, 20, 0)), calls = list(list(), list()))
})

case("frames/stopifnot-in-a-callee", function() {
  g <- function(v) { stopifnot(is.numeric(v), "v is too large" = v < 70); v }
  list(f = function(n) { s <- 0; for (i in seq_len(n)) s <- s + g(i); s }, calls = list(list(60L), list(80L)))
})

case("frames/loop-context-and-eval", function() {
  list(f = function(n) { s <- 0; for (i in seq_len(n)) { for (j in 1:20) s <- s + j; eval(quote(if (i %% 7 == 0) s <- -s)); tryCatch(if (i == 50L) break, error = identity) }; c(s, i) },
       calls = list(list(80L)))
})

case("frames/function-in-a-list-and-by-namespace", function() {
  list(f = function(n) { x <- 0; model <- list(step = function(x) x / 2 + 1, link = exp); for (i in seq_len(n)) { if (i == 50L) model$step <- function(x) -x; x <- model$step(x) + stats::dnorm(x) * model$link(-1) }; x },
       calls = list(list(80L)))
})

case("frames/local-that-hides-a-function", function() {
  g <- function(t) { c <- t + 1; exp <- 2; c(c, exp(exp))[2] + t }
  list(f = function(n) { max <- 0; for (i in seq_len(n)) max <- max(max, g(i)); max }, calls = list(list(60L)))
})

case("apply/types-and-names", function() {
  list(f = function(x) list(
    sapply(x, function(v) v), lapply(x, function(v) c(v, v)), vapply(x, function(v) is.na(v), NA),
    sapply(x, function(v) if (is.na(v)) "none" else v), sapply(x, function(v) c(a = v, b = v)),
    sapply(x, function(v) NULL), sapply(x, function(v) c(k = v)), sapply(x, function(v) v, USE.NAMES = FALSE)
  ), calls = rep(list(list(1:5), list(c(a = 1.5, b = NA)), list(c("u", "v", NA)), list(list(1, 2L)), list(integer()), list(7)), 2))
})

case("apply/error-after-draws", function() {
  list(f = function(n, bad) sapply(seq_len(n), function(i) { u <- runif(1); if (i == bad) stop("at ", i); u + i }),
       calls = list(list(50L, 0L), list(50L, 30L), list(9000L, 8000L), list(50L, 1L), list(50L, 0L)))
})

case("apply/warning-and-effects", function() {
  total <- 0L
  list(f = function(x) vapply(x, function(v) { total <<- total + 1L; v * v }, numeric(1)), calls = list(list(1:50), list(c(1:50, 50000L, 3L))))
})

case("apply/callee-sees-its-frames", function() {
  list(f = function(n) lapply(seq_len(n), function(i) if (i == 40L) list(sys.call(), parent.frame()$i, substitute(i)) else i), calls = list(list(30L), list(50L)))
})

case("apply/wrong-type-for-vapply", function() {
  list(f = function(n) vapply(seq_len(n), function(i) if (i > 40L) 0.5 else i, 0L), calls = list(list(30L), list(50L), list(50L)))
})

case("apply/extra-arguments-and-nesting", function() {
  g <- function(a, b, power = 1) (a * b)^power
  list(f = function(n) { s <- 0; for (k in 1:5) s <- s + sapply(1:n, function(i) sapply(1:3, g, b = i, power = k)[2])[n]; s }, calls = list(list(20L), list(1L)))
})

case("apply/map-and-mapply", function() {
  list(f = function(x, y) list(Map(function(a, b) a + b, x, y), mapply(function(a, b) a * b, b = x, a = y), mapply(function(a, b) c(a, b), x, y, SIMPLIFY = FALSE)),
       calls = list(list(1:4, 5:8), list(c(p = 1, q = 2), c(3, 4)), list(1:4, 1:2), list(c(1L, 2000000000L), c(1L, 2000000000L))))
})

case("apply/reduce", function() {
  list(f = function(x) list(Reduce(function(a, b) a + b, x), Reduce(function(a, b) a / 2 + b, x, 0L), Reduce(function(a, b) c(a, b), x, NULL), Reduce(function(a, b) b, x, accumulate = TRUE)),
       calls = list(list(1:9), list(c(0.5, 2)), list(c(1:9, 2147483647L, 1L)), list(3L), list(list(1, 2:3, 4))))
})

case("apply/replicate", function() {
  list(f = function(n, limit) { k <- 0; r <- replicate(n, { k <- k + 1; u <- runif(1); if (u > limit) warning("high"); u + k }); list(r, k, replicate(2, c(k, 1)), replicate(2, k, simplify = FALSE)) },
       calls = list(list(50, 2), list(50, 0.9), list(0, 2), list(5000, 0.9995)))
})

case("apply/closures-made-in-a-map", function() {
  list(f = function(n) { s <- 0; for (k in 1:20) { s <- s + k; for (j in 1:9) s <- s + j; fs <- lapply(seq_len(n), function(i) function() i + k) }; sapply(fs, function(g) g()) }, calls = list(list(30L)))
})

case("apply/optim-and-integrate", function() {
  loss <- function(p, y) { s <- 0; for (v in y) s <- s + (v - p[1])^2 * exp(-p[2]) + p[2]; s }
  list(f = function(y) list(optim(c(0, 0), loss, y = y), integrate(function(x) exp(-x^2), 0, 1)$value), calls = list(list(c(1, 2, 4, 8, 3))))
})

case("lists/fields-come-and-go", function() {
  list(f = function(n) {
    p <- list(alpha = 1, beta = 2L); s <- 0
    for (i in seq_len(n)) {
      s <- s + p$al + p[["beta"]] + is.null(p$gamma)
      if (i == 40L) p$gamma <- "new"
      if (i == 50L) p$beta <- 0.5
      if (i == 60L) p$gamma <- NULL
      if (i == 70L) p$also <- 1
    }
    list(s, p)
  }, calls = list(list(65L), list(80L)))
})

case("lists/nested-updates-keep-copies-apart", function() {
  list(f = function(n) {
    one <- list(age = 0, history = c(0, 0)); agents <- list(one, one, one)
    for (i in seq_len(n)) {
      k <- i %% 3L + 1L
      agents[[k]]$age <- agents[[k]]$age + 1
      agents[[k]]$history[2] <- i
      if (i %% 10L == 0L) { kept <- agents; first <- agents[[1]]; age <- first$age }
    }
    list(one, agents, kept, first, age)
  }, calls = list(list(75L)))
})

case("lists/holds-itself", function() {
  list(f = function(n) { x <- list(1, 2); for (i in seq_len(n)) { x[[1]] <- i; if (i > n - 3L) x[[2]] <- x }; x }, calls = rep(list(list(40L)), 5))
})

case("environments/fields-and-methods", function() {
  account <- function() { self <- environment(); balance <- 0; deposit <- function(v) balance <<- balance + v; self }
  list(f = function(n) {
    a <- account(); e <- new.env(); e$v <- numeric(3)
    for (i in seq_len(n)) { a$deposit(i); a$balance <- a$balance / 2; e$v[2] <- a$balance; e[[letters[i %% 26L + 1L]]] <- i; if (i == 50L) old <- e$v }
    list(a$balance, as.list(e, sorted = TRUE), old)
  }, calls = list(list(80L), list(80L)))
})

case("environments/own-frame-as-a-value", function() {
  list(f = function(n) { e <- environment(); s <- 0; for (i in seq_len(n)) { s <- s + 1; e$s <- e$s * 1.01 + e$i }; s }, calls = list(list(80L)))
})

case("environments/locked-and-active", function() {
  list(f = function(n, how) {
    e <- new.env(); e$k <- 0
    for (i in seq_len(n)) {
      e$k <- e$k + 1
      if (i == 50L) if (how) lockBinding("k", e) else { rm("k", envir = e); makeActiveBinding("k", function(v) { cat("."); 1 }, e) }
    }
    e$k
  }, calls = list(list(55L, TRUE), list(55L, FALSE)))
})

case("data-frames/cells-and-columns", function() {
  d <- data.frame(price = as.numeric(1:60), held = 0L, note = "", group = factor(c("a", "b")))
  list(f = function(d) {
    for (i in 2:nrow(d)) {
      d$held[i] <- d$held[i - 1] + (d[i, "price"] > 30)
      d[i, "price"] <- d[["price"]][i] + d[i - 1, 2]
      if (d$held[i] > 20) d$note[i] <- "full"
      if (i == 58) d[i, "held"] <- 0.5
      if (i == 59) d[i + 2, "price"] <- as.integer(d$group[i])
    }
    list(d, names(attributes(d)))
  }, calls = list(list(d), list(d), list(structure(d, class = c("other", "data.frame")))))
})

case("data-frames/user-method", function() {
  list(f = function(n) {
    d <- data.frame(x = c(1, 2)); s <- 0
    for (i in seq_len(n)) { if (i == 50L) assign("$.data.frame", function(x, name) c(100, 200)); s <- s + d$x[2] }
    s
  }, calls = list(list(60L)))
})

case("growth/appending-leaves-copies-alone", function() {
  list(f = function(n) {
    x <- c(); l <- list(); s <- character(); named <- c(a = 1)
    for (i in seq_len(n)) {
      x <- c(x, if (i > 70L) i / 2 else i); l <- append(l, list(x[i])); s[length(s) + 1] <- letters[i %% 26L + 1L]
      named[s[i]] <- i
      if (i %% 25L == 0L) { kept <- list(x, l, s, named); x <- c(x, x)[seq_len(i)] }
    }
    list(x, l, s, named, kept)
  }, calls = list(list(60L), list(90L)))
})

case("growth/pending-operand-and-argument", function() {
  add <- function(x, v) { x <- c(x, v); x }
  list(f = function(n) { x <- 1; s <- 0; for (i in seq_len(n)) { s <- s + length(x + { x <- c(x, i); 0 }) + length(add(x, 0)) }; list(s, x) }, calls = list(list(60L)))
})

case("growth/stack-that-shrinks", function() {
  list(f = function(n) { st <- list(); top <- 0; for (i in seq_len(n)) { st[[length(st) + 1]] <- i; if (i %% 3 == 0) { top <- top + st[[length(st)]]; st[[length(st)]] <- NULL } }; list(st, top) },
       calls = list(list(90L)))
})

case("classes/parts-without-a-method", function() {
  list(f = function(n) {
    m <- structure(list(beta = 2, v = c(0, 0)), class = c("fit", "model")); e <- structure(new.env(), class = "box"); e$k <- 0
    for (i in seq_len(n)) {
      m$v[2] <- m$v[2] + m[["beta"]]; m$beta <- m$beta + 1; e$k <- e$k + m$beta
      if (i %% 20L == 0L) kept <- m
      if (i == 50L) class(m) <- "model"
      if (i == 70L) assign("$.model", function(x, name) c(-1, -2))
    }
    list(unclass(m), unclass(kept), e$k)
  }, calls = list(list(45L), list(60L), list(72L)))
})

case("classes/replacement-functions-in-a-callee", function() {
  shared <- c(a = 1, b = 2)
  make <- function(i) { r <- shared * i; names(r)[2] <- "z"; attr(r, "k") <- i; if (i == 55L) names(r) <- 1:3; out <- list(r = r); class(out) <- "result"; out }
  list(f = function(n) { all <- list(); for (i in seq_len(n)) all[[i]] <- make(i); all }, calls = list(list(50L), list(60L)))
})

case("environments/hash-table-functions", function() {
  list(f = function(keys) {
    e <- new.env(); hits <- 0
    for (k in keys) { if (exists(k, envir = e)) hits <- hits + length(get(k, envir = e)) else assign(k, nchar(k), envir = e) }
    list(hits, as.list(e, sorted = TRUE))
  }, calls = list(list(c(rep(c("p1", "p2", "p3"), 20), "sum", "hits", "k", "\u00e9", "")), list(c(rep(c("p1", "p2"), 30), NA))))
})

case("growth/field-that-is-appended-to", function() {
  list(f = function(n) {
    e <- new.env(); e$x <- c(1, 2); l <- list(x = c(1, 2))
    for (i in seq_len(n)) { e$x <- c(e$x, i); l$x <- c(l$x, i); if (i %% 25L == 0L) { old <- l; first <- e$x; l$y <- c(l$x, 0) } }
    list(e$x, l, old, first)
  }, calls = list(list(80L)))
})

case("apply/arguments-are-forced-in-their-frames", function() {
  loud <- function(v) { cat(vapply(tail(sys.calls(), 3), function(call) deparse(call)[1], ""), "\n"); v }
  g <- function(x, k, late) sapply(x, function(v) if (v > 40) v + late + runif(1) else v * k)
  list(f = function(n, bad) g(loud(seq_len(n) + runif(1)), loud(2), if (bad) stop("no") else loud(runif(1))),
       calls = list(list(30L, FALSE), list(50L, FALSE), list(50L, FALSE), list(50L, TRUE)))
})

case("lazy/vector-ifelse-leaves-a-branch-unforced", function() {
  k <- 1
  g <- function(x, alt, n) { for (i in seq_len(n)) z <- ifelse(x > 0, x, alt); k <<- k + 1; alt }
  list(f = function(n, times) { s <- 0; for (i in seq_len(times)) s <- s + g(c(1, 2), k, n); s },
       calls = list(list(6000L, 1L), list(2L, 60L), list(6000L, 2L)))
})

case("lazy/return-inside-a-special", function() {
  g <- function(v) { r <- round(if (v > 50) return(-1) else v / 3); r + 100 }
  list(f = function(n) { s <- 0; for (i in seq_len(n)) s <- s + g(i); s }, calls = list(list(70L)))
})

case("lazy/recursion-leaves-an-unused-argument-unforced", function() {
  k <- 1
  down <- function(n, spare) if (n == 0) 0 else 1 + down(n - 1, spare)
  g <- function(alt, n) { for (i in seq_len(n)) z <- down(3, alt); k <<- k + 1; alt }
  list(f = function(n, times) { s <- 0; for (i in seq_len(times)) s <- s + g(k, n); s },
       calls = list(list(6000L, 1L), list(2L, 600L), list(6000L, 2L)))
})

case("lazy/recursion-forces-an-argument-only-when-it-uses-it", function() {
  k <- 1
  down <- function(n, use, spare) if (n > 0) down(n - 1, use, spare + 0) else if (use) spare else 0
  g <- function(alt, use) { z <- down(3, use, alt); k <<- k + 1; z + 1000 * alt }
  list(f = function(n) { s <- 0; for (i in seq_len(n)) s <- s + i * g(k, i %% 3 == 0); s },
       calls = list(list(400L), list(400L)))
})

case("lazy/recursion-forces-a-real-promise-only-when-it-uses-it", function() {
  k <- 1
  down <- function(n, use, spare) if (n > 0) down(n - 1, use, spare) else if (use) spare else 0
  g <- function(alt, when) {
    for (i in 1:3000) z <- down(2, i == when, alt)
    assign("k", k + 1, inherits = TRUE)
    alt
  }
  list(f = function(when) c(g(k, when), g(k, 0), g(k, when)), calls = list(list(2900), list(0)))
})

case("lazy/R-carries-on-in-recursion-with-the-promises-that-it-had", function() {
  k <- 1
  steps <- 0
  down <- function(n, first, rare, spare) {
    steps <<- steps + 1
    if (n == 2 && first) spare
    if (n == 1 && rare) assign("k", k + 1, inherits = TRUE)
    if (n == 0) 0 else down(n - 1, first, rare, spare) + 1
  }
  g <- function(alt, i) down(4, i %% 2 == 0, i %% 101 == 0, alt) + alt
  list(f = function(n) { s <- 0; for (i in seq_len(n)) s <- s + i * g(k, i); s },
       calls = list(list(700L)))
})

case("lazy/recursion-assigns-an-argument-that-it-never-forced", function() {
  k <- 1
  down <- function(n, spare) { if (n == 1) spare <- 5; if (n == 0) spare else down(n - 1, spare) }
  g <- function(alt, n) { z <- down(n, alt); k <<- k + 1; z + alt }
  list(f = function(n) { s <- 0; for (i in seq_len(n)) s <- s + i * g(k, i %% 4); s },
       calls = list(list(400L)))
})

case("lazy/an-unused-argument-of-recursion-assigns", function() {
  down <- function(n, spare) { m <- 0; if (n > 0) down(n - 1, m <- n) + m else 0 }
  list(f = function(n) { s <- 0; for (i in seq_len(n)) s <- s + down(3, 0); s },
       calls = list(list(400L)))
})

case("lazy/a-callee-changes-the-variable-that-its-argument-names", function() {
  list(f = function(n) {
    x <- 0
    v <- c(1, 2)
    late <- function(a, w, first) { if (first) a + w[1]; x <<- x + 1; v[1] <<- x; a + w[1] }
    both <- function(a, b) { b; a }
    outer <- function(y) both(y, y <- y + 1)
    s <- 0
    for (i in seq_len(n)) s <- s + i * late(x, v, i %% 2 == 0) + outer(i)
    s
  }, calls = list(list(300L)))
})

case("lazy/R-changes-the-variable-that-an-unforced-argument-names", function() {
  g <- function(a, first, rare) { if (first) a; if (rare) eval.parent(quote(x <- x + 100)); a }
  list(f = function(n) {
    x <- s <- 0
    for (i in seq_len(n)) { x <- x + 1; s <- s + i * g(x, i %% 2 == 0, i %% 4001 == 0) }
    s
  }, calls = list(list(9000L)))
})

case("conditions/a-special-shows-its-own-call-after-a-draw", function() {
  list(f = function(n, last) {
    s <- 0
    for (i in seq_len(n)) s <- s + length(rep(runif(1), if (i == n) last else 2))
    s
  }, calls = list(list(80L, -1), list(80L, NA), list(80L, 3)))
})

case("conditions/a-special-shows-its-own-call-each-time", function() {
  list(f = function(n) {
    s <- 0
    for (i in seq_len(n)) s <- s + length(rep(runif(1), length.out = c(2, 3))) + is.nan(log(rnorm(1), 3))
    s
  }, calls = list(list(60L)))
})

case("frames/variables-outlive-a-function-that-ran-wholly-natively", function() {
  seen <- 0
  counter <- function(n) { s <- 0; for (i in seq_len(n)) s <- s + i; function() s + i }
  noted <- function(n) { on.exit(seen <<- seen + s + i); s <- 0; for (i in seq_len(n)) s <- s + 2; s }
  list(f = function(n) {
    total <- 0
    for (k in 1:3000) {
      total <- total + counter(n)() + noted(n)
    }
    total
  }, calls = list(list(40L)))
})

case("whole/counts-turn-out-not-to-be-whole", function() {
  list(f = function(x, step, from) {
    s <- 0
    for (round in 1:6) {
      i <- from
      while (i <= 40) {
        for (k in 1:3) s <- s + x[i] + i %% 3 + 1 / (i - i)
        s <- if (is.finite(s)) s else i
        i <- i + step
      }
    }
    c(s, i)
  }, calls = list(list(1:50 / 7, 1, 1), list(1:50 / 7, 0.5, 1), list(1:50 / 7, 2, 1.25),
                  list(1:50 / 7, 2^60, 1), list(1:50 / 7, 1, 2)))
})

case("whole/division-rounds-down-whatever-the-signs", function() {
  list(f = function(by, scale) {
    out <- NULL
    for (i in -30:30) out <- c(out, (i * scale) %/% by, (i * scale) %% by, (i * scale) %/% 7L, i %% -7)
    out
  }, calls = list(list(4L, 1L), list(3L, 70000000L), list(-3L, 1L), list(0L, 1L), list(5, 2^44),
                  list(-5, 3), list(3, 2^49)))
})

case("whole/an-integer-or-a-double-is-assigned-under-a-branch", function() {
  list(f = function(x, n) {
    high <- n
    low <- 0
    seen <- list()
    for (i in seq_along(x)) {
      if (x[i] > 0.9) high <- high - 0.5 else if (x[i] < 0.1) high <- i else low <- low + 1
      if (i %% 97 == 0) seen[[length(seen) + 1]] <- mget(c("high", "low"))
    }
    list(high, low, seen)
  }, calls = list(list((1:600 * 0.618) %% 1, 5L), list(rep(0.5, 600), 5L), list(rep(0.5, 60), 5)))
})

case("lazy/a-call-with-a-loop-is-forced-at-two-depths", function() {
  total <- function(n, by) { s <- 0; for (k in seq_len(n)) s <- s + by; s }
  pass <- function(x) x
  either <- function(direct, x) if (direct) x else pass(pass(x))
  list(f = function(n) { s <- 0; for (i in 1:n) s <- s + either(i %% 2 == 0, total(3, i)); s },
       calls = list(list(200L)))
})

case("dots/passed-on-by-the-root", function() {
  slope <- function(t, y, rate = 1, cap = Inf, ...) if (y > cap) 0 else rate * y + sum(...)
  list(f = function(fn, n, ...) { y <- 1; for (i in seq_len(n)) y <- y + fn(i, y, ...) / 100; y },
       calls = list(list(slope, 90L), list(slope, 90L, 2), list(slope, 90L, cap = 1.5, 3), list(slope, 90L, r = 2, 5, 1L, NA),
                    list(slope, 90L, rate = 1, rate = 2), list(slope, 90L, 1, 9, "a"), c(list(slope, 60L), 1:12)))
})

case("dots/stay-lazy-through-callees", function() {
  forced <- character()
  note <- function(name, value) { forced <<- c(forced, name); value }
  inner <- function(i, rare, never) if (i %% 70L == 0L) rare + rare else if (i == 95L) stop("at ", i) else i
  middle <- function(i, ...) inner(i, ...) + (if (i == 80L) sqrt(-..1) else 0)
  list(f = function(n) { s <- 0; for (i in seq_len(n)) s <- s + middle(i, never = note("never", 1), note("rare", i)); s },
       calls = list(list(75L), list(90L), list(99L)))
})

case("dots/source-and-missingness-are-kept", function() {
  show <- function(x, y) paste(deparse(substitute(x)), missing(y))
  bind <- function(...) cbind(...)
  pass <- function(i, ...) if (i > 60L) show(...) else if (i > 55L) colnames(bind(...)) else max(...)
  list(f = function(n, absent) { r <- list(); for (i in seq_len(n)) r[[i]] <- if (i < 65L) pass(i, n) else pass(i, n + 1, absent); r },
       calls = list(list(70L)))
})

case("dots/of-an-enclosing-function", function() {
  list(f = function(n, ...) { g <- function(i) max(i, ...) + ..2; s <- 0; for (i in seq_len(n)) s <- s + g(i); s },
       calls = list(list(80L, 3, 50), list(80L, na.rm = TRUE, NA), list(80L, 1L, 2L), list(80L, 3)))
})

case("dots/in-recursion", function() {
  count <- function(n, step = 1, ...) if (n <= 0) sum(...) else count(n - step, step, ...) + count(n - 2, ...)
  list(f = function(n, ...) count(n, ...), calls = list(list(16), list(16), list(14, 1, 5), list(14, 2, 1, 1)))
})

case("promises/accumulator-that-is-seldom-read", function() {
  best <- 0
  search <- function(i, used, w) {
    if (i > length(w)) return(1)
    if (i == 12L && w[1] > 0 && used > best) best <<- used
    search(i + 1L, used + w[i], w) + search(i + 1L, used, w)
  }
  list(f = function(w) search(1L, 0L, w),
       calls = list(list(1:12), list(1:12), list(c(-1L, rep(2000000000L, 11))), list(rep(1000000000L, 12)), list(c(0, NA, 1:10))))
})

case("promises/computed-argument-reads-what-the-callee-changes", function() {
  level <- 0
  climb <- function(n, seen) { level <<- level + 1; if (n == 0) seen else climb(n - 1, seen) + climb(n - 1, level * 2) }
  list(f = function(n) climb(n, level + 1), calls = rep(list(list(11)), 3))
})

case("promises/computed-argument-that-warns-or-dispatches", function() {
  `+.loud` <- function(e1, e2) { cat("added\n"); 1 }
  late <- function(v, n) { s <- 0; for (i in seq_len(n)) s <- s + (if (i == n) v else i); s }
  list(f = function(x) { r <- list(); for (i in seq_along(x)) r[[i]] <- tryCatch(late(sqrt(x[[i]] + 1), 200L), error = conditionMessage); r },
       calls = list(list(c(as.list(1:60), list(-5, "a", structure(1, class = "loud"), NULL, 3)))))
})

case("control/force-and-identity", function() {
  quiet <- function(x) invisible(x)
  g <- function(x, y) { force(y); force(x); identity(quiet(x - y)) }
  list(f = function(n) { for (i in seq_len(n)) { s <- g(runif(1), runif(1)); if (i == n) return(g(s, 1)) } },
       calls = list(list(80L), list(80L)))
})

case("control/match-arg", function() {
  price <- function(x, type = c("call", "put")) { type <- match.arg(type); if (type == "call") x else -x }
  list(f = function(types) { s <- 0; for (type in types) s <- s + price(1) + price(2, type); s },
       calls = list(list(rep(c("call", "put"), 40)), list(c(as.list(rep("put", 60)), list("pu", NULL, c("call", "put"), c(a = "put")))),
                    list(c(rep("call", 60), "")), list(c(as.list(rep("put", 60)), list(c("put", "call"))))))
})

case("control/warning-and-error-after-a-return", function() {
  g <- function(x) { if (x > 0) return(x); if (x < -5) stop("low"); warning("not positive"); NA }
  list(f = function(x) { for (i in seq_along(x)) x[i] <- tryCatch(g(x[i]) + g(1), error = function(e) 0) + g(abs(x[i])); x },
       calls = list(list(c(1:80, 0, rep(c(-9, 2), 20), rep(-1, 20)))))
})

case("environments/field-assigned-in-a-helper's-loop", function() {
  e <- new.env()
  shared <- list(v = 1:10)
  g <- function(u) { for (k in 1:10) { if (e$v[k] > u || k > u %% 4L) next; e$v[k] <- e$v[k] + 1L; shared$v[k] <- 0L }; sum(shared$v) + length(ls()) }
  h <- function(u) { for (k in 1:10) { if (k > u %% 4L) next; shared$v[k] <- shared$v[k] + u }; sum(shared$v) }
  list(f = function(n) { e$v <- integer(10); s <- 0; for (u in seq_len(n)) s <- s + h(u) + (if (u > 190L) g(u) else 0); list(s, e$v) },
       calls = list(list(200L), list(200L)))
})

case("environments/assigning-a-field-makes-the-variable-local", function() {
  e <- new.env()
  object <- structure(new.env(), class = c("thing", "environment"))
  g <- function(n, given) { for (i in 1:40) { if (e$x + object$x + given$x < 0 || i < n) next; e$x <- i; object$x <- i; given$x <- i }; list(ls(), class(substitute(given))) }
  list(f = function(from) { own <- new.env(); e$x <- object$x <- own$x <- 0L; lapply(from, function(n) g(n, own)) },
       calls = list(list(rep(c(1L, 20L, 39L, 50L), 40L))))
})

case("lists/ragged-with-null", function() {
  list(f = function(from, to, n) {
    near <- vector("list", n)
    for (k in seq_along(from)) near[[from[k]]] <- c(near[[from[k]]], to[[k]])
    s <- 0
    for (pass in 1:20) for (v in seq_len(n)) { for (w in near[[v]]) s <- s + nchar(w); s <- s + is.null(w) + sum(is.na(near[[v]])) }
    list(near, s)
  }, calls = list(list(1:90 %% 37L + 1L, 1:90, 50L), list(1:90 %% 37L + 1L, c(as.list(1:80), 0.5, NA, "a", 1:7), 50L)))
})

case("lists/value-of-several-types", function() {
  outcome <- function(i) if (i %% 3L == 0L) NA else if (i %% 3L == 1L) "x" else if (i > 150L) list(i) else c(a = i)
  list(f = function(n) { best <- NULL; k <- 0; for (i in seq_len(n)) { o <- outcome(i); if (i %% 7L == 0L) best <- NULL; best <- max(best, i); if (!is.na(o)) k <- k + (o == "x") }; list(best, k) },
       calls = list(list(140L), list(140L), list(200L)))
})

case("lists/methods-of-a-new-object-each-call", function() {
  new_stack <- function() { items <- numeric(); list(push = function(x) items[length(items) + 1] <<- x, size = function() length(items)) }
  list(f = function(n, swap) { s <- new_stack(); t <- new_stack(); k <- 0; for (i in seq_len(n)) { s$push(i); k <- k + s$size(); if (i == swap) s <- t }; c(k, t$size()) },
       calls = list(list(80L, 0L), list(80L, 0L), list(80L, 0L), list(80L, 50L)))
})

case("classes/time-series-and-tables", function() {
  list(f = function(y, counts) {
    for (t in seq_along(y)) { i <- t %% nrow(counts) + 1; counts[i, 2] <- counts[i, 2] + y[t] + y[[t]] + is.na(y[t + 1]) }
    counts
  }, calls = list(list(ts(1:80), table(1:6 %% 3, 1:6 %% 2)), list(ts(1:80 / 7, frequency = 4), table(1:6 %% 3, 1:6 %% 2)),
                  list(as.Date("2020-01-01") + 1:60, matrix(0, 2, 2)), list(table(1:70), ts(matrix(1:4, 2)))))
})

case("classes/a-method-defined-later", function() {
  list(f = function(x) { s <- 0; for (i in 1:90) { s <- s + x[i %% 3 + 1] + length(x); if (i == 70L) { `[.odd` <- function(x, i) 100; length.odd <- function(x) 7L } }; s },
       calls = list(list(structure(c(1, 2, 3), class = "odd"))))
})

case("frames/results-of-earlier-calls-are-not-reused", function() {
  g <- function(x, keep) { a <- x * 2; b <- a + 1; m <- matrix(b, 2); if (keep == 1L) a else if (keep == 2L) list(b) else if (keep == 3L) environment() else m }
  list(f = function(n) { r <- lapply(seq_len(n), function(i) do.call(g, list(c(i, 1, 2, 3), if (i < n - 20L) 4L else i %% 5L))); lapply(r, function(x) if (is.environment(x)) as.list(x) else x) },
       calls = list(list(3000L)))
})

case("growth/r-goes-on-past-the-end", function() {
  grow <- function(x, n) { for (i in seq_len(n)) x[length(x) + 1L] <- x[1]; x }
  shrink <- function(n) { for (i in n:30) x <- seq_len(i) * 2; x }
  list(f = function(x) { y <- grow(x, 70L); y[length(y) + 3L] <- x[1]; z <- shrink(90L); z[33] <- 1; list(y, z) },
       calls = rep(list(list(1.5), list(2L), list("a"), list(list(1)), list(as.raw(1))), 30))
})

case("growth/check-bounds", function() {
  list(f = function(n, warns) {
    x <- c(a = 1)
    on.exit(options(check.bounds = FALSE))
    withCallingHandlers(
      for (i in seq_len(n)) { x[i + 1L] <- i; if (i == warns) options(check.bounds = TRUE) },
      warning = function(w) { cat(conditionMessage(w), "\n"); invokeRestart("muffleWarning") }
    )
    x
  }, calls = list(list(90L, 0L), list(60L, 55L)))
})

case("promises/default-names-a-later-local", function() {
  m <- 100
  g <- function(x, n = m) { m <- x * 2; s <- 0; for (i in 1:20) s <- s + n; s }
  list(f = function(x, n = m, v = length) { m <- x * 2; length <- c(x, m); s <- 0; for (i in 1:20) s <- s + n + v + g(i); s },
       calls = rep(list(list(1)), 40))
})

case("promises/of-the-seed", function() {
  list(f = function(s = .Random.seed, t = .Random.seed[2]) { for (i in 1:5) u <- runif(1); s[2] + t }, calls = rep(list(list()), 40))
})

case("exits/variables-that-have-no-value-yet", function() {
  count <- 0
  g <- function(i) { if (i %% 2 == 0) { r <- seq_len(i); s <- letters[2] }; count <<- count + 1; sqrt(300 - i) }
  list(f = function() for (i in 1:303) g(i), calls = list(list()))
})

case("dots/names-that-only-look-like-them", function() {
  g <- function(..1, ...) ..1
  list(f = function(n, ...) { h <- function(...) ..01; s <- 0; for (i in seq_len(n)) { for (j in 1:9) s <- s + j; s <- s + g(i, 0) + h(i) }; s },
       calls = list(list(90L, 1000)))
})

case("names/a-scalar-that-may-lack-its-name-meets-a-named-vector", function() {
  list(f = function(v, n) { k <- 0; for (i in seq_len(n)) { one <- if (i %% 2L) v[1] else 2; some <- if (i %% 5L) one else v; k <- k + length(names(some)) + sum(some) }; k },
       calls = list(list(c(a = 1, b = 2), 200L)))
})

case("mapping/a-list-of-numbers-is-cut-short", function() {
  list(f = function(x) list(lapply(x, function(v) sqrt(v)), lapply(c(a = 1L, b = 2L), function(v) v > 1L), Map(function(v, k) v * k, seq_along(x), 1e7L)),
       calls = list(list(1:100 / 2), list(c(1:90, -1, NA, 1:300))))
})

case("dots/whether-they-are-missing", function() {
  h <- function(...) if (missing(...)) 0 else 1
  list(f = function(x, g) { s <- 0; for (j in 1:600) { s <- s + h(j) + 10 * h(); r <- ave(x, g) }; list(s, r) },
       calls = list(list(c(1, 2, 3, 4), c(1, 1, 2, 2))))
})

case("missing/passed-on-as-a-subscript", function() {
  m <- matrix(1:4, 2L)
  column <- function(k = 1) m[, k]
  second <- function(k) column(k)
  dotted <- function(...) m[..1, ]
  list(f = function(u) { for (j in 1:600) r <- list(column(u), second(u), second(), column(j %% 2 + 1)); list(r, try(for (j in 1:600) dotted(u), silent = TRUE)) },
       calls = list(list(), list(2L), list()))
})

case("missing/an-empty-argument-with-a-name", function() {
  h <- function(a = 0, b = 0) c(a, b)
  list(f = function() { for (j in 1:600) r <- h(a = , j); r }, calls = list(list()))
})

case("missing/passed-to-one-of-rs-functions", function() {
  list(f = function(u) { for (j in 1:600) s <- j; mean(1:3, u) }, calls = list(list(0), list()))
})

case("dots/an-empty-one-stops-a-primitive", function() {
  count <- 0
  gather <- compiler::cmpfun(function(...) list(...))
  rounded <- compiler::cmpfun(function(...) round(2.55, ...))
  is_absent <- compiler::cmpfun(function(a) missing(y = a))
  list(f = function(k) for (j in 1:600) if (j > 500) switch(k, gather(count <<- 1, , count <<- 2), rounded(, 2), is_absent(j)),
       calls = list(list(1), list(2), list(3)))
})

case("calls/a-recursion-that-assigns-its-argument-in-a-loop", function() {
  merged <- function(v, spare) {
    n <- length(v); if (n < 2) return(v)
    h <- n %/% 2; a <- merged(v[1:h], spare); b <- merged(v[(h + 1):n], spare); i <- j <- 1
    for (k in 1:n) {
      if (j > length(b) || (i <= h && a[i] <= b[j])) { v[k] <- a[i]; i <- i + 1 } else { v[k] <- b[j]; j <- j + 1 }
      if (k == 450) spare <- spare + 1
    }
    v
  }
  list(f = function(x, spare) { for (i in 1:3) y <- merged(x, spare); list(x, y) },
       calls = list(list(sin(1:400), quote(stop("unused"))), list(sin(1:500), 1), list(c(sin(1:400), NA), 1), list(sin(1:500), quote(stop("used")))))
})

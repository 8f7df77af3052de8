# A generator of short programs for jit_trial(). Between ordinary statements they do what native
# code could overlook: change its data, the generator or its assumptions behind its back.

# What the programs' variables start as. A program sets only those that it names.
hazard_variables <- alist(
  a = 1L, b = 0.5, d = 2, k = 2, s = "a", x = given, y = given, m = matrix(1:16, 4L),
  named = c(p = 1, q = 2, r = 3, t = 4), p = list(u = 1, v = given), df = frame, grown = c(),
  kept = list(), bump = function(by) a <<- a + by, w = wrapped(), long = seq_len(17L) + 0,
  saved = .Random.seed, h = times, odd = c(1, NaN, NA, 2, NA, NaN, Inf, -Inf), g = 0, size = 4L,
  v = 4:1
)

hazard_helpers <- local({
  frame <- data.frame(v = c(4, 3, 2, 1))
  wrap <- function(i, n = 4L) (i - 1L) %% n + 1L
  twice <- function(v) v + v
  lazy <- function(test, yes, no) if (test) yes else no
  fib <- function(n) if (n < 2L) n else fib(n - 1L) + fib(n - 2L)
  unlist_lapply <- function(x, f) unlist(lapply(x, f))
  changed <- function(v, at) `[<-`(v, at, 9L)
  total <- function(v) Reduce(function(sum, element) sum + element, v, 0L)
  wrapped <- function() {
    holder <- list(v = seq_len(64L) + 0)
    structure(holder$v, dim = c(8L, 8L))
  }
  rebinds <- function(v = (v <- 1) + 41) c(v, v)
  resets <- function(v = reset()) {
    reset <- function() (v <<- 1) + 41
    c(v, v)
  }
  endless <- function(k) {
    while (k >= 0) k <- k + 1e-3
    k
  }
  spares <- function(n, unused) if (n == 0) 0 else if (n < 0) unused else spares(n - 1, endless(n))
  scaled_by <- function(value, scale = 1) value * scale
  times <- function(v) v * 2
  plus <- times
  environment(plus) <- list2env(list(`*` = `+`), parent = baseenv())
  # How `serialize()` describes a vector, which shows whether it has room to grow.
  flags <- function(v) serialize(v, NULL, version = 2L)[15:18]
  list2env(as.list(environment()), parent = globalenv())
})

# Now and then, at a pass that varies from one program to the next.
sometimes <- function(statement) {
  period <- pick(2L, 3L, 5L, 7L)
  call("if", bquote(i %% .(period) == .(sample.int(period, 1L) - 1L)), statement)
}

# What is noted must be R's to the last bit, NA and NaN included.
noted <- function(value) {
  bquote(notes[[length(notes) + 1L]] <<- .(value))
}

wrapper_hazard <- function() {
  swap <- pick(
    quote(norm(w, "M")), quote(chol2inv(w)[1L]), quote(do.call(norm, list(w))),
    quote(y <- structure(w, class = NULL)), quote(w[2L] <- i), quote(w <- wrapped())
  )
  pick(
    bquote(for (k in w) if (k < 4 || k > 62) b <- b + length(.(swap)) + k + w[k]),
    call("{", quote(b <- b + w[i]), sometimes(swap), noted(quote(w[65L - i]))),
    noted(bquote(total(w + length(.(swap))))),
    bquote(w <- .(pick(quote(setNames(w, seq_along(w))), quote(sort.int(w)), quote(unname(w)))))
  )
}

generator_hazard <- function() {
  restore <- pick(
    quote(assign(".Random.seed", saved, envir = .GlobalEnv)), quote(top$.Random.seed <- saved),
    quote(top[[".Random.seed"]] <- saved), str2lang(".Random.seed <<- saved"), quote(set.seed(i)),
    quote(saved <- top$.Random.seed), quote(saved <- get(".Random.seed", top))
  )
  draw <- pick(
    quote(rnorm(1)), quote(rnorm(3)), quote(rf(1, 0.002, 0.002)), quote(rgeom(1, 10^(-27 * i))),
    quote(rnbinom(1, 2, 10^(-27 * i))), quote(rt(1, 10^-i)), quote(rbeta(1, 10^(-27 * i), 1e-310)),
    quote(rnorm(2, c(0, odd[i %% 8L + 1L]))), quote(sample(5L, 2L)), quote(rhyper(1, 5, 5, i)),
    quote(sapply(1:3, function(j) formatC(rnorm(1)))), quote(replicate(2L, max(rnorm(3), 0L)))
  )
  call("{", pick(sometimes(restore), NULL), noted(draw))
}

argument_hazard <- function() {
  noted(pick(
    quote(rebinds()), quote(resets()), quote(rebinds(i)), quote(spares(i %% 4L, 1)),
    quote(sapply(seq_len(i %% 3L), function(j, v) j, endless(i))),
    quote(lapply(1:2, function(j, v) if (j > 2L) v else j, numeric(1e9))),
    quote((function(v = (v <- 1) + i) sapply(1:2, function(j) v))()),
    as.call(c(as.name(pick("%%", "-", "<", "/", "%/%")), list(e2 = quote(i), e1 = 7)))
  ))
}

assumption_hazard <- function() {
  method <- pick(quote(NULL), quote(function(x, ...) i), quote(median), 3)
  change <- function(statement, use) call("{", sometimes(statement), noted(use))
  pick(
    change(bquote(assign("mean.numeric", .(method), scope)), quote(mean(c(i, 1, 9)))),
    change(bquote(scope$rev.default <- .(method)), quote(rev(c(i, 1)))),
    change(quote(h <- if (identical(h, times)) plus else times), quote(h(i))),
    change(quote(options(warnPartialMatchArgs = i > 4L)), quote(scaled_by(i, sc = 2))),
    change(quote(scope$twice <- times), quote(twice(i))),
    change(quote(scope$abs <- function(v) i), quote(abs(-2)))
  )
}

finalizer_hazard <- function() {
  quote({
    reg.finalizer(new.env(), add_to_tally)
    tally <<- tally + 1
    k <- nchar(trimws(i))
    tally <<- tally + k
  })
}

recursion_hazard <- function() {
  number <- function() whole_number(c("d", "g", "i"), 1L)
  bquote({
    if (i == 1L) recurse <- .(counting_function(TRUE))
    d <- recurse(.(pick(0, 2, 3L)), .(number()), .(number())) %% 1000
  })
}

# R changes the variables of an inner loop, and then jumps past native code.
jump_hazard <- function() {
  change <- function() {
    pick(
      quote(a <- a + 1L), quote(b <- b + k), quote(b <- b * 0.5), quote(bump(2L)), quote(x[k] <- i),
      quote(grown <- c(grown, k)), quote(b <- b + runif(1)), quote(p$u <- p$u + k),
      quote(outer_total <<- outer_total + k)
    )
  }
  jump <- pick(quote(next), quote(break), quote(stop("out")), quote(invokeRestart("away")))
  act <- call("{", change(), bquote(if ((i + k) %% 3L == 0L) .(jump)))
  carrier <- pick(
    bquote(identity(.(act))), bquote(tryCatch(.(act), finally = .(change()))),
    bquote(lazy(k > 1L, .(act), NULL)), bquote(switch(k %% 2L + 1L, .(act), .(change()))),
    bquote(suppressWarnings(.(act))), bquote(eval(quote(.(act))))
  )
  body <- call("{", change(), carrier, pick(change(), quote(if (k + i > 9L) break())))
  loop <- pick(bquote(for (k in 1:4) .(body)), bquote({
    k <- 0L
    while ((k <- k + 1L) < 5L) .(body)
  }))
  bquote(withRestarts(try(.(loop), silent = TRUE), away = function() NULL))
}

oracle_hazard <- function() {
  some <- bquote(odd[.(pick(quote(1:(i %% 8L + 1L)), quote(c(i, i + 1L) %% 8L + 1L)))])
  summary <- pick("sum", "mean", "prod", "max", "min", "range", "cumsum", "var", "cummax")
  grow <- pick(
    quote(long <- c(long, i)), quote(long[length(long) + 1L] <- i), quote(long <- long[-1L]),
    quote(long <- append(long, c(i, i))), quote(long <- which(long > i) + 0)
  )
  maths <- pick("exp", "expm1", "log1p", "sin", "cos", "tan", "asin", "atan")
  pick(
    noted(call(summary, some)),
    noted(call(pick("sum", "max"), some, quote(odd[i %% 8L + 1L]))),
    noted(call(pick("rowSums", "colMeans"), call("matrix", some, pick(1L, quote(1))))),
    call("{", grow, sometimes(noted(quote(flags(long))))),
    noted(call(maths, bquote(10^-(i + 3) * .(pick(1.3, quote(c(1.1, -7)), quote(c(u = 3))))))),
    noted(bquote(long[c(1, 30, NA, .(pick(-1e19, 1e19, -Inf, 2^63, -0.5)))[i %/% 3L %% 4L + 1L]])),
    noted(quote(numeric(if (i %% 2L) 2 else if (i < 8L) 1L else TRUE))),
    noted(bquote(.(as.name(pick("round", "signif")))(odd[0:(i < 8L)], odd[0:(i < 8L)])))
  )
}

hazard_statement <- function() {
  if (stats::runif(1L) < 0.003) {
    return(finalizer_hazard())
  }
  pick(
    wrapper_hazard(), generator_hazard(), argument_hazard(), assumption_hazard(), oracle_hazard(),
    oracle_hazard(), random_statement(0L), random_statement(0L), random_statement(0L),
    random_statement(1L), recursion_hazard(), jump_hazard()
  )
}

# A function of `n` and `given`, which gives the variables that it has used.
hazard_program <- function() {
  body <- as.call(c(as.name("{"), replicate(pick(1L, 1L, 2L), hazard_statement(), FALSE)))
  names <- all.names(body)
  used <- hazard_variables[names(hazard_variables) %in% c(names, if ("bump" %in% names) "a")]
  loop <- bquote(for (i in seq_len(n)) .(body))
  if (!any(c("next", "recurse") %in% names)) {
    loop <- pick(
      loop, loop,
      bquote(for (pass in 1:2) .(loop)),
      bquote(while ((i <- i + 1L) <= n) .(body)),
      bquote(sapply(seq_len(n), function(i) length(.(body)))),
      bquote(repeat {
        i <- sapply(1:2, function(j) i + j)[[1L]]
        if (i > n) break
        .(body)
      })
    )
  }
  set_up <- Map(function(name, value) call("<-", as.name(name), value), names(used), used)
  results <- lapply(setdiff(names(used), c("bump", "h", "saved")), as.name)
  result <- as.call(c(quote(list), results))
  code <- as.call(c(as.name("{"), quote(i <- 0L), unname(set_up), loop, result))
  as.function(c(formals(function(n, given) NULL), code), hazard_helpers)
}

# Everything that can be seen of two calls. It is much quicker than observe().
run_hazards <- function(program, prepare, settings) {
  variables <- list(outer_total = 0, notes = list(), top = globalenv())
  scope <- list2env(variables, parent = hazard_helpers)
  scope$scope <- scope
  scope$tally <- 0
  scope$add_to_tally <- function(e) scope$tally <- scope$tally + 1000
  scope$e <- list2env(list(u = 2L))
  said <- list()
  scope$cat <- function(...) said[[length(said) + 1L]] <<- list(...)
  record <- function(condition) {
    said[[length(said) + 1L]] <<- list(conditionMessage(condition), conditionCall(condition))
    tryInvokeRestart("muffleWarning")
  }
  old <- options(warnPartialMatchArgs = FALSE)
  on.exit({
    gctorture(FALSE)
    options(old)
    RNGkind(normal.kind = "default")
  })
  set.seed(1L, normal.kind = settings$normal_kind)
  f <- prepare(make_closure(formals(program), body_code(program), scope))
  results <- lapply(settings$inputs, function(given) {
    tryCatch(withCallingHandlers(f(9L, given), condition = record), error = function(e) "failed")
  })
  gctorture(FALSE)
  if (scope$tally > 0) gc()
  loose <- list(results, said, scope$outer_total, scope$e$u, scope$tally)
  list(f = f, loose = loose, exact = list(scope$notes, globalenv()$.Random.seed, stats::rnorm(1L)))
}

# Tries the program that follows from `seed`. Gives whether it did what R does, and its counts.
try_hazards <- function(seed, torture = 0L) {
  set.seed(seed)
  source <- hazard_program()
  program <- make_closure(formals(source), compile_body(source), hazard_helpers)
  settings <- list(
    normal_kind = pick("Inversion", "Inversion", "Box-Muller"),
    inputs = sample(list(c(1.5, 2, 4, 8), 4:1, c(1.5, NA, 0, -3)), pick(1L, 1L, 2L))
  )
  # A negative one leaves it all to the VM.
  period <- pick(0L, 0L, 5L, 20L, 80L, -1L, -1L)
  plain <- run_hazards(program, identity, settings)
  fast <- run_hazards(program, function(f) {
    gctorture2(torture)
    jit_trial(f, seed, period)
  }, settings)
  counts <- .Call(C_jit_report, body_code(fast$f))
  is_alike <- identical(fast$loose, plain$loose) ||
    identical(without_nan(fast$loose), without_nan(plain$loose))
  is_same <- is_alike && identical(fast$exact, plain$exact, num.eq = FALSE)
  list(
    is_right = is_same && !any(grepl("bug", counts$reason, fixed = TRUE)),
    passes = sum(counts$passes), stumbles = counts$stumbles[[1L]],
    source = source, period = period, fast = fast, plain = plain
  )
}

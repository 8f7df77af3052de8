sum_of_roots <- function(n) {
  total <- 0
  for (i in seq_len(n)) total <- total + sqrt(i)
  total
}

test_that("the result is the same function to look at", {
  f <- structure(function(x, y = 2, ...) for (i in x) y <- y + i, note = "kept", class = "mine")
  expect_silent(fast <- jit(f))
  expect_identical(fast, f)
  expect_identical(environment(fast), environment(f))
  expect_identical(attributes(fast), attributes(f))
  expect_identical(jit(sum), sum)
  expect_identical(jit(jit(sum_of_roots))(100), sum_of_roots(100))
  expect_identical(as.character(dis(jit(sum_of_roots))), as.character(dis(sum_of_roots)))
})

test_that("bad arguments are refused", {
  expect_error(jit(1), class = "rbc_type_error")
  expect_error(jit(sum_of_roots, strict = NA), class = "rbc_type_error")
})

test_that("strict mode names the cause, for hot loops only", {
  slow <- function(n) for (i in seq_len(n)) Sys.getenv("HOME")
  expect_error(jit(slow, strict = TRUE)(500), "Sys.getenv", class = "rbc_runtime_error")
  expect_null(jit(slow, strict = TRUE)(10))
  expect_identical(jit(sum_of_roots, strict = TRUE)(500), sum_of_roots(500))
})

test_that("with_jit() runs in the caller's frame", {
  f <- function(n) {
    total <- 0
    with_jit(for (i in seq_len(n)) {
      total <- total + i
      if (i == 90L) return(list(total, sys.call()))
    })
    c(total, i)
  }
  expect_identical(f(50L), c(1275, 50))
  expect_true(jit_report()$native)
  expect_identical(f(100L), list(4095, quote(f(100L))))
  expect_invisible(with_jit(x <- 1))
  expect_visible(with_jit(x))
})

test_that("run_program() runs the loops of R bytecode natively", {
  code <- asm("
    LDCONST 0
    SETVAR total
    POP
    @top
    GETVAR n
    LDCONST 0
    GT
    BRIFNOT @done
    GETVAR total
    GETVAR n
    ADD
    SETVAR total
    POP
    GETVAR n
    LDCONST 1
    SUB
    SETVAR n
    POP
    GOTO @top
    @done
    GETVAR total
    RETURN
  ")
  envir <- list2env(list(n = 1000))
  expect_identical(run_program(code, envir), 500500)
  expect_identical(envir$n, 0)
  expect_true(jit_report()$native)
})

test_that("a saved function compiles itself again", {
  fast <- jit(sum_of_roots)
  fast(100)
  copy <- unserialize(serialize(fast, NULL))
  expect_identical(nrow(jit_report(copy)), 0L)
  expect_identical(copy(100), sum_of_roots(100))
  expect_true(ran_natively(copy))
})

test_that("a closure outlives the function that made it", {
  make <- function(k) {
    function(n) {
      for (i in seq_len(n)) k <- k + i
      k
    }
  }
  add <- jit(make)(1)
  gc()
  expect_identical(add(5000), make(1)(5000))
  expect_true(ran_natively(add))
})

test_that("a time limit stops a loop, and on.exit() sees its variables", {
  seen <- NULL
  spin <- jit(function() {
    passes <- 0
    on.exit(seen <<- passes)
    setTimeLimit(elapsed = 0.2, transient = TRUE)
    repeat passes <- passes + 1
  })
  expect_error(spin(), "time limit")
  expect_gt(seen, 1000)
  expect_true(ran_natively(spin))
})

test_that("a time limit reaches a handler that sees every frame and the latest values", {
  total <- 0
  count_up <- function() {
    passes <- 0
    repeat total <<- passes <- passes + 1
  }
  spin <- jit(function() {
    setTimeLimit(elapsed = 0.2, transient = TRUE)
    for (i in 1:2) count_up()
  })
  seen <- NULL
  look <- function(condition) seen <<- c(sys.frame(sys.nframe() - 2L)$passes, total)
  expect_error(withCallingHandlers(spin(), error = look), "reached elapsed time limit")
  expect_identical(seen, c(total, total))
  expect_true(ran_natively(spin))
})

test_that("an argument that only names a variable is forced when it is used, and not before", {
  outcomes <- function(prepare, change) {
    k <- 1
    v <- c(1, 2)
    here <- environment()
    g <- prepare(eval(bquote(function(alt, w, when) {
      s <- 0
      for (i in 1:50) {
        if (i == when) w[1] <- s <- s + alt
        if (i == 25) .(change)
      }
      function() c(s, alt, w)
    })))
    results <- lapply(rep(c(0, 10, 40), 30), function(when) {
      later <- g(k, v, when)
      k <<- k + 1
      v[2] <<- v[2] + 1
      c(later(), v)
    })
    list(results = results, g = g)
  }
  changes <- alist(NULL, k <<- k + 1, here$k <- k + 1, assign("k", k + 1, here), alt <- 7)
  for (change in changes) {
    fast <- outcomes(jit, change)
    expect_identical(fast$results, outcomes(byte_compile, change)$results)
    expect_true(ran_natively(fast$g))
  }
})

test_that("recursion goes as deep as R's, and then overflows", {
  outcome <- function(f, n) tryCatch(f(n), error = function(e) "too deep")
  depth <- byte_compile(function(n) if (n == 0) 0 else 1 + depth(n - 1))
  tally <- byte_compile(function(n, total = 0) if (n == 0) total else tally(n - 1, total + n))
  forever <- byte_compile(function(n) if (n > 100) forever(n) else depth(n))
  for (limit in c(400L, 5000L)) {
    old <- options(expressions = limit)
    for (recursive in list(depth, tally, forever)) {
      f <- function(n) {
        for (i in 1:50) result <- recursive(if (i < 50L) 20 else n)
        result
      }
      fast <- jit(f)
      depths <- c(60, 250, 450, 3000, 6000, 1e5)
      ours <- lapply(depths, outcome, f = fast)
      theirs <- lapply(depths, outcome, f = byte_compile(f))
      # The VM and machine code each go as deep as the limit.
      is_in_reach <- theirs != "too deep" | depths > 2 * limit
      expect_identical(ours[is_in_reach], theirs[is_in_reach])
      expect_true(ran_natively(fast))
    }
    options(old)
  }
})

test_that("an interrupt reaches a handler that sees every frame", {
  skip_on_os("windows")
  count_up <- function() {
    passes <- 0
    repeat passes <- passes + 1
  }
  spin <- jit(function() {
    system(sprintf("(sleep 0.3; kill -INT %d)", Sys.getpid()), wait = FALSE)
    count_up()
  })
  passes <- NULL
  look <- function(condition) passes <<- sys.frame(sys.nframe() - 1L)$passes
  outcome <- tryCatch(withCallingHandlers(spin(), interrupt = look), interrupt = class)
  expect_true("interrupt" %in% outcome)
  expect_gt(passes, 1000)
  expect_true(ran_natively(spin))
})

test_that("compact sequences stay compact", {
  x <- 1:100000
  f <- function(x) {
    total <- 0
    for (i in seq_along(x)) total <- total + x[i]
    total
  }
  expect_wholly_native(f, list(x))
  expect_match(utils::capture.output(.Internal(inspect(x))), "compact")
})

test_that("a call leaves its arguments unshared", {
  skip_if_not(capabilities("profmem"))
  fast <- jit(function(x) {
    total <- 0
    for (i in 1:50) total <- total + x[i]
    total
  })
  x <- numeric(50)
  fast(x)
  x[1] <- 1
  fast(x)
  tracemem(x)
  on.exit(untracemem(x))
  expect_silent(x[2] <- 1)
})

test_that("recursion through R goes as deep as it does without jit()", {
  walk <- function(depth) {
    total <- 0
    for (i in 1:20) total <- total + i
    for (i in 1:3) total <- total + if (depth > 0 && i == 3L) do.call(walk, list(depth - 1)) else 1
    total
  }
  expect_like_r(walk, list(150))
})

test_that("closures that a redefinition replaces are noticed between calls", {
  step <- function(x) x + 1
  f <- function(x) {
    for (i in 1:50) x <- step(x)
    x
  }
  fast <- jit(f)
  for (k in 1:4) {
    step <- eval(bquote(function(x) x + .(k)))
    expect_identical(fast(0), 50 * k)
  }
  expect_true(ran_natively(fast))
})

test_that("a call of sapply() is native the first time, on an argument that is not yet evaluated", {
  halve <- function(x, by) sapply(x, function(v) v / by)
  fast <- jit(halve)
  expect_identical(fast(sqrt(1:100), 1 + 1), halve(sqrt(1:100), 2))
  report <- jit_report(fast)
  expect_true(report$native[startsWith(report$code, "sapply")])
  expect_true(report$native[report$code == "function(v)"])
})

test_that("recursion goes native within the first call", {
  fib <- function(n) if (n < 2) n else fib(n - 1) + fib(n - 2)
  fast <- jit(function(n) fib(n))
  expect_identical(fast(20), 6765)
  expect_true(ran_natively(fast))
})

test_that("passing `...` on, force() and match.arg() need no frames", {
  slope <- function(y, rate, type = c("up", "down")) {
    force(rate)
    if (match.arg(type) == "up") rate * y else -rate * y
  }
  step <- function(y, ...) y + slope(y, ...) / 100
  expect_wholly_native(function(n, ...) {
    y <- 1
    for (i in seq_len(n)) y <- step(y, ...)
    y
  }, list(200L, rate = 0.5), list(200L, 2, "down"))
})

test_that("elements that are NULL or vectors, time series and tables are read natively", {
  expect_wholly_native(function(near, y, counts) {
    for (t in seq_along(y)) {
      for (w in near[[t %% 4 + 1]]) counts[1, 2] <- counts[1, 2] + w * y[t]
    }
    counts
  }, list(list(NULL, 1L, 2:4, c(5L, 9L)), ts(1:400), table(1:2, 1:2)))
})

test_that("recursion stays native when an argument is seldom used, or a version is replaced", {
  count <- function(n, largest, used = 0) {
    if (n == 0) {
      return(1)
    }
    if (n < 0 || largest == 0) {
      return(0)
    }
    count(n - largest, largest, used + 1) + count(n, largest - 1, used)
  }
  report <- expect_like_r(function(n) count(n, n), list(30), times = 2L, prepare = jit_strictly)
  expect_no_match(report$reason[report$fun == "count"], paste0(leaves_machine_code, "|force"))
})

test_that("a function lets go of its variables when it returns", {
  fast <- jit(function(x) {
    held <- list(x)
    for (i in 1:5) held[[i + 1]] <- i
    length(held)
  })
  for (i in 1:50) fast(new.env())
  is_freed <- FALSE
  watched <- new.env()
  reg.finalizer(watched, function(e) is_freed <<- TRUE)
  fast(watched)
  rm(watched)
  gc()
  expect_true(is_freed)
  expect_true(ran_natively(fast))
})

test_that("code that is too deep for R's compiler still runs", {
  terms <- Reduce(function(sum, i) call("+", sum, quote(x)), 1:900, 0)
  deep <- as.function(c(formals(identity), terms))
  expect_identical(jit(deep)(2), 1800)
  expect_identical(eval(bquote(with_jit(.(terms))), list(x = 1)), 900)
  caller <- jit(function(n) {
    for (i in seq_len(n)) for (j in 1:50) total <- if (j == 1L) deep(i) else total + j
    total
  })
  expect_identical(caller(5L), 5774)
})

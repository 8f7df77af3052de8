# A generator of random R loops. Most of what it writes runs without an error for many passes, and
# meets an NA, an overflow, a change of type or a subscript out of range now and then.

pick <- function(...) {
  ...elt(sample.int(...length(), 1L))
}

random_constant <- function() {
  if (stats::runif(1L) < 0.06) {
    return(pick(NA, NA_integer_, NA_real_, Inf, 2147483000L, 1e18, 0L))
  }
  pick(1L, 2L, 3L, 7L, 1, 2, 0.5, 10, 3.25, TRUE, FALSE)
}

random_variable <- function() {
  as.name(pick("a", "b", "d", "k"))
}

# Between 1 and 4, with few exceptions.
random_index <- function(depth) {
  if (stats::runif(1L) < 0.05) {
    return(pick(quote(i %/% 12L + 1L), call("min", random_number(depth - 1L), 99L), -1L))
  }
  pick(1L, 2, quote(i %% 4L + 1L), quote(i %% 3 + 1), quote(sample.int(4L, 1L)), quote(wrap(i)))
}

random_number <- function(depth) {
  if (depth <= 0L) {
    return(pick(random_constant(), random_variable(), random_variable(), quote(i)))
  }
  number <- function() random_number(depth - sample.int(2L, 1L))
  index <- function() random_index(depth)
  pick(
    call(pick("+", "-", "*", "/", "%%", "%/%"), number(), number()),
    call(pick("+", "-", "min", "max", "^"), number(), number()),
    call(pick("-", "abs", "sqrt", "floor", "round", "sign", "sin", "log", "as.integer"), number()),
    call(pick("[", "[["), as.name(pick("x", "y", "named")), index()),
    call("[", quote(m), index(), index()),
    pick(quote(p$u), quote(e$u), call("[", quote(p$v), index()), call("[", quote(df$v), index())),
    call("if", random_test(depth - 1L), number(), number()),
    call("ifelse", random_test(depth - 1L), number(), number()),
    pick(call("twice", number()), call("lazy", random_test(depth - 1L), number(), number())),
    pick(call("bump", number()), call("total", random_vector(depth - 1L)), quote(fib(i %% 5L))),
    pick(quote(runif(1)), call("rnorm", 1, number()), call("dnorm", number()), quote(rpois(1, 3))),
    call(pick("sum", "mean", "max", "length", "prod"), random_vector(depth - 1L)),
    pick(call("switch", index(), number(), 1L, 2.5, number()), call("nchar", random_string())),
    call(pick("bitwAnd", "bitwXor", "bitwShiftL"), quote(i), pick(3L, 5, random_variable()))
  )
}

random_test <- function(depth) {
  number <- function() random_number(depth - 1L)
  pick(
    call("isTRUE", call(pick("<", ">=", "==", "!="), number(), number())),
    bquote(i %% .(pick(2L, 3L, 7L, 40L)) == 0L),
    bquote(i > .(pick(5L, 30L, 55L))),
    call(pick("is.na", "is.finite"), number()),
    call("==", random_string(), "b"),
    call(pick("&&", "||", "&", "xor"), random_test(depth - 1L), quote(i %% 2L == 1L))
  )
}

random_string <- function() {
  pick(
    quote(s), quote(letters[i %% 3L + 1L]), quote(paste0(s, i)),
    quote(substr("abcb", i %% 4L + 1L, 4L))
  )
}

# The body of a function of `item` and `k`, which may use `k` late or not at all.
random_use <- function(depth) {
  number <- random_number(depth)
  use <- pick(call("+", number, quote(k)), call("if", random_test(depth), quote(k), number), number)
  # Longer results could multiply a vector's length on every pass.
  call("[", use, 1L)
}

# Usually of length 4.
random_vector <- function(depth) {
  if (depth <= 0L) {
    return(pick(quote(x), quote(y), quote(named), quote(p$v), quote(1:4), quote(m[, 2L])))
  }
  vector <- function() random_vector(depth - 1L)
  number <- function() random_number(depth - 1L)
  pick(
    call(pick("+", "-", "*", "/", "%%", ">", "pmax"), vector(), pick(vector(), number())),
    call(pick("abs", "rev", "cumsum", "-", "exp", "is.na"), vector()),
    call("[", vector(), pick(quote(4:1), quote(c(1, 1, 2, 3)), quote(c(TRUE, TRUE)), quote(-5L))),
    call("c", number(), number(), 1L, quote(i)),
    bquote(sapply(.(vector()), function(item, k) .(random_use(depth - 1L)), .(number()))),
    pick(call("setNames", vector(), number()), call("sort", vector(), random_test(depth - 1L))),
    call("[", quote(m), random_index(depth), quote(1:4)),
    pick(call("rep", number(), 4L), quote(runif(4)), quote(sample(4)), quote(sort(x))),
    call("ifelse", call(">", vector(), 2), vector(), number()),
    call(pick("sapply", "sapply", "unlist_lapply"), quote(1:4), bquote(function(i) .(number()))),
    call("changed", vector(), random_index(depth))
  )
}

random_statement <- function(depth) {
  number <- function() random_number(3L)
  index <- function() random_index(2L)
  vector <- as.name(pick("x", "y"))
  simple <- function() {
    pick(
      call("<-", random_variable(), number()),
      call("<-", random_variable(), number()),
      call("<-", call(pick("[", "[["), vector, index()), number()),
      call("<-", call("[", quote(m), index(), index()), number()),
      call("<-", vector, random_vector(2L)),
      call("<-", pick(quote(p$u), quote(e$u), call("[", quote(p$v), index())), number()),
      call("<-", pick(bquote(df$v[.(index())]), bquote(df[.(index()), "v"])), number()),
      pick(
        bquote(grown <- c(grown, .(number()))),
        bquote(kept[[length(kept) + 1L]] <- .(pick(vector, quote(p))))
      ),
      pick(
        bquote(m[.(index()), ] <- .(random_vector(1L))),
        bquote(.(vector)[2:3] <- .(number())), quote(p$v <- x)
      ),
      pick(bquote(s <- substr(.(random_string()), 1L, 2L)), bquote(outer_total <<- .(number())))
    )
  }
  if (depth <= 0L) {
    return(simple())
  }
  sequence <- pick(quote(1:3), quote(seq_len(i %% 3L)), vector)
  rarity <- pick(quote(next), quote(cat(a, b, "\n")), quote(warning("at ", i)))
  pick(
    simple(), simple(), simple(),
    call("if", random_test(2L), random_block(depth - 1L)),
    call("if", random_test(2L), random_block(depth - 1L), random_block(depth - 1L)),
    call("for", quote(k), sequence, random_block(depth - 1L)),
    call("if", bquote(i %% 19L == 0L), rarity)
  )
}

random_block <- function(depth, size = sample.int(3L, 1L)) {
  as.call(c(as.name("{"), replicate(size, random_statement(depth), simplify = FALSE)))
}

# A case for run_case(). Its loop is in the function itself, or in one that another loop calls.
random_program <- function(rounds = 2L) {
  work <- bquote({
    a <- 1L
    b <- 0.5
    d <- k <- 2
    s <- "a"
    y <- x <- given
    m <- matrix(1:16, 4L)
    named <- c(p = 1, q = 2, r = 3, t = 4)
    p <- list(u = 1, v = given)
    df <- frame
    grown <- c()
    kept <- list()
    bump <- function(by) a <<- a + by
    for (i in seq_len(n)) .(random_block(2L, sample(2:5, 1L)))
    list(a, b, d, k, s, x, y, m, p, e$u, df, grown, kept)
  })
  outer <- pick(quote(work(n, given)), quote(lapply(1:3, function(times) work(n, given))))
  program <- bquote(function() {
    outer_total <- 0
    frame <- data.frame(v = c(4, 3, 2, 1))
    e <- list2env(list(u = 2L))
    wrap <- function(i, n = 4L) (i - 1L) %% n + 1L
    twice <- function(v) v + v
    lazy <- function(test, yes, no) if (test) yes else no
    fib <- function(n) if (n < 2L) n else fib(n - 1L) + fib(n - 2L)
    unlist_lapply <- function(x, f) unlist(lapply(x, f))
    changed <- function(v, at) {
      v[at] <- 9L
      v
    }
    total <- function(v) {
      sum <- 0L
      for (element in v) sum <- sum + element
      sum
    }
    work <- function(n, given) .(work)
    calls <- list(list(60L, c(1.5, 2, 4, 8)), list(60L, 4:1), list(25L, c(1.5, NA, 0, -3)))
    list(f = function(n, given) .(outer), calls = rep(calls, .(rounds)))
  })
  compiler::cmpfun(eval(program, globalenv()), options = list(suppressAll = TRUE))
}

# R leaves open whether NA meeting NaN gives NA or NaN, so the two are not told apart here.
without_nan <- function(x) {
  if (is.environment(x)) x <- as.list(x, sorted = TRUE)
  if (is.list(x)) x[] <- lapply(x, without_nan)
  if (is.double(x)) x[is.nan(x)] <- NA
  if (is.character(x)) x[] <- gsub("NaN", "NA", x, fixed = TRUE)
  x
}

# A generator of random R code that counts, indexes and recurses. Its numbers are mostly whole, and
# its arguments are often used late or not at all, while the variables that they name change.

whole_number <- function(names, depth, calls = list()) {
  if (depth <= 0L) {
    name <- as.name(sample(names, 1L))
    return(pick(name, name, name, pick(1, 2, 3L, 7, 0, -1L)))
  }
  number <- function() whole_number(names, depth - sample.int(2L, 1L), calls)
  if (length(calls) > 0L && stats::runif(1L) < 0.25) {
    return(calls[[sample.int(length(calls), 1L)]](number))
  }
  pick(
    call(pick("+", "-"), number(), number()),
    call(pick("+", "-", "*"), number(), pick(1, 2, 1L, 3)),
    call(pick("%%", "%/%"), number(), pick(2, 3L, 10, 7, -4, quote(size), quote(abs(g) + 1))),
    call(pick("min", "max"), number(), number()),
    call(pick("floor", "ceiling"), call("/", number(), pick(2, 3))),
    call("[", as.name(pick("x", "v")), whole_index(names, depth - 1L)),
    call("if", whole_test(names), number(), number())
  )
}

whole_index <- function(names, depth) {
  number <- whole_number(names, depth)
  # An index past the end grows the vector, so it must not be huge.
  may_be_past_end <- bquote(min(abs(.(number)), 5000) + 1)
  if (stats::runif(1L) < 0.15) may_be_past_end else bquote(.(number) %% size + 1)
}

whole_test <- function(names) {
  number <- function() whole_number(names, 1L)
  pick(call(pick("<", ">=", "=="), number(), number()), bquote(.(number()) %% 3 == 0))
}

counting_statement <- function(names, depth, calls) {
  number <- function() bquote(.(whole_number(names, 2L, calls)) %% .(pick(1000, 97L, 2^40)))
  block <- function() {
    statements <- replicate(sample.int(2L, 1L), counting_statement(names, depth - 1L, calls), FALSE)
    as.call(c(as.name("{"), statements))
  }
  target <- as.name(pick("a", "b", "d", "g"))
  if (depth <= 0L || stats::runif(1L) < 0.4) {
    return(pick(
      call("<-", target, number()),
      call("<-", target, whole_number(names, 0L)),
      bquote(.(target) <- .(target) + .(pick(1, 1L, -1, quote(step)))),
      call("<-", call("[", as.name(pick("x", "v")), whole_index(names, 1L)), number())
    ))
  }
  counter <- as.name(paste0("w", depth))
  choice <- call("if", whole_test(names), call("<-", target, whole_number(names, 1L)))
  names <- c(names, as.character(counter))
  pick(
    choice,
    bquote({
      .(counter) <- .(pick(1, 1L))
      .(call("if", whole_test(names), block(), block()))
    }),
    call("for", counter, pick(quote(1:3), quote(2:size), quote(size:1)), block()),
    bquote({
      .(counter) <- .(pick(1, 1L, quote(abs(a) %% 5 + 1)))
      while (.(counter) <= .(pick(6, quote(size)))) {
        .(block())
        .(counter) <- .(counter) + .(pick(1, 2, 1L, quote(step)))
      }
    }),
    bquote(if (i %% 23 == 0) seen[[length(seen) + 1L]] <- mget(c("a", "b", "d", "g")))
  )
}

counting_function <- function(is_recursive) {
  number <- function() whole_number(c("n", "p", "q", "g"), sample(0:2, 1L))
  step <- function() {
    pick(
      NULL, NULL, quote(g <<- g + 1), bquote(if (.(whole_test(c("n", "p")))) q),
      bquote(if (n == 1) .(as.name(pick("p", "q"))) <- .(number())),
      quote(if (n == 1 && i %% 29 == 0) assign("g", 50, inherits = TRUE)),
      bquote(for (k in seq_len(n)) if (k > 1) n <- n + 0 * .(number()))
    )
  }
  again <- function() call("recurse", quote(n - 1), number(), number())
  last <- if (is_recursive) {
    bquote(if (n <= 0) .(number()) else .(pick(again(), call("+", again(), number()), call(
      "-", again(), again()
    ))))
  } else {
    number()
  }
  call("function", as.pairlist(alist(n = , p = , q = 2)), call("{", step(), step(), last))
}

# A case for run_case().
counting_program <- function(rounds = 2L) {
  calls <- lapply(c("plain", "recurse", "relay"), function(name) {
    function(number) as.call(c(as.name(name), pick(0, 2, 3L), number(), pick(number(), NULL)))
  })
  names <- c("a", "b", "d", "g", "i")
  statements <- replicate(sample(2:4, 1L), counting_statement(names, 2L, calls), FALSE)
  f <- bquote(function(n, x, v, step) {
    a <- 1
    b <- size <- length(x)
    d <- g <- 0
    seen <- list()
    plain <- .(counting_function(FALSE))
    recurse <- .(counting_function(TRUE))
    relay <- function(n, p, q = g) {
      first <- recurse(n, p, q)
      g <<- g + 1
      first + .(pick(quote(p), quote(q)))
    }
    for (i in seq_len(n)) .(as.call(c(as.name("{"), statements)))
    list(a, b, d, g, x, v, seen)
  })
  x <- (1:12 * 5) %% 13
  inputs <- list(list(60, x, 12:1, 1), list(60, x, 12:1, 1.5), list(30, x / 2, c(1:11, NA), 2))
  function() list(f = eval(f, new.env(parent = globalenv())), calls = rep(inputs, rounds))
}

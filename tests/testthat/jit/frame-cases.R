# Calls, promises, frames and dispatch, which the VM does without R until R looks.

# A case whose `code` runs in a loop, with what `setup` defines around it.
looped <- function(name, setup, code) {
  parts <- list(setup = substitute(setup), code = substitute(code))
  get("case")(name, eval(bquote(where = parts, function() {
    .(setup)
    list(f = function(n) {
      total <- 0
      for (k in seq_len(200L)) total <- total + k
      out <- list()
      for (i in seq_len(n)) out[[i]] <- tryCatch(.(code), error = function(e) list(conditionMessage(e), deparse(conditionCall(e))))
      out
    }, calls = list(list(40L)))
  })))
}

looped("frames/calls-and-parents", {
  inner <- function(...) list(sys.call(), sys.call(-1), match.call(), nargs(), sys.function(-1)(0, 0), ls(parent.frame()))
  outer <- function(a, b = a) { z <- 1; if (a > 0) inner(a, k = b + z) else "none" }
}, outer(i))

looped("frames/order-of-variables", {
  g <- function(b, a = 2, ...) { z <- 1; h <- function() NULL; y <- b; z <- 3; names(as.list(environment())) }
}, g(i, k = 1))

looped("frames/closures-that-are-made-late", {
  g <- function(use) { v <- 1; h <- function() v <<- v + 1; k <- function() 0; if (use) h(); k <- v; c(k, exists("h")) }
}, g(i %% 2 == 0))

looped("frames/changed-from-outside", {
  poke <- function(how) switch(how, assign("c", function(...) "mine", parent.frame()), rm("v", envir = parent.frame()), NULL)
  v <- "outer"
  g <- function(how) { v <- "inner"; first <- c(v, 1); poke(how); list(first, c(v, 2)) }
}, g(i %% 3 + 1))

looped("frames/on-exit", {
  log <- character()
  g <- function(x) {
    on.exit(log <<- c(log, format(returnValue("none"))))
    on.exit(if (x %% 5 == 0) return("late"), add = TRUE)
    if (x %% 3 == 0) stop("three")
    invisible(x)
  }
}, withVisible(g(i)))

looped("frames/a-handler-sees-a-primitive's-callers", {
  g <- function(x) { y <- x - 20; h(y) }
  h <- function(z) as.integer(c("1", "x")[1 + (z > 0)]) + sqrt(c(z, 1))
  seen <- list()
  look <- function(w) {
    seen[[length(seen) + 1L]] <<- unlist(lapply(sys.frames(), function(frame) frame$y))
    invokeRestart("muffleWarning")
  }
}, withCallingHandlers(g(i), warning = look))

looped("promises/missing-and-substitute", {
  g <- function(a, b = a, ...) list(missing(a), missing(b), substitute(a), substitute(b), ...length(), ...names())
  h <- function(p, ...) g(p, , ...)
}, list(h(), h(i + 1, k = stop("unused"), 2), g(b = i)))

looped("promises/empty-elements-of-dots", {
  pick <- function(x, ...) x[...]
  join <- function(...) c(...)
  grid <- matrix(1:6, 2L)
}, list(pick(grid, , 2), pick(grid, 1, ), if (i > 30) join(1, , 2)))

looped("promises/interrupted-and-recursive", {
  twice <- function(x) { try(x, silent = TRUE); suppressWarnings(x) }
  itself <- function(x = x) x
  tries <- 0
}, if (i %% 2 == 0) itself() else twice(if ((tries <<- tries + 1) %% 4 == 1) stop("once") else tries))

looped("promises/outlive-their-frames", {
  later <- function(x) function() x
  g <- function(v) { kept <- later(v * 2); v <- v + 1; kept }
}, g(i)())

looped("promises/return-through-handlers", {
  g <- function(x) { tryCatch(suppressWarnings(if (x > 20) return("early")), finally = cat(x, "")); "late" }
  h <- function(x) { lapply(1:3, function(j, leave) leave, if (x %% 2 == 0) return(x)); 0 }
}, list(g(i), h(i)))

looped("promises/visibility", {
  same <- function(x) x
  quiet <- function() invisible(1:3)
}, c(withVisible(same(quiet()))$visible, withVisible((quiet()))$visible, withVisible(v <- 1:20)$visible))

looped("dispatch/variables-of-methods", {
  show <- function(x, ...) UseMethod("show")
  show.a <- function(x, ..., extra = 0) { x <- "changed"; c(list(.Generic, .Class), NextMethod()) }
  show.b <- function(x, ...) c(list(.Class, class(x), sys.call()), NextMethod(more = 1))
  show.default <- function(x, ...) list(list(...), .Class, match.call())
}, list(show(structure(i, class = c("z", "a", "b")), extra = 2), show(matrix(i)), show(quote(if (a) b))))

looped("dispatch/operators-and-subscripts", {
  Ops.m <- function(e1, e2) list(.Generic, .Method, nargs(), unclass(NextMethod()))
  `[.m` <- function(x, i, ...) structure(NextMethod(), class = "m", call = sys.call())
  `[<-.m` <- function(x, i, value) { value <- value * 2; NextMethod() }
  `$.m` <- function(x, name) name
  length.m <- function(x) 99L
  m <- structure(1:3, class = "m")
}, { m[2] <- i; list(m + 1, 2 > m, -m, m == m, m[-1], m$field, length(m), rev(m)) })

looped("dispatch/a-method-comes-and-goes", {
  name <- function(x) UseMethod("name")
  name.default <- function(x) "default"
  here <- function() environment(name)
}, {
  if (i == 10) assign("name.integer", function(x) "integer", here())
  if (i == 20) name.integer <- function(x) "local"
  if (i == 30) { rm("name.integer"); rm("name.integer", envir = here()) }
  name(i)
})

looped("eval/scopes-and-frames", {
  rates <- list(a = 1, c = 2)
  code <- quote(list(a + c(c, i), sys.call(), identical(parent.frame(), environment()), nargs()))
  g <- function(i) list(with(rates, a * i + c), eval(code, rates), local({ for (j in 1:3) i <- i + j; i }), i)
}, g(i))

looped("eval/base-names-that-come-to-be-hidden", {
  code <- quote(if (!FALSE) pi + 1)
}, eval(code, if (i > 35) list(pi = 3, `+` = `-`) else list(k = 1)))

looped("eval/jumps-and-errors", {
  g <- function(x) { for (j in 1:3) eval(quote(if (j == 2) break)); eval(quote(if (x > 37) stop("big") else j)) }
}, g(i))

looped("draws/are-seen-by-handlers-and-by-the-seed", {
  g <- function(x) c(runif(2), sample(5), log(c(x - 3, 1)), rnorm(1), .Random.seed[[2L]], sample(3, 1, prob = 1:3), rpois(1, 4))
  draw <- function(w) { cat(runif(1), ""); invokeRestart("muffleWarning") }
}, withCallingHandlers(g(i), warning = draw))

looped("sharing/setters-leave-other-variables-alone", {
  g <- function(x) { y <- x; names(y) <- c("a", "b"); attr(x, "k") <- 1; class(y) <- "z"; z <- list(v = y); z$v[1] <- 0; list(x, y, z) }
  given <- c(1, 2)
}, list(g(given), given, g(c(i, i))))

looped("sharing/a-part-of-an-environment-that-is-not-stored-back", {
  `$<-.frozen` <- function(x, name, value) x
  g <- function(how) {
    e <- new.env()
    other <- e
    kept <- c(1, 2, 3)
    if (how == 1) makeActiveBinding("x", function(v) kept, e) else e$x <- c(1, 2, 3)
    if (how == 2) class(e) <- "frozen"
    if (how == 3) lockBinding("x", e)
    try(e$x[1] <- 9, silent = TRUE)
    list(other$x, kept)
  }
}, g(i %% 4 + 1))

looped("sharing/a-subscript-moves-the-value-to-another-variable", {
  g <- function(how) {
    x <- if (how == 2) list(1, 2) else c(1, 2, 3, 4)
    if (how == 3) dim(x) <- c(2L, 2L)
    y <- NULL
    move <- function(result = 1) { y <<- x; x <<- NULL; result }
    outer <- function(at) x[at] <<- 5
    switch(how, x[move()] <- 5, x[[move()]] <- 5, x[1, move()] <- 5, outer(move()), attr(x, move("k")) <- 5, x[move(1:2)] <- 5)
    list(x, y)
  }
}, g(i %% 6 + 1))

looped("dispatch/inherits-goes-by-the-class-alone", {
  as.call.mine <- function(x) "method"
  values <- list(1L, 1, matrix(1), array(1L, 1L), sum, identity, quote(a), NULL)
  g <- function(x) vapply(c("numeric", "double", "integer", "matrix", "array", "function"), function(k) inherits(x, k), NA)
}, list(g(values[[i %% 8 + 1]]), as.call(structure(list(quote(f)), class = "mine"))))

looped("mapping/mapply-calls-as-r-does", {
  g <- function(a, b = 0, ..., k = 1) list(a, b, k, deparse(sys.call()[-1]), substitute(a), ls(parent.frame()), names(list(...)))
  picky <- function(a, b) if (a == 3) stop("three") else a
}, list(
  mapply(g, 1:4, b = list("x", NULL), z = c(TRUE, NA), MoreArgs = list(k = i), SIMPLIFY = FALSE),
  Map(function(a, b) a + b, c(u = 1, v = 2), i), mapply(function(a, b) a, 1:3, seq_len(i %% 4)),
  mapply(function(a) function() a, c("p", "q"))[[1]](), mapply(function(d, n) d + n, .Date(1:2), 1:2),
  mapply(picky, seq_len(i %% 5), 1), Vectorize(picky)(1:2, i)
))

looped("lookups/a-variable-that-comes-to-hide-another", {
  v <- "outer"
  g <- function(how) {
    look <- function() list(v, rev(1:2))
    here <- environment()
    before <- c(look(), look())
    switch(how, v <- "middle", here$v <- "member", assign("rev", toupper, here), rev <- 1)
    list(before, look(), if (how == 4) { rev <- sum; look() })
  }
}, g(i %% 4 + 1))

looped("promises/one-that-is-read-ahead-is-forced-once", {
  g <- function(...) { a <- `%in%`(...); j <<- 10; list(a, ...) }
  h <- function() { x <- 1:2; split.default(x, { x <- 3:4; 1:2 }) }
  j <- 1
}, { j <<- i %% 3; list(g(j + 1, 2), h()) })

looped("eval/local-keeps-its-frames", {
  code <- quote({ for (j in 1:2) 1; local(list(sys.call(), parent.frame()$j)) })
}, eval(code))

looped("dispatch/methods-that-base-closures-reach", {
  as.integer.factor <- function(x, ...) rev(unclass(x)[])
  as.double.mine <- function(x, ...) 7
}, list(as.integer(factor(c("b", "a"))), as.numeric(structure(1, class = "mine")), as.numeric(.Date(i)), table(c("a", "NaN"))))

looped("eval/expressions-that-are-made-afresh", {
  show <- function(...) list(sys.call(), ...)
  g <- function(x) eval(substitute(show(x, k = 2), list(x = x)))
}, list(g(1), g(1L), g(-0), g(c(a = 1)), g("1"), g(quote(x)), g(i > 35), 1 / g(if (i > 35) 0 else -0)[[2L]]))

looped("eval/interpreted-code-returns-and-assigns", {
  g <- function(x) list(
    eval(quote({ y <- x + 1; if (y %% 2 == 0) return(-y); y })), y, withVisible(eval(quote(z <- y))),
    eval(quote({ on.exit(cat("left")); `-` <- `+`; x - 1 }), list(x = x)), eval(quote(nchar(if (x > 38) stop("late") else "a")))
  )
}, g(i))

looped("promises/a-variable-that-holds-the-empty-symbol", {
  parts <- alist(1, )
  is_empty <- function(y) missing(y)
  m <- diag(2)
  g <- function(k) { x <- parts[[k]]; list(missing(x), is_empty(x), m[x, 1], m[x, abs(k)]) }
  h <- function(k) { x <- 0; x <- parts[[k]]; is.symbol(x) }
  each <- function() { found <- 0; for (e in parts) found <- found + is_empty(e); x <- parts[[2]]; for (j in 1:50) found <- found + is_empty(x); found }
}, list(g(i %% 2 + 1), each(), if (i > 37) h(2)))

# `churn()` makes and drops enough objects for the VM to use again any that it takes for dead.
looped("frames/objects-that-outlast-their-variables", {
  churn <- function() for (k in 1:40) z <- list(c(k, 0.5), "z", function() k, numeric(30L) + k)
  keep <- function(x) function() x
  hold <- function(i) { v <- c(i, 2); big <- rep(i, 30L) + 0.5; w <- list(v, list(a = v * 2), big); keep(w[-1L]) }
  seen <- NULL
  `$<-.noted` <- function(x, name, value) { seen <<- sys.call(); x }
  describe <- function(x) UseMethod("describe")
  describe.first <- function(x) { class(x) <- NULL; churn(); NextMethod() }
  describe.second <- function(x) .Class
  g <- function(i) {
    kept <- hold(i)
    noted <- structure(list(), class = "noted")
    noted$a <- c(i, 7)
    churn()
    list(kept(), eval(seen[[4L]]), describe(structure(i, class = c("first", paste0("sec", "ond")))))
  }
}, g(i))

looped("frames/objects-that-only-r-holds", {
  churn <- function() for (k in 1:40) z <- c(k, 0.5)
  g <- function(i) {
    v <- c(i, 2)
    replace <- function(x) { v <<- 0; churn(); x }
    list(eval(quote(v + replace(1))), stats::optimize(function(x) { churn(); (x - i)^2 }, c(0, 50))$minimum)
  }
}, g(i))

looped("frames/tables-of-environments", {
  g <- function(i) {
    table <- new.env(i %% 4L > 0L, emptyenv(), i %% 7L + 1L)
    for (name in c(letters, "if", "+")[seq_len(i %% 29L)]) table[[name]] <- i
    list(names(table), serialize(table, NULL))
  }
}, g(i))

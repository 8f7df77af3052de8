lineage <- quote({
  declare("kinA", list(x = "numeric"))
  declare("kinB", list(y = "ANY"), contains = "kinA")
  declare("kinC", contains = "kinB")
  declare("kinD", contains = "kinC")
  a <- new("kinA", x = 1)
  b <- new("kinB", x = 2)
  d <- new("kinD", x = 4)
})

# An environment with these definitions, after any `first` ones. Its classes go when the test ends.
defining <- function(code, first = NULL) {
  here <- new.env(parent = globalenv())
  here$.packageName <- ".GlobalEnv"
  here$declare <- function(name, ...) methods::setClass(name, ..., where = here)
  here$define <- function(name, ...) methods::setMethod(name, ..., where = here)
  here$generic <- function(name, f) {
    body(f) <- call("standardGeneric", name)
    methods::setGeneric(name, f, where = here)
  }
  # The calls from the case inwards.
  here$calls <- function() {
    calls <- vapply(sys.calls(), function(call) deparse(call)[[1L]], "")
    calls[-seq_len(max(which(calls == "f()")))]
  }
  here$attempt <- function(code) {
    tryCatch(withVisible(code), error = function(e) c(e$message, deparse(e$call)))
  }
  here$here <- here
  for (part in list(first, substitute(code))) suppressMessages(eval(part, here))
  forget <- function() for (name in methods::getClasses(here)) methods::removeClass(name, here)
  leaving <- as.call(list(function() suppressWarnings(forget())))
  do.call(on.exit, list(leaving, TRUE), envir = parent.frame())
  here
}

# Each case is run with plain R, with machine code, and in the VM alone. There each must take a
# shortcut if `is_quick`, and together they must have run the functions that the VM `reaches`.
expect_as_r <- function(here, cases, is_quick = FALSE, reaches = character()) {
  reached <- character()
  for (code in as.list(substitute(cases))[-1L]) {
    f <- eval(call("function", NULL, code), here)
    label <- deparse1(code)
    plain <- byte_compile(f)
    # R's first call puts the methods in their tables.
    observe(plain)
    expected <- observe(plain)
    for (prepare in list(jit_trial, in_vm)) {
      fast <- prepare(f)
      seen <- list(observe(fast), observe(fast))
      expect_identical(seen, list(expected, expected), label = label)
    }
    if (is_quick) expect_gt(shortcuts_taken(fast), 0, label = label)
    reached <- c(reached, jit_counts(fast)$fun)
  }
  expect_identical(setdiff(reaches, reached), character())
}

test_that("callNextMethod() passes on what R does, in R's frames", {
  here <- defining(first = lineage, {
    generic("up", function(o, k = 2, ...) NULL)
    define("up", "ANY", function(o, k = 2, ...) {
      around <- ls(parent.frame(), all.names = TRUE)
      invisible(list(calls(), missing(k), substitute(k), k, list(...), around, sys.function()))
    })
    define("up", "kinA", function(o, k = 2, ...) callNextMethod())
    define("up", "kinB", function(o, k = 2, ...) list(callNextMethod(), .nextMethod, .Generic))
    define("up", "kinC", function(o, k = 2, ...) callNextMethod(o, k + 1, ...))
    define("up", "kinD", function(o, k = 2, ...) {
      k <- 10
      callNextMethod()
    })
    generic("own", function(o, ...) NULL)
    define("own", "kinA", function(o, ..., p = 1) list(calls(), p, list(...)))
    define("own", "kinB", function(o, q = 2, ...) list(q, callNextMethod()))
    define("own", "kinC", function(o, p = 3, ...) list(p, callNextMethod(o, p = p + 1, ...)))
    define("own", "kinD", function(o, ...) callNextMethod())
    generic("via", function(o, how) NULL)
    define("via", "kinA", function(o, how) calls())
    define("via", "kinB", function(o, how) {
      switch(how,
        tryCatch(callNextMethod(), error = conditionMessage),
        lapply(1, function(i) callNextMethod()),
        local(callNextMethod()),
        for (i in 1:2) print(callNextMethod()),
        callNextMethod(o, 1, 2),
        c(lockEnvironment(environment()), callNextMethod())
      )
    })
    define("via", "kinC", function(o, how) callNextMethod())
  })
  expect_as_r(here, reaches = c("up,kinA", "up,kinB", "up,kinC", "up,kinD", "via,kinA"), {
    up(a)
    up(b, 3)
    up(d)
    up(k = 1 + 1, d, z = 4, 5)
    up(d, z = stop("late"))
    (function(...) up(...))(d, 1, u = 2)
    (function(k) up(b, k))()
    lapply(list(b, d), up)
    own(b, 5)
    own(b, q = 5, p = 6)
    own(d, p = 9, q = 1)
    lapply(1:5, function(how) list(attempt(via(b, how)), attempt(via(d, how))))
    via(d, 6)
  })
})

test_that("the next method for two arguments is R's, also before R has met the call", {
  notes <- lapply(list(byte_compile, in_vm), function(prepare) {
    here <- defining(first = lineage, {
      generic("pair", function(p, q) NULL)
      define("pair", c("ANY", "ANY"), function(p, q) missing(q))
      own <- c("AA", "BA", "AB", "BB", "CC", "DC")
      own <- lapply(strsplit(own, ""), function(letters) paste0("kin", letters))
      for (classes in c(own, Map(c, c("kinA", "kinB", "kinC"), "missing"))) {
        define("pair", classes, eval(bquote(function(p, q) c(.(classes), callNextMethod()))))
      }
    })
    on.exit(methods::removeGeneric("pair", here), add = TRUE)
    f <- prepare(evalq(function() list(pair(d, d), pair(b, b), pair(d), pair(q = a, d)), here))
    replicate(3L, observe(f), simplify = FALSE)
  })
  expect_identical(notes[[2L]], notes[[1L]])
})

test_that("methods of primitives and of groups reach the next, and their generic", {
  here <- defining(first = lineage, {
    declare("kinN", list(unit = "character"), contains = "numeric")
    declare("kinM", contains = "kinN")
    m <- new("kinM", 1:3, unit = "m")
    define("Arith", c("kinA", "kinA"), function(e1, e2) callGeneric(e1@x, e2@x))
    define("Arith", c("kinB", "kinB"), function(e1, e2) list(callNextMethod(), .Generic))
    define("Arith", c("kinC", "kinC"), function(e1, e2) callNextMethod())
    define("Math", "kinA", function(x) callGeneric(x@x))
    define("length", "kinA", function(x) callNextMethod() + 1L)
    define("length", "kinB", function(x) callNextMethod(x) + 1L)
    define("[", "kinN", function(x, i, ...) new("kinN", callNextMethod(), unit = x@unit))
    generic("again", function(o, ...) NULL)
    define("again", "numeric", function(o, ...) invisible(list(o, calls(), ...)))
    define("again", "kinA", function(o, ...) callGeneric(o@x, ...))
    define("again", "kinB", function(o, k = 1, ...) callGeneric(a, k))
    define("again", "logical", function(o, ...) {
      o <- 1
      callGeneric()
    })
  })
  expect_as_r(here, reaches = c("again,kinA", "again,numeric"), {
    list(a + a, b * b, d - d, sqrt(d))
    c(length(a), length(d))
    m[-1]
    again(a, 1, z = 2)
    again(b)
    again(TRUE)
    callGeneric(1)
  })
})

test_that("an argument that chooses a method is forced as R forces it", {
  here <- defining(first = lineage, {
    generic("pick", function(x, y) NULL)
    define("pick", c("ANY", "ANY"), function(x, y) list(x))
    define("pick", c("kinA", "missing"), function(x, y) "alone")
    warm <- list(pick(1), pick(1, 1), pick(a, 1), pick("a"))
  })
  expect_as_r(here, reaches = "pick,ANY,ANY", {
    pick(cat("1\n"), cat("2\n"))
    pick(pick(calls()))
    pick(log(-1))
    pick(log("a"))
    pick(1, no_such_variable)
    pick(pick(stop("twice")))
    pick(stop(errorCondition("classed", class = "mine")))
    pick(stop(errorCondition(c("two", "lines"))))
    pick(tryCatch(stop("caught"), error = conditionMessage))
    pick(withCallingHandlers(warning("first"), warning = function(w) stop("inside")))
    withCallingHandlers(pick(warning("first")), warning = function(w) stop("outside"))
    withCallingHandlers(pick(stop("traced")), error = function(e) print(calls()))
    c(pick(sqrt(4)), stop("after"))
    c(for (i in 1:2) pick(if (i == 1) next else break), stop("after"))
    pick(return(3))
    (function(y) pick(a, y))()
    (function(y = 1) pick(identity(a), y))()
    (function(y = y) pick(y))()
    for (i in 1:100) pick(if (i < 90) i * 2 else stop("late"))
  })
})

test_that("questions about classes, and slots, get R's answers", {
  here <- defining(first = lineage, {
    setClassUnion("kinU", c("NULL", "kinA"), where = here)
    declare("kinH", list(u = "kinU", n = "numeric"))
    setAs("kinA", "character", function(from) calls(), where = here)
    values <- list(a, d, 1L, "a", NULL, matrix(1), factor(1), structure(1, class = c("u", "kinA")))
    classes <- list("kinA", "kinC", "kinU", "ANY", "numeric", "character", "u", class(a), NA)
    each <- function(use) lapply(values, function(x) lapply(classes, \(k) attempt(use(x, k))))
  })
  expect_as_r(here, is_quick = TRUE, {
    is(d, "kinA")
    as(d, "kinA", strict = FALSE)
    getClass("kinA", where = stop("unused"))
    getClassDef("kinB")
    c(isVirtualClass("kinU"), isVirtualClass("kinA"))
    `slot<-`(new("kinH"), "u", value = d)
    each(is)
    each(function(x, k) as(x, k))
    each(function(x, k) as(x, k, strict = FALSE))
    lapply(values, function(x) list(attempt(new("kinH", u = x)), attempt(new("kinH", n = x))))
    lapply(values, function(x) attempt(`slot<-`(new("kinH"), "n", value = x)))
    (function(x, y = x) list(y, slot(x, "y") <- NULL, slot(x, "x", FALSE) <- "a", x, y))(b)
  })
  expect_as_r(here, {
    isS4(`slot<-`(new("kinH"), "n", value = asS4(c(1)))@n)
    getClass("kinZ")
  })
})

test_that("objects are initialized and validated as in R", {
  here <- defining({
    declare("kinV", list(v = "numeric"), validity = function(object) {
      message(class(object), deparse1(calls()))
      if (length(object@v) > 1L) "long" else TRUE
    })
    declare("kinW", list(w = "character"), contains = "kinV")
    declare("kinX", contains = "kinW", validity = function(object) {
      if (identical(object@w, "stop")) stop("no") else if (anyNA(object@v)) "unknown" else TRUE
    })
    define("initialize", "kinV", function(.Object, ..., v = 1) { # nolint: object_name_linter.
      callNextMethod(.Object, ..., v = v)
    })
    define("initialize", "kinW", function(.Object, ...) { # nolint: object_name_linter.
      callNextMethod()
    })
    declare("kinP", contains = "numeric", validity = \(object) all(object > 0) || stop("sign"))
    declare("kinQ", contains = "kinP")
  })
  expect_as_r(here, is_quick = TRUE, reaches = c("initialize,kinV", "initialize,kinW"), {
    new("kinX", w = "a")
    new("kinX", v = c(1, NA))
    new("kinX", v = NA_real_)
    new("kinX", w = "stop")
    new("kinX", w = 1)
    new("kinX", new("kinW", w = "k"), other = 1)
    validObject(`attr<-`(new("kinX"), "v", 1:2), test = TRUE)
    validObject(new("kinX"), complete = TRUE)
    list(new("kinQ", 1:2), attempt(new("kinQ", -1)))
    validObject(`storage.mode<-`(new("kinQ", 1), "character"))
  })
})

test_that("NextMethod() takes further arguments as in R", {
  here <- defining({
    onward <- function(x, ...) UseMethod("onward")
    assign("onward.default", function(x, k = 0, ...) {
      list(k, list(...), deparse(sys.call()), deparse(substitute(k)), nargs(), missing(...))
    })
    assign("onward.b", function(x, ...) NextMethod(u = 1))
    assign("onward.a", function(x, k = 1, ...) {
      switch(x,
        NextMethod(k = x + 1), NextMethod(j = x * 2), NextMethod("onward", x, 5, j = 2),
        NextMethod(k = 1, k = 2), NextMethod(x = 3), NextMethod(j = stop("j")), NextMethod()
      )
    })
    assign("[.m", function(x, ...) NextMethod(drop = FALSE))
    assign("[<-.m", function(x, i, value) NextMethod(value = value * 2))
    each <- function(class, ...) lapply(1:7, \(i) attempt(onward(structure(i, class = class), ...)))
    m <- structure(matrix(1:4, 2), class = "m")
  })
  expect_as_r(here, reaches = c("onward.a", "onward.b", "onward.default"), {
    each("a")
    each("a", k = 2, j = 3)
    each(c("b", "a"), 4, 5)
    each(c("a", "b"), j = 1, j = 2)
    list(m[1, ], m[1, , drop = TRUE], m[1] <- 4L, m)
    m[3, 1]
    (function(x) (function(...) missing(...))(x))()
  })
})

test_that("active bindings are called as R calls them", {
  here <- defining({
    active <- function(f, e = new.env()) {
      makeActiveBinding("v", f, e)
      e
    }
    loud <- function(x) if (missing(x)) c(1, 2) else print(list(x, substitute(x), calls()))
  })
  expect_as_r(here, {
    active(function() list(calls(), environmentName(parent.frame())))$v
    active(function() invisible(1))$v
    active(function() stop("getter"))[["v"]]
    with(active(function() sum), v(1, 2))
    (function(e) e$v <- quote(a))(active(loud))
    (function(e) e$v[1] <- 5)(active(loud))
    (function(e) e$v <- 1)(active(function() 1))
    (function(e) c(lockBinding("v", e), e$v <- 1))(active(loud))
    (function(e, y) list(e$v <- y, y))(active(function(x) x[1] <- 0), c(1, 2))
    c(is.null(active(loud, environment())), v, (function() v[2] <<- 7)())
    c(is.null(active(loud, environment())), v[1] <- 5)
    c(is.null(active(function() formals(identity)$x, environment())), is.null(v))
  })
})

test_that("the primitives that build objects do what R's do", {
  here <- defining({
    filled <- function(x, ...) list2env(x, new.env(...))
    long <- as.numeric(1:2000) + 0
  })
  expect_as_r(here, {
    as.list(filled(list(b = 1, a = 2, b = 3, .c = NULL)), all.names = TRUE)
    as.list(filled(list(b = 1, a = 2), hash = FALSE))
    names(filled(stats::setNames(as.list(1:60), paste0("v", 1:60)), size = 1L))
    filled(list(a = 1, 2))
    c(is.null(list2env(list(`+` = `-`), environment())), 3 + 1)
    (function(a, b = 2) list(mget(c("b", "a", "b")), as.list(environment())))(1 + 1)
    (function(a) list(mget("a"), a[1] <- 0))(c(1, 2))
    mget("no_such_variable")
    (function(a) c(lockBinding("a", environment()), a[1] <- 2))(1)
    (function(a) c(lockEnvironment(environment()), a <- 2, b <- 3))(1)
    (function(e) c(lockBinding("a", e), unlockBinding("a", e), e$a <- 2))(filled(list(a = 1)))
    (function(e) c(bindingIsLocked("a", e), environmentIsLocked(e)))(filled(list(a = 1)))
    lockBinding("a", new.env())
    makeActiveBinding("a", sum, filled(list(a = 1)))
    `environment<-`(compiler::cmpfun(function() 1 + 2), filled(list(`+` = `-`)))()
    attributes(`environment<-`(structure(function() 1, class = "k", z = 1), globalenv()))
    eval(invisible(1), globalenv())
    duplicated(c(1, NA, 1, NaN, NA, 0, -0), fromLast = TRUE)
    duplicated(c(a = "x", b = "y", c = "x"), fromLast = TRUE)
    lapply(list("a", "factor", "numeric", NULL), \(k) attempt(class(`class<-`(new.env(), k))))
    (function(x) list(class(x) <- "a", x[1] <- 0, x[1:2], long[1:2], class(long)))(long)
  })
  expect_as_r(here, is_quick = TRUE, {
    get("pi")
    (function(sum) (function() get("sum", mode = "function"))())(1)(1, 2)
    c(get("pi"), assign("pi", 3), get("pi"), attempt(get("no_such_variable")))
  })
})

test_that("R6 objects inherit, clone and finalize as in R", {
  skip_if_not_installed("R6")
  here <- defining({
    parent <- R6::R6Class("parent",
      public = list(
        n = 1, part = NULL, root = sqrt,
        initialize = function(n = 1) private$secret <- (self$n <- n) * 2,
        see = function() list(calls(), private$secret)
      ),
      private = list(secret = 0),
      active = list(twice = function(v) if (missing(v)) self$n * 2 else self$n <- v / 2)
    )
    child <- R6::R6Class("child",
      inherit = parent, public = list(see = function() c("child", super$see())),
      active = list(twice = function(v) if (missing(v)) super$twice + 1 else super$twice <- v)
    )
    count <- function() here$gone <- here$gone + 1
    brief <- R6::R6Class(inherit = child, private = list(finalize = function() count()))
  })
  expect_as_r(here, is_quick = TRUE, {
    (function(o) list(o$see(), o$twice, o$root(4), names(o), class(o)))(child$new(3))
    (function(o, k = o$clone()) c(k$twice <- 8, o$n, k$n))(child$new())
    (function(o) c(is.null(o$part <- o$clone()), o$clone(deep = TRUE)$part$twice))(child$new())
    (function(o) c(attempt(o$other <- 1), attempt(o$see <- 1)))(child$new())
    child$new(stop("argument"))
  })
  finalized <- function(f) {
    here$gone <- 0
    f()
    gc()
    here$gone
  }
  f <- evalq(function() brief$new()$n, here)
  # The first object can outlive its call in plain R too.
  finalized(byte_compile(f))
  expect_identical(finalized(in_vm(f)), finalized(byte_compile(f)))
})

test_that("Reference Classes call their superclasses and check their fields as in R", {
  here <- defining(first = lineage, {
    parent <- setRefClass("kinParent",
      fields = list(n = "numeric", o = "kinA"), where = here,
      methods = list(
        initialize = function(..., n = 1) callSuper(..., n = n),
        see = function(k = 1) list(k, calls()),
        set = function(v) n <<- v
      )
    )
    child <- setRefClass("kinChild",
      contains = "kinParent", fields = list(peer = "kinParent"), where = here,
      methods = list(see = function(k = 1) c("child", callSuper(k + 1)))
    )
  })
  expect_as_r(here, is_quick = TRUE, {
    (function(x) list(x$see(), x$n, ls(x, all.names = TRUE)))(child$new(n = 2))
    (function(x) list(x$set(1L), x$o <- d, x$n, x$o, attempt(x$set("a"))))(child$new())
    (function(x) list(attempt(x$n <- factor(1)), attempt(x$other <- 1)))(child$new())
    (function(x, k = x$copy()) c(k$n <- 9, x$n, class(k$peer)))(child$new(peer = child$new()))
    child$new(other = 1)
  })
})

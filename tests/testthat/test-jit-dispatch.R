# Methods, handlers and indirect calls in machine code. R is the oracle.

# nolint start: object_name_linter, object_usage_linter.
test_that("S3 methods are compiled in place", {
  area <- function(x, ...) UseMethod("area")
  area.square <- function(x, scale = 1, ...) x$side^2 * scale + runif(1)
  area.tile <- function(x, ...) {
    x$side <- x$side + runif(1)
    NextMethod() + 1
  }
  area.numeric <- function(x, ...) NextMethod() * 2
  area.matrix <- function(x, ...) nargs()
  area.default <- function(x, ...) c(.Generic, "default") == "area"
  square <- structure(list(side = 2), class = "square")
  tile <- structure(list(side = 3), class = c("tile", "square"))
  shapes <- list(square, tile, structure(list(), class = "other"))
  expect_passes(area(square))
  expect_passes(area(tile, scale = i))
  expect_passes(area(scale = runif(1), square))
  expect_passes(area(shapes[[i %% 3 + 1]]))
  expect_passes(c(area(i), area(diag(2), 1, 2), area("a"), area(NULL)))
  expect_passes(area(structure(list(side = runif(1)), class = c("tile", "square")), 2))
})

test_that("a method that R has to finish has the frames and the variables of dispatch", {
  step <- function(x, i) UseMethod("step")
  step.a <- function(x, i) runif(1) + NextMethod()
  step.b <- function(x, i) {
    y <- runif(1)
    if (i == 40L) print(list(.Class, .Generic, tail(sys.calls(), 4), sort(ls(all.names = TRUE))))
    if (i == 50L) stop("late")
    y
  }
  original <- step.b
  x <- structure(1, class = c("a", "b"))
  expect_passes(step(x, i), native = FALSE)
  expect_identical(step.b, original, ignore_bytecode = FALSE)
})

test_that("a method that is added, replaced or removed in mid-loop is noticed", {
  size <- function(x) UseMethod("size")
  size.default <- function(x) 0
  x <- structure(list(), class = c("a", "b"))
  here <- environment()
  change <- function(i) {
    if (i == 20L) assign("size.b", function(x) 1, here)
    if (i == 30L) assign("size.a", function(x) 2, here)
    if (i == 40L) assign("size.a", function(x) 3, here)
    if (i == 50L) rm("size.a", "size.b", envir = here)
  }
  expect_passes(c(change(i), size(x)), native = FALSE)
})

test_that("recursive methods are compiled", {
  weight <- function(x) UseMethod("weight")
  weight.leaf <- function(x) x$value * runif(1)
  weight.node <- function(x) weight(x$left) + weight(x$right)
  leaf <- structure(list(value = 2), class = "leaf")
  join <- function(left, right) structure(list(left = left, right = right), class = "node")
  tree <- join(join(leaf, leaf), join(leaf, join(leaf, leaf)))
  expect_passes(weight(tree))
})

test_that("primitives dispatch, and without methods keep the attributes that R keeps", {
  money <- function(x) structure(x, class = "money")
  Ops.money <- function(e1, e2) {
    if (missing(e2)) return(money(-unclass(e1)))
    if (.Generic == "*") runif(1) * nchar(.Method) else NextMethod(.Generic)
  }
  `[.money` <- function(x, i) money(NextMethod())
  `$.money` <- function(x, name) invisible(name)
  length.money <- function(x) 99L
  Math.money <- function(x, ...) .Generic
  purse <- money(c(1, 2, 3))
  expect_passes(list(purse + i, i - purse, -purse, purse * 2, purse > i, money(i) == money(7)))
  expect_passes(
    list(purse[i %% 3 + 1], purse[-1], purse$coins, length(purse), sqrt(purse), abs(purse))
  )
  expect_passes(withVisible((function() purse$coins)())$visible, native = FALSE)
  plain <- structure(c(1, 2), unit = "m", class = "plain")
  expect_passes(
    list(
      plain * i, -plain, plain < i, plain[2:1], as.integer(plain), is.na(plain), as.vector(plain)
    )
  )
  expect_passes(
    list(plain + c(1, 2, 3, 4), plain + c(a = 1, b = 2), plain + plain, plain + purse),
    native = FALSE
  )
})

test_that("R's own methods for dates and factors are compiled", {
  days <- as.Date("2020-02-27") + c(0:5, NA)
  kinds <- factor(c("a", "b", NA, "c"), levels = c("c", "b", "a"))
  counts <- c(10, 20, 30)
  expect_passes(
    list(days[i %% 7 + 1] + i, days[[2]] - 1L, days[3] > days[i %% 7 + 1], days >= days[2])
  )
  expect_passes(
    list(days[i %% 7 + 1] - days[1], as.numeric(days[2] - days[i %% 6 + 1]), as.integer(days[2])),
    # Later versions of the method need more than machine code has.
    native = getRversion() < "4.3.0"
  )
  expect_passes(
    list(
      kinds[i %% 4 + 1], as.integer(kinds[2]), counts[kinds[i %% 2 + 1]], levels(kinds)[kinds[1]]
    )
  )
  expect_passes(
    list(kinds[i %% 4 + 1] == "b", "a" != kinds[i %% 4 + 1], kinds == "c", kinds[1] == "none")
  )
  expect_passes(list(days[1] + days[2], kinds[1] + 1), native = FALSE)
})

test_that("classes and attributes are read and set", {
  child <- function(x) {
    class(x) <- c("child", class(x))
    attr(x, "age") <- 3
    x
  }
  parent <- structure(list(a = 1), tag = "t", class = "parent")
  numbers <- c(a = 1, b = 2)
  expect_passes(
    list(child(parent), parent, unclass(child(parent)), attr(parent, "tag"), attr(numbers, "none"))
  )
  expect_passes(
    list(class(i), class(diag(2)), class(parent), oldClass(1.5), is.object(parent), is.list(parent))
  )
  expect_passes(
    c(inherits(parent, c("x", "parent")), inherits(i, "numeric"), inherits(1.5, "numeric"))
  )
  expect_passes(
    list(structure(numbers, k = i), numbers, structure(1:3, class = "a"), `class<-`(parent, NULL))
  )
  expect_passes(
    list(attr(parent, "ta"), attr(numbers, "n"), `class<-`(i, "numeric")), native = FALSE
  )
  f <- function(n) {
    for (i in seq_len(n)) {
      x <- c(a = 1, b = i)
      if (i < n) attr(x, "mark") <- i
    }
    x
  }
  expect_like_r(f, list(50L), prepare = jit_trial)
})

test_that("S4 methods are compiled in place", {
  home <- environment()
  disc <- methods::setClass(
    "DispatchDisc", methods::representation(radius = "numeric"), where = home
  )
  ring <- methods::setClass("DispatchRing", contains = "DispatchDisc", where = home)
  suppressMessages(
    methods::setGeneric("girth", function(x, by) standardGeneric("girth"), where = home)
  )
  methods::setMethod(
    "girth", c("DispatchDisc", "missing"), function(x, by) x@radius * runif(1), where = home
  )
  methods::setMethod("girth", c("DispatchDisc", "numeric"), where = home, function(x, by) {
    y <- runif(1)
    if (by == 55) print(list(.Generic, sys.call()))
    y + x@radius
  })
  shapes <- list(disc(radius = 2), ring(radius = c(1, 2)))
  expect_passes(girth(shapes[[i %% 2 + 1]]))
  expect_passes(girth(shapes[[1]], i + 0), native = FALSE)
  expect_passes(shapes[[1]]@none, native = FALSE)
})

test_that("handlers cost nothing until something is signalled", {
  root <- function(x) if (x == 45L) stop("no root") else sqrt(x)
  early <- function(i) {
    tryCatch(if (i %% 2L == 0L) return(invisible(runif(1))), error = function(e) NULL)
    "late"
  }
  expect_passes(
    tryCatch(runif(1) + root(i), error = function(e) deparse(conditionCall(e))), native = FALSE
  )
  expect_passes(
    list(try(root(i + 50L)), suppressWarnings(sqrt(58 - i)), suppressMessages(runif(1))),
    native = FALSE
  )
  expect_passes(
    withCallingHandlers(
      log(55 - i), warning = function(w) print(length(sys.calls()) - sys.nframe())
    ),
    native = FALSE
  )
  expect_passes(
    list(
      early(i), tryCatch(i, warning = identity), try(runif(1), silent = TRUE), suppressWarnings(i)
    )
  )
  expect_passes(
    tryCatch(length(numeric(if (i == 50L) 2^50 else 1)), error = function(e) "caught"),
    native = FALSE
  )
})

test_that("do.call(), Recall(), `...` and `::` are followed", {
  blend <- function(a, b = 2, ...) if (a == 50L) deparse(sys.call()[-1]) else a * b + runif(1)
  down <- function(k) if (k == 0) 0 else 1 + Recall(k - 1)
  passing <- function(x, ...) sapply(x, function(v, b) v + b, ...)
  expect_passes(do.call(blend, list(b = runif(1), i + 60L)))
  expect_passes(do.call(blend, if (i < 40L) list(i, 3) else list(b = 1, a = i)), native = FALSE)
  expect_passes(do.call(blend, list(i, quote(i))), native = FALSE)
  expect_passes(list(down(i %% 5), passing(1:3, b = i), stats::dnorm(i), utils::head(1:9, 2)))
})

test_that("with() is compiled as a function of the variables that it uses", {
  rates <- c(beta = 0.5, gamma = 0.1)
  frame <- data.frame(x = 1:3, y = c(2, 4, 6))
  slope <- function(state, parms) {
    with(as.list(c(state, parms)), {
      change <- beta * S * I
      list(c(-change, change - gamma * I))
    })
  }
  expect_passes(list(slope(c(S = i, I = 2), rates), slope(c(S = 1, I = i), as.list(rates))))
  expect_passes(list(with(frame, sum(x * y) + i), with(list(i = 2, c = 3), c(i, c))))
  expect_passes(
    with(if (i < 50L) list(a = 1, b = 2) else list(b = 3, a = 4), a / b), native = FALSE
  )
  expect_passes(with(list(a = 55L - i), c(sqrt(a), runif(1))), native = FALSE)
})

test_that("Reduce() accumulates, and takes R's own functions", {
  big <- .Machine$integer.max - 55L
  expect_passes(
    list(
      Reduce(`+`, c(1, 2, i), accumulate = TRUE), Reduce(max, 1:5, i / 9),
      Reduce("/", 1:3, accumulate = TRUE)
    )
  )
  expect_passes(Reduce(function(a, b) a * runif(1) + b, 1:4, i / 2, accumulate = TRUE))
  expect_passes(Reduce(function(a, b) a + b, c(1L, i, 3L), accumulate = TRUE))
  expect_passes(
    list(Reduce(`+`, c(big, i)), Reduce(function(a, b) a / b, 1:3, accumulate = TRUE)),
    native = FALSE
  )
})

test_that("purrr's maps and magrittr's pipe are compiled", {
  skip_if_not_installed("purrr", "1.0.0")
  `%>%` <- magrittr::`%>%`
  weights <- c(a = 1, b = 2)
  expect_passes(
    list(purrr::map_dbl(weights, function(w, by) w * by + runif(1), by = i), purrr::map(1:2, sqrt))
  )
  expect_passes(
    list(purrr::map_int(1:3, ~ .x + i), purrr::map2_lgl(weights, 0.5, ~ runif(1) * . > .y))
  )
  expect_passes(list(purrr::map_chr(c("a", "b"), toupper), purrr::map2(1:2, weights, ~ c(...))))
  expect_passes(purrr::map_dbl(1:2, `-`, e1 = i), native = FALSE)
  expect_passes(purrr::map_dbl(1:3, function(k) if (k == 2L) return(0) else k * i) %>% sum())
  jitter <- function(x, by = 1) {
    x <- x + by * runif(1)
    if (runif(1) < 0.003) {
      warning(sys.call(), sys.nframe() - sys.parent(), ls(parent.frame(), all.names = TRUE))
    }
    x
  }
  expect_passes(
    jitter(i) %>% jitter() %>% jitter(runif(1), .) %>% purrr::map_dbl(jitter) %>% jitter(), n = 300L
  )
  expect_passes(jitter(i) %>% jitter(), n = 300L)
  expect_passes(with(list(a = i, b = 2), {
    for (k in 1:3) a <- jitter(a, b)
    if (a > 250) return(-a)
    a %>% jitter()
  }), n = 300L, native = FALSE)
  expect_passes(with(list(a = i, b = 2), jitter(a) * jitter(b)), n = 300L)
  expect_passes(
    purrr::map_int(1:3, ~ if (i == 50L) 0.5 else if (i == 40L) 2 else .x), native = FALSE
  )
  expect_passes(
    list(
      i %>% sqrt() %>% c(2, .) %>% sum, weights %>% cbind(i), (i + 1) %>% stats::dnorm(sd = . / 2)
    ),
    native = FALSE
  )
  expect_passes(i %>% sqrt() %>% c(2, .) %>% sum)
  expect_passes((50 - i) %>% log(), native = FALSE)
})

test_that("replacement functions and their methods are compiled", {
  `level<-` <- function(x, by, value) UseMethod("level<-")
  `level<-.tank` <- function(x, by = 1, value) {
    x$level <- value * by + runif(1)
    x
  }
  `[<-.tank` <- function(x, i, value) {
    value <- value + runif(1)
    NextMethod()
  }
  `$<-.log` <- function(x, name, value) structure(list(name, value), class = "log")
  tank <- structure(list(level = 0), class = "tank")
  gauge <- structure(c(1, 2), class = "tank")
  log <- structure(list(), class = "log")
  expect_passes(list(level(tank) <- i, tank, level(tank, runif(1)) <- 2, tank))
  expect_passes(list(gauge, gauge[2] <- i, gauge, log$entry <- i, log))
  expect_passes(
    list(.subset2(tank, "level"), .subset(gauge, 2), get("+")(i, 1), .subset2(cars, 2L)[i %% 9 + 1])
  )
})

test_that("a call that comes to several closures has code for each", {
  steps <- list(function(x) x + runif(1), function(x) -x, function(x) c(x, x), function(x) "done")
  expect_passes(steps[[i %% 4 + 1]](i), n = 100L)
  counter <- function(by) {
    count <- 0
    seen <- c(0, 0)
    note <- function(x) seen[2] <<- x
    function(i) {
      count <<- count + by * runif(1)
      note(count)
      if (i == 90L) print(sort(ls(parent.env(environment()))))
      list(count, seen)
    }
  }
  Agent <- R6::R6Class("Agent", private = list(age = 0), public = list(
    wealth = 1,
    step = function(other) {
      private$age <- private$age + 1
      other$receive(self$wealth * runif(1) / private$age)
    },
    receive = function(x) self$wealth <- self$wealth + x
  ))
  f <- function(n) {
    counters <- lapply(1:12, counter)
    agents <- lapply(1:12, function(k) Agent$new())
    results <- vector("list", n)
    for (i in seq_len(n)) {
      results[[i]] <- list(
        counters[[i %% 12 + 1]](i), agents[[i %% 12 + 1]]$step(agents[[i %% 7 + 1]])
      )
    }
    results
  }
  for (period in c(7L, 23L, 61L)) {
    expect_like_r(f, list(200L), prepare = function(f) jit_trial(f, seed = period, period = period))
  }
  report <- expect_like_r(f, list(600L), prepare = jit_trial)
  reason <- report$reason[startsWith(report$code, "for")][[1]]
  expect_no_match(sub("^ls[(][^;]*", "", reason), leaves_machine_code)
})

test_that("primitives finish what their methods give as R's do", {
  length.a <- function(x) invisible(2)
  length.b <- function(x) c(n = 3)
  length.c <- function(x) 1.5
  Math.a <- Summary.a <- function(...) invisible(3)
  a <- structure(1, class = "a")
  b <- structure(1, class = "b")
  expect_passes(list(length(a), length(b), length(structure(1, class = "c"))), native = FALSE)
  expect_passes(
    list(withVisible(length(a)), withVisible(cumsum(a)), withVisible(max(a))), native = FALSE
  )
  flag <- structure(TRUE, class = "flag", unit = 1)
  empty <- structure(numeric(), class = "flag")
  expect_passes(list(-flag, +flag, empty + i), native = FALSE)
})

test_that("names are found in the nearest of the environments that do not exist", {
  a <- "outermost"
  maker <- function(a) {
    force(a)
    function(x) {
      if (x %% 2) a <- 0
      a
    }
  }
  made <- lapply(1:3, maker)
  expect_passes(made[[i %% 3 + 1]](i), native = FALSE)
  speak <- function(x) UseMethod("speak")
  speak.default <- function(x) "outer"
  data <- list(a = 1, speak.default = function(x) "inner")
  expect_passes(list(with(data, get("a")), with(data, speak(a))), native = FALSE)
})

test_that("a generic that is given to lapply() is compiled with its methods", {
  tree <- function(size, kind) structure(list(size = size), class = c(kind, "tree"))
  grow <- function(x, ...) UseMethod("grow")
  methods <- list(
    grow.tree = function(x, by, rate = 1, ...) {
      x$size <- x$size + by * rate * runif(1)
      if (x$size > 3 && runif(1) < 0.002) warning(deparse(sys.call()), deparse(sys.call(-1)))
      x
    },
    grow.birch = function(x, by, ...) NextMethod(rate = 2),
    grow.spruce = function(x, ...) NextMethod(by = 0.5)
  )
  list2env(methods, globalenv())
  on.exit(rm(list = names(methods), envir = globalenv()))
  grow.oak <- function(x, ...) "out of lapply()'s sight"
  stand <- Map(tree, 1:6 / 2, c("birch", "oak", "spruce"))
  expect_passes(lapply(stand, grow, by = i), n = 200L)
  expect_passes(sapply(stand, grow, i, rate = 3), native = FALSE)
  expect_passes(tree(i, c("birch", "oak")[i %% 2 + 1])$size)
  expect_passes(
    tree(i, if (i == 50L) "factor" else if (i == 40L) "list" else "oak"), native = FALSE
  )
  relabel <- function(x, kind) {
    kept <- x
    class(x) <- kind
    attr(x, "self") <- x
    attr(x, "count") <- 1
    list(x, kept)
  }
  expect_passes(relabel(c(1, i), letters[i %% 2 + 1]), native = FALSE)
  expect_passes(relabel(seq_len(1000) * i, "long"), native = FALSE)
  expect_passes(relabel(c(1, i), "short"))
})

test_that("on.exit() code runs once, however its function ends", {
  open <- 0
  use <- function(i, fails = FALSE) {
    kept <- c(i, 0)
    on.exit({
      kept[2] <- runif(1)
      open <<- kept[2]
      if (i == 45L) print(returnValue())
    })
    if (i == 40L) print(sys.on.exit())
    if (i == 50L && fails) stop("failed")
    if (i == 55L) on.exit(cat("again"), add = TRUE)
    invisible(kept)
  }
  expect_passes(list(use(i), open), n = 39L)
  expect_passes(list(tryCatch(use(i, TRUE), error = function(e) open), open), native = FALSE)
  expect_passes(list(withVisible(use(i)), sapply(1:2, use), open), native = FALSE)
  last <- function(n) {
    for (i in seq_len(n)) use(i)
    use(45L)
  }
  expect_like_r(last, list(30L), times = 3L, prepare = jit_trial)
  count <- function(x) {
    on.exit(open <<- open + 1)
    x
  }
  late <- function(x) {
    open <<- 0
    c(sapply(1:50, function(i) count(if (i == 30L) x else i)), open)
  }
  expect_like_r(function() late(Sys.getpid()), times = 3L, prepare = jit_trial)
})

test_that("what a call has come to is not remembered if it holds data", {
  freed <- 0
  generate <- function() {
    witness <- new.env()
    reg.finalizer(witness, function(e) freed <<- freed + 1)
    code <- bquote(function(i) if (i > 0) .(runif(20000))[i] else .(witness))
    eval(code, globalenv())
  }
  fast <- jit(function(h) {
    total <- 0
    for (i in 1:5000) total <- total + h(i)
    total
  })
  for (k in 1:40) fast(generate())
  for (k in 1:3) gc()
  expect_gt(freed, 30)
})

test_that("growth leaves attributes in R's order", {
  late <- structure(list(1), class = "a")
  names(late) <- "z"
  for (start in list(structure(list(1), class = "a"), structure(list(), class = "a"), late)) {
    expect_passes(list(x <- start, x$p <- i, names(attributes(x))), native = FALSE)
    expect_passes(list(x <- start, x[["p"]] <- i, names(attributes(x))), native = FALSE)
    expect_passes(list(x <- start, x[[3]] <- i, names(attributes(x))), native = FALSE)
  }
})

test_that("an inherited S4 method has its own default from the first call", {
  home <- new.env()
  methods::setClass("Plain", methods::representation(x = "numeric"), where = home)
  methods::setClass("Fancy", contains = "Plain", where = home)
  capture.output(
    methods::setGeneric("pick", function(x, y = 5) standardGeneric("pick"), where = home)
  )
  methods::setMethod("pick", "Plain", function(x, y = 7) y, where = home)
  fancy <- methods::new("Fancy")
  pick <- home$pick
  expect_identical(jit(function() vapply(1:3, function(i) pick(fancy), 0))(), c(7, 7, 7))
})
# nolint end

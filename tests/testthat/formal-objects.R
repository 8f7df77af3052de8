# S4 classes with methods for primitives, and Reference Classes.

here <- environment()
declare <- function(name, ...) methods::setClass(name, ..., where = here)
define <- function(name, ...) methods::setMethod(name, ..., where = here)
new <- methods::new

methods::setClassUnion("rbcMaybe", c("character", "NULL"), where = here)
declare("rbcBase", list(size = "numeric", tag = "ANY", note = "rbcMaybe"))
declare("rbcDerived", list(grid = "matrix", part = "rbcBase"), contains = "rbcBase")
declare("rbcChecked", contains = "rbcBase", validity = function(object) {
  cat(deparse(sys.call(-3L)), "\n")
  if (length(object@size) == 1L) TRUE else "not one size"
})
declare("rbcLater", contains = "rbcChecked")
declare("rbcNumber", list(unit = "character"), contains = "numeric")

# What a method can see of its call.
see <- function(...) {
  own <- parent.frame()
  list(sys.call(-1L), sys.call(-2L)[[1L]], names(as.list(own, all.names = TRUE)), own$.Generic, ...)
}
define("+", c("rbcBase", "ANY"), function(e1, e2) see(substitute(e1), substitute(e2), e2))
define("Arith", c("numeric", "rbcBase"), function(e1, e2) methods::callGeneric(e1, e2@size))
define("%*%", c("rbcBase", "ANY"), function(x, y) see(y))
define("==", c("rbcBase", "ANY"), function(e1, e2) see(substitute(e1)))
define("-", c("rbcBase", "missing"), function(e1, e2) see(missing(e2)))
define("Math", "rbcBase", function(x) see(.Generic))
define("length", "rbcDerived", function(x) see(substitute(x)))
define("names<-", "rbcBase", function(x, value) methods::initialize(x, tag = see(value)))
define("$", "rbcDerived", function(x, name) see(substitute(x), substitute(name)))
define("$<-", "rbcDerived", function(x, name, value) methods::initialize(x, tag = c(name, value)))
define("[", "rbcBase", function(x, i, j, ..., drop = TRUE) see(substitute(i), missing(j), drop))
define("[[", "rbcBase", function(x, i, ...) x@size[[i]])
define("[[<-", "rbcBase", function(x, i, ..., value) {
  x@size[[i]] <- value
  x
})
define("[", "rbcNumber", function(x, i, ...) new("rbcNumber", methods::callNextMethod()))

counter <- methods::setRefClass(
  "rbcCounter",
  fields = list(
    count = "numeric", items = "list", free = "ANY", fixed = "character", peer = "rbcBase",
    double = function(value) 2 * count
  ),
  methods = list(
    add = function(x) {
      items[[length(items) + 1L]] <<- x
      count <<- x
      invisible(.self)
    }
  ),
  where = here
)
counter$lock("fixed")
fields <- function(x) mget(c("count", "items", "free", "double", "peer"), as.environment(x))

values <- list(
  1L, c(2.5, 3), "a", NULL, matrix(1:2), quote(s), factor("a"), list(1), identity,
  new("rbcBase", size = 2), new("rbcDerived", size = c(4, 5)), new("rbcChecked", size = 1),
  new("rbcNumber", c(1, 2), unit = "m")
)

uses <- alist(
  new("rbcBase", size = x), new("rbcBase", tag = x, note = x), new("rbcDerived", part = x),
  new("rbcDerived", grid = x, tag = 1), new("rbcChecked", size = x), new("rbcLater", size = x),
  new("rbcBase", x), new("rbcBase", tag = x, tag = 1), new("rbcBase", other = x), new("rbcBase"),
  methods::initialize(x, size = 7), withVisible(methods::validObject(x)), x@note, x@tag,
  methods::slot(x, "size"), x@size <- 3L, x@size[2L] <- 9, x@note <- NULL, x@size <- "a",
  x@part@size <- 1, x@other <- 1, x@tag <- x, x@unit <- "s", {
    made <- kept <- new("rbcDerived")
    made@part <- x
    list(made, kept)
  }, {
    attr(x, "size") <- "broken"
    methods::validObject(x)
  },
  Map(methods::is, list(x), c("rbcBase", "rbcMaybe", "numeric", "ANY", "vector", "factor", "none")),
  x + 1, x == 1, x %*% 2, 2 * x, x + x, -x, exp(x), cumsum(x), length(x),
  names(x) <- "n", x$a, x$a <- 1,
  x[1L], x[1 + 1, ], x[, 2, drop = FALSE], x[[1L]], x[[{
    cat("once\n")
    1L
  }]], x[[2L]] <- 8,
  fields(counter$new(count = x)), fields(counter$new(peer = x)),
  fields(counter$new()$add(x)$add(2)), {
    made <- counter$new(count = 1)
    made$free <- x
    made$count <- x
    list(made$count, made$double, fields(made$copy()), withVisible(made$items <- list(x)))
  }, {
    made <- counter$new(fixed = "once", items = list(1))
    before <- made$items
    made$items[[1L]] <- x
    list(before, made$items, try(made$other <- x, TRUE), try(made$fixed <- x, TRUE), made$fixed)
  }
)

# S4 classes and generics, and a function `f` that uses them.

methods::setClass("rbcShape", list(size = "numeric", tag = "ANY"), where = environment())
methods::setClass("rbcDisc", contains = "rbcShape", where = environment())
define <- function(name, ...) methods::setMethod(name, ..., where = parent.frame())

area <- function(x, y, scale = 2, ...) standardGeneric("rbc_area")
methods::setGeneric("rbc_area", area, signature = c("x", "y"), where = environment())
define("rbc_area", c("rbcShape", "missing"), function(x, y, scale = 3, ...) {
  list(x@size * scale, x@tag, sys.call())
})
define("rbc_area", c("rbcDisc", "missing"), function(x, y, scale = 4, ...) {
  c(callNextMethod(), missing(scale))
})
define("rbc_area", c("ANY", "numeric"), function(x, y, scale = 2, ...) {
  own <- as.list(environment(), all.names = TRUE)
  list(substitute(y), list(...), own$.Generic, names(own), ls(sys.frame(-1), all.names = TRUE))
})

methods::setGeneric("rbc_scaled", where = environment(), function(x, y = stats::runif(1L)) {
  x <- x * y
  standardGeneric("rbc_scaled")
})
define("rbc_scaled", "numeric", function(x, y = stats::runif(1L)) c(x, y))

area <- get("rbc_area")
scaled <- get("rbc_scaled")

f <- function(i) {
  disc <- methods::new("rbcDisc", size = i)
  disc@size <- disc@size + 1
  list(
    area(disc), area(disc, scale = i), area("a", i, k = 1), area(disc, sqrt(disc@size) / i),
    scaled(i), scaled(i), if (i > 3) area(stop("no")), if (i > 2) disc@none
  )
}

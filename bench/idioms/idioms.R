# Expressions that machine code for plain numbers does not cover. `core` ones need only a general
# compiler; `objects` ones also need dispatch, handlers or data scopes.
heights <- matrix(as.numeric(1:64), 8)
order_of <- c(3L, 1L, 2L, 5L, 4L)
waves <- complex(real = 1:8 / 9, imaginary = 8:1 / 9)
cube <- array(as.numeric(1:24), 2:4)
tick <- local({ k <- 0; function() k <<- k + 1 })
noisy <- function(i) { cat(""); i / 2 }
tidy <- function(a) { on.exit(NULL); a }
ignore <- function(depth, unused) if (depth == 0) 1 else ignore(depth - 1, unused) + 1
grow <- function(depth) if (depth == 0) list(1, NULL, NULL) else list(depth, grow(depth - 1), grow(depth - 1))
weigh <- function(node) if (is.null(node[[2]])) node[[1]] else node[[1]] + weigh(node[[2]]) + weigh(node[[3]])
tally <- function(keys) { t <- integer(); for (k in keys) t[[k]] <- if (k %in% attr(t, "names")) t[[k]] + 1L else 1L; t }
steps <- list(function(x) x + 1, function(x) x * 2, function(x) x - 1, function(x) x / 2, function(x) x^2, function(x) -x)
down <- function(k) if (k == 0) 0 else 1 + Recall(k - 1)
add <- function(a, b) a + b
passing <- function(x, ...) sapply(x, add, ...)

area <- function(x) UseMethod("area")
area.square <- function(x) x$side^2
area.tile <- function(x) NextMethod() + 1
tile <- structure(list(side = 2), class = c("tile", "square"))
methods::setClass("Disc", methods::representation(radius = "numeric"))
invisible(methods::setGeneric("girth", function(x) standardGeneric("girth")))
methods::setMethod("girth", "Disc", function(x) 2 * pi * x@radius)
disc <- methods::new("Disc", radius = 2)
Account <- R6::R6Class("Account", list(total = 0, add = function(x) { self$total <- self$total + x; invisible(self) }))
rates <- c(a = 1, b = 2)
day <- as.Date("2020-01-01")
kind <- factor(c("a", "b", "c"))
frame <- data.frame(x = c(1, 2, 3), y = c(4, 5, 6), kind)

idioms <- list(
  core = alist(
    zero_index = sum(heights[i %% 8, 2]),
    base_closure = rev.default(order_of)[1],
    complex_vectors = sum(Mod(waves * waves + i)),
    three_dimensions = colSums(aperm(cube))[1],
    output_in_callee = noisy(i),
    on_exit = tidy(i),
    unused_argument = ignore(5, tick()),
    tree_of_lists = weigh(grow(3)),
    growing_names = tally(c("x", "y", "x"))[[1]],
    many_callees = steps[[i %% 6 + 1]](i),
    recall = down(5),
    do_call = do.call(add, list(i, 2)),
    forwarded_dots = sum(passing(1:3, b = i)),
    filter = length(Filter(function(v) v > 1, c(1, 2, 3))),
    accumulate = Reduce(`+`, c(1, 2, i), accumulate = TRUE)[3]
  ),
  objects = alist(
    s3 = area(tile),
    s4 = girth(disc),
    r6_new = Account$new()$add(i)$total,
    with = with(as.list(c(rates, k = i)), a + b * k),
    try_catch = tryCatch(i * 2, error = function(e) NA),
    suppress = suppressWarnings(sqrt(i)),
    date = as.numeric(day + i > day),
    factor = kind[i %% 3 + 1] == "b",
    frame_row = frame[i %% 3 + 1, ]$y,
    frame_mask = nrow(frame[frame$x > i %% 3, ]),
    new_frame = nrow(rbind(frame, data.frame(x = i, y = 2, kind = "a"))),
    regex = grepl("^[a-c]+$", "abc"),
    pipe = magrittr::`%>%`(i, sqrt()),
    map_dbl = sum(purrr::map_dbl(1:3, function(v) v * 2))
  )
)

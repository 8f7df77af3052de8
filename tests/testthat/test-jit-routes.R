# Generated nests of the calls that R makes on the code's behalf. Every leaf draws, so whatever
# runs twice, too soon or never shows in the results. R is the oracle.

route_forms <- alist(
  A + B,
  tick(A),
  tick(runif(1), A),
  second(A, B),
  size(box(A, "crate")),
  size(box(A, c("crate", "bag")[i %% 2 + 1]), by = B),
  (box(A, "bag") + box(B, "bag"))$side,
  box(A, "bag")[i],
  sum(sapply(list(box(A, "crate"), box(B, "bag")), size)),
  sum(vapply(shelf, size, 0, by = i)) + A,
  with(list(i = i + 1, p = A), p + B),
  A %>% tick(),
  A %>% tick(B, .),
  A %>% tick() %>% second(B),
  do.call(tick, list(A, by = B)),
  sum(purrr::map_dbl(1:2, ~ .x * A)),
  tryCatch(A, warning = function(w) -1),
  suppressWarnings(A),
  counters[[i %% 3 + 1]](A),
  nested(A, B),
  descend(2L) + A,
  if (A > 1) B else 0
)

draw_route <- function(depth) {
  if (depth == 0L) return(either(quote(runif(1)), quote(tick(i))))
  parts <- list(A = draw_route(depth - 1L), B = draw_route(sample.int(depth, 1L) - 1L))
  do.call(substitute, list(sample(route_forms, 1L)[[1L]], parts))
}

# nolint start: object_name_linter, object_usage_linter.
route_setting <- function() {
  `%>%` <- magrittr::`%>%`
  tick <- function(x, by = 1) {
    x <- x + by * runif(1)
    if (runif(1) < 0.01) warning(sys.call(), sys.nframe() - sys.parent())
    x
  }
  level <- 0
  nested <- function(x, last) {
    if (runif(1) < 0.1) return(level)
    level <<- level + 1
    on.exit(level <<- level / 2 + tick(last))
    if (x > 2) return(level)
    x + level
  }
  descend <- function(n) {
    on.exit(level <<- tick(level / 2), add = TRUE)
    if (n == 0L) level else descend(n - 1L) + tick(level)
  }
  second <- function(unused, x) x
  box <- function(side, kind) structure(list(side = side), class = c(kind, "box"))
  size <- function(x, ...) UseMethod("size")
  # sapply() finds no method that is local to its caller.
  assign("size.box", function(x, by = 1, ...) tick(x$side, by), globalenv())
  assign("size.crate", function(x, ...) 2 * NextMethod(), globalenv())
  Ops.bag <- function(e1, e2) box(tick(get(.Generic)(e1$side, e2$side)), "bag")
  `[.bag` <- function(x, i) tick(x$side, i)
  shelf <- list(box(1, "crate"), box(2, "bag"))
  counters <- lapply(1:3, function(total) function(x) total <<- total / 2 + x)
  environment()
}
# nolint end

test_that("exits resume through any nest of methods, handlers, pipes and mappings", {
  skip_if_not_installed("purrr", "1.0.0")
  on.exit(rm("size.box", "size.crate", envir = globalenv()))
  is_native <- vapply(seq_len(200L), function(seed) {
    set.seed(seed)
    code <- bquote(function(n) {
      results <- numeric(n)
      for (i in seq_len(n)) results[[i]] <- .(draw_route(3L))
      results
    })
    expected <- observe(byte_compile(eval(code, route_setting())), list(60L))
    expect_type(expected$result$value, "double")
    for (period in c(29L, 0L)) {
      trial <- jit_trial(eval(code, route_setting()), seed = seed, period = period)
      expect_identical(observe(trial, list(60L)), expected, label = deparse1(code))
    }
    counts <- jit_counts(trial)
    own <- counts$fun == "f"
    sum(counts$passes[own]) > 10 && !any(grepl(leaves_machine_code, counts$reason[own]))
  }, NA)
  expect_gt(mean(is_native), 0.6)
})

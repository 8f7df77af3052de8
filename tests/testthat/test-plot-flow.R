test_that("instructions are grouped into blocks", {
  graph <- flow_graph(
    text = c("a", "b", "jump", "dead", "c"), targets = list(NULL, 5L, 1L, NULL, NULL),
    falls_through = c(TRUE, TRUE, FALSE, TRUE, TRUE), calls = list(), label = NA
  )
  expect_identical(graph$blocks$text, list(c("a", "b"), "jump", "dead", c("c", "(end)")))
  expect_identical(graph$blocks$reached, c(TRUE, TRUE, FALSE, TRUE))
  edges <- paste(graph$edges$from, graph$edges$kind, graph$edges$to)
  expect_setequal(edges, c("1 next 2", "3 next 4", "1 jump 4", "2 jump 1"))
})

test_that("an edge leaves from its own instruction", {
  text <- c("call", "a", "halt", "ret")
  graph <- flow_graph(text, list(), text %in% c("call", "a"), calls = list(4L), label = NA)
  expect_identical(as.list(graph$edges), list(from = 1L, row = 1L, to = 2L, kind = "call"))
})

test_that("30 blocks are all drawn, in text that can be read", {
  prog <- branching_script(10L)
  drawn <- drawn_text(prog)
  rows <- as.data.frame(prog)
  jumps <- paste(rows$op, rows$operands)[startsWith(rows$op, "jump")]
  expect_true(all(c(jumps, stats::na.omit(rows$label), "halt") %in% drawn$text))
  expect_gt(min(drawn$points), 6.5)
})

test_that("a graph that cannot fit says how much is left out", {
  drawn <- drawn_text(branching_script(300L))
  expect_match(drawn$text, "more blocks", all = FALSE)
  expect_gt(min(drawn$points), 6.5)
})

test_that("a function that only R calls is not drawn as unreachable", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  seen <- new.env()
  drawing <- plot.rbc_program
  environment(drawing) <- list2env(parent = environment(drawing), list(
    plot_flow = function(...) seen$graph <- plot_flow(...)
  ))
  drawing(compile_script("int f(int n) { return n > 0 ? 1 : n; }"))
  expect_true(all(seen$graph$blocks$reached))
  drawing(assemble("halt; push 1"))
  expect_identical(seen$graph$blocks$reached, c(TRUE, FALSE))
})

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

test_that("a long graph is cut to the room", {
  targets <- rep(c(vector("list", 9), 1L), 100)
  graph <- fit_flow(flow_graph(rep("x", 1000), targets, rep(TRUE, 1000), list(), NA), room = 50)
  expect_lte(sum(block_heights(graph$blocks)), 50)
  expect_match(graph$blocks$text[[nrow(graph$blocks)]], "more blocks")
})

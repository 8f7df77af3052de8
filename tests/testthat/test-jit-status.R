count_to <- function(n) {
  total <- 0
  for (i in seq_len(n)) total <- total + i
  total
}

test_that("is_jit() tells, and unjit() undoes", {
  f <- structure(count_to, note = "kept")
  expect_identical(vapply(list(f, jit(f), unjit(jit(f)), sum), is_jit, NA), 1:4 == 2L)
  expect_identical(unjit(jit(f)), f)
  expect_identical(unjit(sum), sum)
  expect_error(is_jit(1), class = "rbc_type_error")
  expect_error(unjit(1), class = "rbc_type_error")
})

test_that("a function that was given to jit() prints so, and one that it made does not", {
  maker <- jit(function() function(n) for (i in seq_len(n)) n)
  expect_output(print(maker), "<jitted by rbc>$")
  for (f in list(maker(), unjit(maker), sum)) expect_no_match(capture.output(print(f)), "jitted")
})

test_that("jit() takes the functions of a list", {
  plain <- structure(list(a = 1, f = count_to, sum, NULL), class = "kit")
  fast <- jit(plain)
  expect_identical(fast, plain)
  expect_identical(fast$f(1e5), count_to(1e5))
  expect_true(ran_natively(fast$f))
  expect_false(is_jit(plain$f) || is_jit(unjit(fast)$f))
  expect_identical(jit(list()), list())
})

test_that("jit() changes an environment in place, and keeps its locks", {
  envir <- list2env(list(f = count_to, a = 1))
  makeActiveBinding("active", function() stop("run"), envir)
  lockEnvironment(envir, bindings = TRUE)
  expect_invisible(jit(envir))
  expect_identical(envir$f(1e5), count_to(1e5))
  expect_true(ran_natively(envir$f) && bindingIsLocked("f", envir))
  expect_false(is_jit(count_to) || is_jit(unjit(envir)$f))
})

test_that("a block that comes again keeps its machine code, unless its names have changed", {
  block <- quote(with_jit(for (i in 1:500) total <- total + sqrt(i)))
  run <- function(...) {
    envir <- list2env(list(total = 0, ...))
    eval(block, envir)
    c(envir$total, sum(jit_counts()$runs))
  }
  first <- run()
  expect_gt(run()[[2L]], first[[2L]])
  expect_identical(run(`+` = function(a, b) b)[[1L]], sqrt(500))
})

test_that("copies of a saved function share their machine code", {
  task <- eval(parse(keep.source = TRUE, text = "function(n, step = function(i) i / 2) {
    for (i in seq_len(n)) n <- n + 1
    step(n)
  }"), globalenv())
  bytes <- serialize(jit(task), NULL)
  runs <- vapply(1:20, function(i) {
    copy <- unserialize(bytes)
    expect_identical(copy(5000), 5000)
    sum(jit_counts(copy)$runs)
  }, 0)
  expect_true(runs[[1L]] > 0 && runs[[20L]] > runs[[15L]])
})

test_that("copies that hold an environment of their own stay apart", {
  state <- list2env(list(n = 0), parent = baseenv())
  counter <- eval(bquote(function() evalq(n <- n + 1, .(state))), globalenv())
  bytes <- serialize(jit(counter), NULL)
  expect_identical(c(unserialize(bytes)(), unserialize(bytes)()), c(1, 1))
})

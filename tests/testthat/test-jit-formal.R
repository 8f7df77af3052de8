test_that("S4 objects and Reference Classes behave as in R", {
  where <- new.env(parent = globalenv())
  path <- test_path("formal-objects.R")
  utils::capture.output(sys.source(path, where, toplevel.env = globalenv()))
  for (use in where$uses) {
    f <- eval(bquote(function(x) list(.(use), x)), where)
    fast <- in_vm(f)
    plain <- byte_compile(f)
    before <- serialize(where$values, NULL)
    # R's first call of each puts the method in its table.
    for (x in where$values) {
      observe(plain, list(call("quote", x)))
      expect_identical(
        observe(fast, list(call("quote", x))), observe(plain, list(call("quote", x))),
        label = paste(deparse1(use), "for", class(x)[[1L]])
      )
    }
    expect_identical(serialize(where$values, NULL), before)
    expect_true(ran_in_vm(fast))
  }

  takes_shortcut <- function(use) {
    fast <- in_vm(eval(bquote(function() for (i in 1:1001) .(use)), where))
    fast()
    shortcuts_taken(fast) > 0L
  }
  where$made <- where$counter$new(count = 1)
  expect_true(takes_shortcut(quote(new("rbcBase", size = 1))))
  expect_true(takes_shortcut(quote(made$count)))
  expect_true(takes_shortcut(quote(made$count <- 2)))
})

test_that("a validity function runs once, in R's frames, and its verdict is R's", {
  home <- new.env()
  methods::setClass("Judged", methods::representation(verdict = "ANY"), where = home,
    validity = function(object) {
      calls <- sys.calls()
      message(deparse1(utils::tail(calls, 5L)))
      if (identical(object@verdict, "stop")) stop("no") else object@verdict
    }
  )
  on.exit(methods::removeClass("Judged", where = home))
  set.seed(1L)
  symbol <- quote(quote(x))
  draw <- function() {
    list(either(TRUE, c(a = TRUE), FALSE, "bad", c("a", "b"), character(), "stop", NULL, symbol))
  }
  expect_shortcut(function(verdict) methods::new("Judged", verdict = verdict)@verdict, draw, 40L)
})

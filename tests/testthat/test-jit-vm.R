test_that("the VM can run every closure of R's own packages", {
  for (package in c("base", "stats", "utils", "methods", "tools")) {
    is_compiled <- function(f) typeof(f) == "closure" && typeof(body_code(f)) == "bytecode"
    closures <- Filter(is_compiled, as.list(asNamespace(package), all.names = TRUE))
    can_run <- vapply(closures, function(f) .Call(C_jit_probe, "code that the VM runs", f), NA)
    expect_identical(names(closures)[!can_run], character())
  }
})

test_that("frames and promises survive a collection at any allocation", {
  seen <- with_small_heap(lapply(read_cases("jit/frame-cases.R"), function(build) {
    Map(c(in_vm, byte_compile), c(61L, 0L), f = function(prepare, step) {
      f <- prepare(build()$f)
      observe(f, list(2L))
      suppressWarnings(utils::capture.output(result <- under_torture(f(2L), step)))
      result
    })
  }))
  expect_gt(length(seen), 20L)
  for (name in names(seen)) expect_identical(seen[[name]][[1L]], seen[[name]][[2L]], info = name)
})

test_that("S4 methods get R's arguments, variables and errors", {
  where <- new.env(parent = globalenv())
  sys.source(test_path("formal-classes.R"), where, toplevel.env = globalenv())
  fast <- in_vm(where$f)
  for (i in c(1, 2, 3, 4)) {
    expect_identical(observe(fast, list(i)), observe(byte_compile(where$f), list(i)))
  }
  expect_true(ran_in_vm(fast))
})

test_that("no logical that C code could change is R's own TRUE or FALSE", {
  address <- function(x) sub(" .*", "", utils::capture.output(.Internal(inspect(x)))[[1L]])
  made <- in_vm(function(n) list(logical(n), rep(FALSE, n)))(1L)
  expect_false(address(is.null(made)) %in% vapply(made, address, ""))
})

test_that("a function that C code calls back runs in the VM, and is left as it was", {
  cost <- byte_compile(function(x) {
    total <- 0
    for (value in x) total <- total + (value - 1)^2
    total
  })
  code <- body_code(cost)
  fast <- jit_trial(function() stats::optim(c(3, 4), cost)$par)
  expect_identical(fast(), stats::optim(c(3, 4), cost)$par)
  expect_gt(native_passes(fast)[["for (value in x)"]], 50)
  expect_identical(body_code(cost), code)
})

test_that("so does one that is spelled out in a call of a package with C code", {
  skip_if(trust_in(asNamespace("testthat")) != 0L)
  calling <- function(f) list(f(100), f, substitute(f))
  environment(calling) <- asNamespace("testthat")
  fast <- jit_trial(function(k) calling(function(n) for (i in 1:n) n <- n + k))
  made <- lapply(1:2, fast)
  expect_gt(native_passes(fast)[["for (i in 1:n)"]], 150)
  expect_identical(vapply(made, function(it) environment(it[[2L]])$k, 0L), 1:2)
  expect_false(is_jit(made[[1L]][[2L]]))
  expect_identical(made[[1L]][[3L]][[1L]], quote(`function`))
})

test_that("`...` may hold any number of arguments", {
  passing <- function(...) list(c(...), paste(...), lapply(1L, function(x, ...) nargs(), ...))
  f <- function(many) list(do.call(passing, many), do.call(rbind, many), do.call(paste0, many))
  many <- as.list(seq_len(90000L))
  fast <- in_vm(f)
  expect_identical(fast(many), f(many))
  expect_true(ran_in_vm(fast))
})

test_that("a function of a package with C code runs in the VM only if it cannot reach that", {
  expect_false(may_reach_c(is_tested_r))
  expect_false(may_reach_c(stored_closures))
  expect_true(may_reach_c(distinguish))
  expect_true(may_reach_c(test_environments))
})

test_that("a loop that eval() is given keeps the sign of zero", {
  f <- function() {
    scope <- new.env()
    eval(quote(for (i in 1:3) zeros <- list(0, -0)), scope)
    1 / unlist(scope$zeros)
  }
  fast <- in_vm(f)
  expect_identical(fast(), c(Inf, -Inf))
  expect_true(ran_in_vm(fast))
})

test_that("code that R would interpret fails to read a variable as it does there", {
  f <- function(x) {
    passing <- function(...) lapply(list(...), identity)
    failures <- list()
    for (i in 1:300) {
      failures$missing <- tryCatch(eval(quote(x + 1)), error = identity)
      failures$absent <- tryCatch(eval(quote(passing(nowhere))), error = identity)
    }
    failures
  }
  fast <- in_vm(f)
  expect_identical(fast(), byte_compile(f)())
  expect_true(ran_in_vm(fast))
})

test_that("a table of variables grows when R's would", {
  f <- function(n) {
    table <- new.env()
    for (key in paste0("v", seq_len(n))) table[[key]] <- 1
    list(names(table), env.profile(table))
  }
  for (n in c(24L, 30L, 500L)) expect_identical(in_vm(f)(n), f(n))
  expect_like_r(f, list(5000L))
})

expect_all_same <- function(outcomes) {
  expect_gt(length(outcomes), 0L)
  expect_identical(outcomes[outcomes != "same"], outcomes[0L])
}

with_body <- function(body, envir = globalenv()) {
  as.function(list(body), envir)
}

test_that("the comparison sees into promises, closures and the signs of zeros", {
  nested <- function(inner) compiler::compile(bquote(f(function() g(.(inner)))))
  expect_identical(compare_bytecode(nested(0), nested(0)), "same")
  expect_identical(compare_bytecode(nested(0), nested(-numeric(1))), "different")
  levels <- lapply(2:3, function(level) {
    compiler::compile(quote(f(function() g(c(x)))), options = list(optimize = level))
  })
  expect_identical(compare_bytecode(levels[[1L]], levels[[2L]]), "different")
})

test_that("awkward code compiles as it does in R", {
  expect_all_same(compare_cases(test_path("compile-cases.txt")))
})

test_that("each function that R's compiler knows is called as it is in R", {
  outcomes <- c(
    compare_known_functions(alist(x, y), globalenv()),
    compare_known_functions(list(1), asNamespace("stats"))
  )
  syntax <- c("<-", "<<-", "=", "&&", "||", "if", "for", "while", "repeat", "function", ".Internal")
  expect_all_same(outcomes[!names(outcomes) %in% c(syntax, "browser", "is.R")])
  expect_false("different" %in% outcomes)
})

test_that("R's own functions compile as they do in R", {
  closures <- do.call(c, lapply(c("base", "stats", "utils"), compiled_closures))
  set.seed(1)
  chosen <- sample(closures, min(scaled(40), length(closures)))
  expect_all_same(vapply(chosen, compare_body, ""))
  expect_all_same(vapply(lapply(chosen, retyped, globalenv(), TRUE), compare_body, ""))
})

test_that("random programs compile as they do in R", {
  expect_all_same(vapply(seq_len(scaled(10)), function(seed) {
    set.seed(seed)
    program <- random_program()
    compare_body(program, body_code(program))
  }, ""))
})

test_that("the cases for jit() are not left to R", {
  cases <- do.call(c, lapply(list.files(test_path("jit"), full.names = TRUE), read_cases))
  expect_identical(names(Filter(is.null, lapply(cases, try_compile_body))), character())
})

test_that("values inside code are shared as they are in R", {
  latin <- iconv("\u00e9", "UTF-8", "latin1")
  values <- list(
    -numeric(1), 0, c(a = 1), c(b = 1), c(a = TRUE), 1:20, 1:20 + 0L, as.raw(1), latin, "\u00e9",
    list(1), list(1), pairlist(a = 1), expression(a), factor("a"), sum, globalenv(), emptyenv(),
    retyped(identity, globalenv(), TRUE), identity, structure(quote(g(x)), a = 1), quote(g(x))
  )
  calls <- lapply(c("{", "f", "list"), function(name) as.call(c(as.name(name), values)))
  calls <- c(calls, lapply(values[1:8], function(value) call("-", value)))
  calls <- c(calls, as.call(list(identity, quote(x))))
  expect_all_same(vapply(calls, compare_expression, "", globalenv()))
})

test_that("many values that look alike are told apart as they are in R", {
  makers <- list(
    function(i) new.env(), list, function(i) structure(1, a = i, b = 0),
    function(i) structure(1, b = 0, a = i), function(i) as.function(list(i), globalenv()),
    function(i) retyped(as.function(list(call("{", i))), globalenv(), TRUE),
    function(i) c(numeric(5000), i), function(i) structure(quote(g(x)), a = i)
  )
  values <- unlist(lapply(makers, function(make) lapply(c(1:150, 1:150), make)), recursive = FALSE)
  expect_all_same(compare_expression(as.call(c(quote(f), values)), globalenv()))
})

test_that("code that R would interpret keeps the sign of each zero", {
  for (code in expression(-0, -(0), 0 * -1, -1 / Inf, 0 * (1 - 2))) {
    whole <- bquote(c(1 / (x * 0), 1 / (x * .(code)), x * 0))
    bytecode <- compile_expression(whole, list(), globalenv())
    expect_identical(eval(bytecode, list(x = 1)), c(Inf, -Inf, 0))
  }
})

test_that("variables around the code hide base R's, and are not evaluated", {
  envir <- list2env(list(`+` = `-`, c = 1), parent = globalenv())
  delayedAssign("length", stop("forced"), assign.env = envir)
  makeActiveBinding("sum", function() stop("read"), envir)
  f <- with_body(quote(c(1 + 2, length(x), sum(x), max(x))), envir)
  expect_identical(compare_body(f), "same")
  for (envir in c(baseenv(), .BaseNamespaceEnv)) {
    expect_identical(compare_body(with_body(body(f), envir)), "same")
  }
})

test_that("what is not modelled is left to R", {
  deep <- Reduce(function(sum, term) call("+", sum, term), rep(list(quote(x)), 250L))
  bodies <- c(
    expression(browser(), f() <- 1, nchar(x, ty = "w"), break(), quote(`function`(1, 2))),
    str2lang("{ f }$g(x)"),
    deep, call("+", Sys.Date(), 1), call("f", y ~ x), call("f", compiler::compile(1))
  )
  for (body in bodies) expect_null(try_compile_body(with_body(body)))
  expect_null(try_compile_body(with_body(1, emptyenv())))
  expect_null(try_compile(1, baseenv()))

  f <- with_body(quote(nchar("abc", ty = "w")))
  expect_identical(compile_body(f), body_code(byte_compile(f)))
  expect_identical(compile_quietly(body(f), globalenv()), compiler::compile(body(f)))
})

test_that("the options of R's compiler are respected", {
  old <- compiler::setCompilerOptions(optimize = 3L, suppressAll = FALSE)
  on.exit(do.call(compiler::setCompilerOptions, old))
  expect_null(try_compile(quote(c(x)), globalenv()))
  compiler::setCompilerOptions(optimize = 2L)
  expect_output(disq(no_such_function()), "no visible global function")
})

test_that("what is made survives a collection at every allocation", {
  text <- "function(x) { x$a[-1] <- switch(x, a = , f(typeof(x))); local(x) }"
  f <- eval(parse(text = text, keep.source = TRUE)[[1L]], globalenv())
  expected <- body_code(byte_compile(f))
  compare_body(f, expected)
  gctorture(TRUE)
  on.exit(gctorture(FALSE))
  ours <- try_compile_body(f)
  gctorture(FALSE)
  expect_identical(compare_bytecode(ours, expected), "same")
})

# A function of no arguments that sees the exports of these packages.
using <- function(packages, code) {
  scope <- new.env(parent = globalenv())
  for (package in packages) {
    names <- getNamespaceExports(package)
    list2env(lapply(stats::setNames(nm = names), getExportedValue, ns = package), scope)
  }
  # The calls from the case inwards.
  scope$calls <- function() {
    calls <- vapply(sys.calls(), function(call) deparse(call)[[1L]], "")
    calls[-seq_len(max(which(calls == "f()")))]
  }
  eval(call("function", NULL, code), scope)
}

# Each case is run with plain R, in the VM alone, and with machine code. With `is_quick`, the VM
# must have done some of the package's own work.
expect_cases <- function(packages, cases, is_quick = TRUE) {
  for (package in packages) skip_if_not_installed(package)
  for (code in as.list(substitute(cases))[-1L]) {
    f <- using(packages, code)
    label <- deparse1(code)
    expected <- outcome(byte_compile(f), list())
    for (prepare in list(jit_trial, in_vm)) {
      fast <- prepare(f)
      for (k in 1:2) expect_identical(outcome(fast, list()), expected, label = label)
    }
    if (is_quick) expect_gt(shortcuts_taken(fast), 0, label = label)
  }
}

test_that("pipes give R's values and visibility", {
  expect_cases("magrittr", {
    1:3 %>% sum
    c(a = 1, b = 4) %>% sqrt() %>% rev() %>% multiply_by(2)
    "b" %>% paste("a", .) %>% paste(toupper(.)) %>% gsub(pattern = "b", "-", x = .)
    list(a = 1:3) %>% extract2("a") %>% extract(-1) %>% set_names(c("x", "y"))
    list(a = 1) %>% .$a %>% `[`(1) %>% `-`
    list(a = 1) %>% use_series(a)
    NULL %>% c(1)
    quote(a + b) %>% identity()
    1 %>% invisible()
    1 %>% invisible() %>% identity()
    invisible(1) %>% {
      .
    }
    2 %>% {
      y <- . + 1
      c(y, ls(all.names = TRUE))
    }
    3 %>% {
      s <- 0
      for (k in 1:.) s <- s + k
      s
    } %>% sqrt() # nolint: pipe_continuation_linter.
    "b" %>% switch(a = 1, b = 2) %>% c(., .)
    1:3 %T>% message() %>% sum()
    1:3 %T>% message()
    list(a = 1, b = 2) %$% c(a, b) %>% sum()
    data.frame(a = 1:3) %$% a
    1:3 %>% sapply(function(v, w = 2) v * w) %>% Map(f = function(a) a %>% sqrt())
    1 %>% base::identity() %>% (function(v) v)() %>% stats::setNames("a")
    TRUE %>% c(!!!., calls())
  })
})

test_that("pipes assign as R does", {
  expect_cases("magrittr", {
    (function(x) x %<>% sqrt())(4)
    (function(x) c(x %<>% sqrt() %>% add(1), x))(4)
    (function(x) list(x$a[2] %<>% add(1), x))(list(a = 1:2))
    (function(x) list(x %<>% as.name(), x))("pi")
    (function() c(pi %<>% round(), pi, base::pi))()
    (function(x) {
      lockBinding("x", environment())
      x %<>% sqrt()
    })(4)
    (function(x) {
      y <- x %>% identity()
      y[1] <- 0
      x %<>% identity()
      z <- x
      x[2] <- 0
      list(x, y, z)
    })(c(1, 2))
  })
})

test_that("stages are lazy, and see R's frames", {
  expect_cases("magrittr", {
    stop("unused") %>% (function(x) 1)()
    message("a") %>% c(message("b"), .) %>% c(message("c"))
    stop("caught") %>% identity() %>% tryCatch(error = conditionMessage)
    warning("quiet") %>% suppressWarnings()
    calls() %>% identity() %>% c(calls())
    1 %>% sqrt() %>% (function(x) list(substitute(x), sys.call(), ls(parent.frame(), all = TRUE)))()
    1 %>% sqrt() %>% (function(x) substitute(., parent.frame()))()
    1 %>% (function(x) identical(parent.frame(), parent.frame(2)))()
    (function(x) x %>% (function(y) missing(y))())()
    (function(x) x %>% sum())()
    (function(x) {
      later <- x %>% add(1) %>% (function(y) function() y)()
      x <- 10
      later()
    })(1)
    (1 %>% {
      environment()
    })$.
    -1 %>% sqrt() %>% log("a")
    1 %>% no_such_function()
    no_such_variable %>% sum()
    1 %>% sum(no_such_variable)
    1 %>% identity(2)
    1 %>% if (NA) 2
    1 %>% return() %>% sqrt()
    for (k in 1:3) k %>% identity() %>% message()
  })
})

test_that("magrittr has its rarer forms", {
  expect_cases("magrittr", is_quick = FALSE, {
    (. %>% sqrt() %>% sum())(1:3)
    4 %>% (function(x) x + 1) %>% sqrt()
    4 %!>% sqrt() %!>% c(calls())
    4 %>% sqrt() %>% return()
    4 %>% base::sqrt
    4 %>% "sqrt"
    Reduce(`%>%`, list(sqrt, sqrt), 16)
    (function(...) `%>%`(...))(4, sqrt())
    do.call(`%>%`, list(1:100, quote(sum())))
  })
})

test_that("a function as the right side of a pipe is left to magrittr", {
  expect_cases("magrittr", is_quick = FALSE, {
    for (i in 1:300) if (i < 0) i %>% function(x) x
  })
})

test_that("maps give R's values", {
  expect_cases("purrr", {
    map(c(a = 1, b = 2), function(x) x * 2)
    map(list(), identity)
    map_dbl(stats::setNames(list(), character()), identity)
    map(NULL, identity)
    map(list(NULL, quote(a), quote(a + b), sum), ~ .x)
    map_dbl(list(1L, NA, TRUE, NA_integer_, c(a = 2), Sys.Date() - Sys.Date()), identity)
    map_int(list(1, NA, -0, NA_real_, factor("a"), 2147483647), identity)
    map_lgl(list(TRUE, NA, 1, 0L), identity)
    map_chr(1:3, as.character)
    map_chr(c("a", NA, "\u00e9"), ~ toupper(.))
    map(1:3, function(x, y, z) x + y * z, z = 2, 10)
    map(1:2, ~ c(..1, ..2, ...length()), "more")
    map(factor(c("u", "v")), identity)
    map(as.Date("2020-01-01") + 0:1, format)
    map(data.frame(a = 1:2, b = 3:4), sum)
    map(matrix(1:4, 2), sqrt)
    map(array(1:2, 2, list(c("a", "b"))), identity)
    map(c(1i, 2i), Mod)
    map(as.raw(1:2), identity)
    map(list(1:2, 3:4), `[`, 2)
    map_dbl(1:3, `-`)
    map2(c(a = 1, b = 2), 3:4, ~ .x + .y)
    map2_dbl(1:3, 2, `*`)
    map2_chr(letters[1:2], 1:2, paste, sep = "")
    pmap(list(1:2, b = c(x = 3, y = 4)), function(b, a) a / b)
    pmap(list(c(x = 3, y = 4), 1:2), list)
    pmap_dbl(data.frame(a = 1:2, b = 3:4), function(b, a, k) a / b + k, k = 1)
    pmap(list(), identity)
    pmap(list(1:2, 5), sum)
    imap(c(a = 1, b = 2), ~ paste(.y, .x))
    imap_chr(list(5, 6), function(x, i) paste(x, i))
    walk(1:2, message)
    iwalk(c(a = 1), ~ message(.y))
    map(1:2, invisible)
    map(1:2, ~ map(1:.x, ~ .x * 2))
    map_if(list(1, "a"), is.numeric, ~ .x + 1)
    modify(list(a = 1, b = 2), ~ .x + 1)
    map(1:3, possibly(function(x) if (x == 2) stop("no") else x, NA))
    map(1:3, function(x) x, .progress = TRUE)
    map(map(1:3, function(x) function() x), function(g) g())
    map(1:2, rlang::is_integer)
    as_mapper(~ .x + 1) |> (\(g) list(formals(g), body(g), attributes(g)))()
    as_mapper(c("a", "b"), .default = 1) |> (\(g) list(formals(g), body(g), attributes(g)))()
    c(map(1, ~ 1 / 0), map(1, ~ 1 / -0), map(1, ~ 1L), map(1, ~ 1))
  })
})

test_that("extractors give R's values", {
  expect_cases("purrr", {
    map(list(list(a = 1, b = 2), list(b = 3), NULL, c(a = 4), list(a = NULL)), "a")
    map(list(list(a = 1), list(ab = 2)), "a", .default = NA)
    map(list(list(a = list()), list(2)), "a", .default = 1:2)
    map(list(list(a = 1)), "b", .default = quote(pi))
    map_dbl(list(1:3, c(4, 5)), 2)
    map(list(1:3, list(1)), 3L)
    map(list(1:3), -1)
    map(list(1:3), 1.5)
    map(list(1:3), 0)
    map(list(c(a = 1)), "")
    map(list(stats::setNames(1:2, c(NA, "NA"))), "NA")
    map(list(stats::setNames(1:2, c(NA, "NA"))), NA_character_)
    map(list(stats::setNames(1, iconv("\u00e9", "UTF-8", "latin1"))), "\u00e9")
    map(list(list(a = list(5, b = 6))), list("a", 2))
    map(list(list(a = list(b = 6))), c("a", "b", "c"))
    map(list(list(a = 1:3)), list("a", length))
    map(list(data.frame(a = 1:2), structure(list(a = 1), class = "u"), factor(c(a = "z"))), "a")
    map(list(list2env(list(a = 1))), "a")
    map(list(array(1:2, 2, list(c("a", "b")))), "b")
    map(list(sum), "a")
    map(list(list(a = 1)), "a", x = list(a = 2))
    map_chr(list(list(a = "x"), list()), "a")
    keep(list(list(a = TRUE), list(a = FALSE)), "a")
    pluck(list(a = list(1, 2)), "a", 2)
    pluck(list(a = 1), "b", .default = 0)
    pluck(list(a = list(b = 1)), !!!list("a", "b"))
    list(pluck(1, 1), pluck(list(a = 1), wrong = "a"))
  })
})

test_that("predicates and reductions give R's values", {
  expect_cases("purrr", is_quick = FALSE, {
    reduce(1:4, `+`)
    reduce(list(), `+`)
  })
  expect_cases("purrr", {
    keep(c(a = 1, b = 2), ~ .x > 1)
    discard(list(1, NULL), is.null)
    compact(list(1, NULL, integer()))
    keep(1:2, ~ NA)
    c(every(1:3, ~ .x > 0), some(1:3, ~ .x > 2), none(1:3, ~ .x > 2), every(1:2, ~ NA))
    every(1:2, ~ 1)
    list(detect(1:5, ~ .x > 2), detect_index(1:5, ~ .x > 2, .dir = "backward"), detect(1, ~ FALSE))
    detect(1:2, ~ TRUE, .dir = "back")
    detect(1:2, ~ TRUE, .dir = c("backward", "forward"))
    detect(1:2, ~ TRUE, .dir = calls())
    reduce(letters[1:3], paste, .dir = "backward", .init = "z")
    reduce(1:5, function(a, b) if (b > 2) done(a) else a + b)
    reduce2(1:3, 4:5, function(a, b, w) a + b * w)
    accumulate(c(a = 1, b = 2), `+`)
    accumulate(c(a = 1, b = 2), `+`, .init = 0L)
    accumulate(letters[1:3], paste0, .dir = "backward")
    accumulate(1:3, c)
    accumulate(list(1, "a", NULL), function(a, b) b)
    accumulate(c(NA, NA), `&`)
    accumulate(1:3, `+`, .simplify = FALSE)
    flatten(map(c(a = 1, b = 2), ~ list(.x, 0)))
    list(set_names(1:2 + 0, c("a", "b")), set_names(c("a", "b")), set_names(c(a = 1), NULL))
    list(set_names(c(1, 2), c("a", NA)), set_names(c(1, 2), "a", "b"), set_names(1, NULL))
  })
})

test_that("maps fail as R does, and show R's frames", {
  expect_cases("purrr", {
    map(1:3, function(x) if (x == 3) stop("three") else warning(x))
    map(c(a = 1, b = -1), ~ if (.x < 0) log("a"))
    map(1:3, function(x) if (x == 2) stop("two"), .progress = TRUE)
    map(factor(1:3), function(x) if (x == 2) stop("two"))
    tryCatch(map(c(a = 1), stop), error = function(e) list(e$location, e$name, e$parent$call))
    map_dbl(1:3, seq_len)
    map_dbl(list(1, "a"), identity)
    map_int(c(1, 1.5), identity)
    map_int(c(1, NaN), identity)
    map_int(2^31, identity)
    map_lgl(1:2, identity)
    map_lgl(1, ~ NULL)
    map_dbl(1, list)
    map_chr(list("a", 1.5, TRUE), identity)
    map(1:2, function() 1)
    map(1:2, function(x, y) y)
    map(1:2, function(x, y) y, stop("further"))
    map(1:2, y ~ x)
    map2(1:2, 1:3, c)
    pmap(list(a = 1:2, b = 1:3), c)
    pmap(list(a = 1), function(b) b)
    list(map(1, identity), map(sum, identity))
    map(calls(), identity)
    map(1, function(x) list(calls(), substitute(x), sys.call(), nargs()))
    map2(1, 2, ~ calls())
    pmap(list(a = 1, 2), function(...) list(calls(), substitute(list(...))))
    keep(1, function(x) message(calls()) %||% TRUE)
    reduce(1:2, function(a, b) list(calls(), substitute(a)))
    map(c(a = 5, b = 6), function(x) mget(c("n", "names", ".x"), parent.frame()))
    map(1:3, function(x) assign(".x", 4:6 * x, parent.frame()))
    map(1:3, function(x) c(x, assign("i", 1L, parent.frame())))
    map(1:3, function(x) assign(".f", sqrt, parent.frame()))
    (function() map(1:3, function(x, y) y, return("early")))()
  })
})

test_that("map_chr() warns whoever called it, and then forgets who that was", {
  skip_if_not_installed("purrr")
  old <- options(lifecycle_verbosity = "warning")
  on.exit(options(old))
  expect_cases("purrr", {
    map_chr(1:2, identity)
    map_chr(1:2, function(x) paste(map_chr(x, identity)))
    list(map_chr("a", identity), try(map_chr(1, stop), TRUE)[0], as.list(asNamespace("purrr")$the))
  })
})

test_that("a traced function of a package is called", {
  skip_if_not_installed("purrr")
  fast <- in_vm(using("purrr", quote(map(list(list(a = 1)), "a"))))
  fast()
  seen <- 0L
  for (name in c("plucker", "pluck_raw")) {
    note <- function() seen <<- seen + 1L
    suppressMessages(trace(name, as.call(list(note)), print = FALSE, where = asNamespace("purrr")))
    expect_identical(fast(), list(1))
    suppressMessages(untrace(name, where = asNamespace("purrr")))
  }
  expect_identical(seen, 2L)
})

test_that("foreach gives R's values", {
  expect_cases("foreach", {
    foreach(a = 1:3) %do% (a * 2)
    foreach(a = c(x = 1, y = 2), b = letters, .combine = c) %do% paste(a, b)
    foreach(a = list(NULL, quote(b), 1:2), 1:2) %do% a
    foreach(a = integer()) %do% a
    foreach(a = factor(c("u", "v")), b = Sys.Date() - Sys.Date() + 1:2) %do% list(a, b)
    foreach(a = matrix(1:4, 2), b = data.frame(u = 1, v = 2), .combine = rbind) %do% (a * b)
    foreach(a = 1:250, .combine = "+", .init = 0.5, .final = sqrt) %do% a
    foreach(a = 1:250, .combine = c) %do% a
    foreach(a = 1:5, .combine = function(...) list(...), .maxcombine = 3) %do% a
    foreach(a = 1:5, .combine = c, .inorder = FALSE) %do% a
    foreach(a = 1:2, .combine = cbind) %:% foreach(b = a + 1:3, .combine = c) %do% (a * b)
    foreach(a = 1:6, .combine = c) %:% when(a %% 2 == 0) %do% a
    foreach(a = iterators::iter(1:2, recycle = TRUE), b = 1:5, .combine = c) %do% a
    foreach(a = iterators::iter(1:6, checkFunc = function(x) x > 3), .combine = c) %do% a
    foreach(a = iterators::icount(3), .combine = c) %do% a
    foreach(a = 1:3) %do% if (a == 2) stop("two") else warning(a)
    foreach(a = 1:3, .errorhandling = "remove") %do% if (a == 2) stop("two") else a
    foreach(a = 1:3, .errorhandling = "pass") %do% if (a == 2) log("a") else a
    foreach(a = 1, .combine = c) %do% calls()
    foreach(a = 1:2, .combine = function(x, y) calls()) %do% a
    lapply(list(c, sum, c), function(c) foreach(a = 1:2) %do% c(a, 1))
    lapply(1:3, function(k) {
      if (k == 2) `+` <- `-`
      foreach(a = 1:2) %do% (a + 1)
    })
  })
})

test_that("functions that these packages call become machine code", {
  for (package in c("purrr", "magrittr", "foreach")) skip_if_not_installed(package)
  uses <- alist(
    map_dbl(1:20, total), map_dbl(1:20, ~ total(.x)), reduce(1:20, function(a, b) a + total(b)),
    20 %>% total() %>% sqrt(), 20 %>% total() %>% rlang::is_double(),
    foreach(n = 1:20) %do% total(n)
  )
  for (use in uses) {
    f <- using(c("purrr", "foreach"), call("{", quote(invisible(sys.calls())), use))
    environment(f)$total <- eval(quote(function(n) {
      s <- 0
      for (k in seq_len(n)) s <- s + k
      s
    }), globalenv())
    fast <- jit_trial(f)
    expect_identical(fast(), f())
    counts <- jit_counts(fast)
    expect_gt(sum(counts$passes[startsWith(counts$code, "for")]), 0, label = deparse1(use))
  }
})

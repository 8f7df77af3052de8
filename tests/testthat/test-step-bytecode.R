step_to_end <- function(bytecode, envir) {
  vm <- step_vm(init_vm(bytecode, envir), 1e4)
  stopifnot(is_finished(vm))
  vm$stack[[1L]]
}

test_that("stepping R's bytecode does what eval() does", {
  cases <- expression(
    -x + 2 * sqrt(y), if (y > 1) "a" else "b", y > 9 && stop("no"), y > 1 || stop("no"),
    paste(x, "b", sep = NULL), c(a = y <- y + 1, y), max(x, print(y)), (function(a) a * y)(2),
    x[2], x[-1], x[], m[1, 2], m[, 1], l[["a"]], l$b, l[[c(2, 1)]], f[2], f[[1]], base::rev(x),
    x[2] <- 9, m[2, ] <- 0L, l$b[[2]] <- y, names(x)[2] <- "b", f[1] <- "v", l[["c"]] <- NULL,
    switch("b", a = 1, b = , c = 3, 4), switch(y, 1, 2), switch("z", a = 1),
    for (i in x) y <- y + i, for (i in f) cat(i), for (i in NULL) stop("no"), for (i in l) print(i),
    while (y > 0) if ((y <- y - 1) == 2) next else cat(y), repeat if ((y <- y + 1) > 6) break,
    for (i in x) cat(identity(if (i == 2) next else i)), repeat identity(break),
    for (i in x) for (j in x) identity(if (j > i) break else cat(i, j)),
    quote(a + b), rep(x, 2), log(y, 2), is.null(l$z), 1:y, seq_along(x),
    as.integer("a"), x + 1:2, no_such_variable, no_such_function(1), x[[9]], stop("now"),
    return(y), invisible(y), local(z <- y), tryCatch(stop("a"), error = conditionMessage)
  )
  variables <- list(
    x = c(1, 2, 3), y = 4, m = matrix(1:4, 2), l = list(a = 1, b = list(2, 3)),
    f = factor(c("u", "v"))
  )
  for (case in cases) {
    bytecode <- compiler::compile(case, options = list(suppressAll = TRUE))
    expect_identical(
      observe_run(function(envir) step_to_end(bytecode, envir), variables),
      observe_run(function(envir) eval(bytecode, envir), variables),
      label = deparse1(case)
    )
  }
})

test_that("a machine shows R's stack, with its open calls and loops", {
  vm <- step_vm(init_vm(asm("LDCONST 1 \n LDCONST 2 \n SUB \n RETURN")), 2)
  expect_identical(list(vm$ip, vm$stack), list(3L, list(2, 1)))
  expect_identical(run_program(push_stack(pop_stack(vm), 5)), -4)
  expect_snapshot(trace_program(disq(for (i in 1:2) total <- max(i, b = 3))))
})

test_that("an error leaves R's stack as it was", {
  vm <- init_vm(asm("LDCONST 1 \n LDCONST 'a' \n ADD \n RETURN"))
  expect_error(step_vm(vm, 3), "non-numeric")
  expect_identical(list(vm$ip, vm$stack), list(3L, list("a", 1)))
  expect_error(step_vm(pop_stack(vm)), "underflow", class = "rbc_runtime_error")
  vm$ip <- 99
  expect_error(step_vm(vm), class = "rbc_type_error")
})

# The switch is for a whole process, and acts on its workspace, so each test starts one.

test_that("the switch takes over functions, methods and loops, and gives them back", {
  skip_unless_installed()
  output <- run_in_new_r(quote({
    script <- tempfile()
    writeLines(con = script, c(
      "total <- function(x) UseMethod('total')",
      "total.series <- function(x) { s <- 0; for (i in seq_len(x$n)) s <- s + i %% 7; s }",
      "square <- function(i) i * i",
      "by_method <- total(structure(list(n = 2e5), class = 'series'))",
      "by_loop <- 0; for (i in 1:2e5) by_loop <- by_loop + square(i %% 5)"
    ))
    state <- function() list(as.list(asNamespace("compiler")), Sys.getenv())
    source(script)
    expected <- c(by_method, by_loop)
    before <- state()
    rbc::enable_jit()
    kept <- rbc::is_jit(total.series)
    source(script)
    report <- rbc::jit_report()
    on <- c(kept, rbc::is_jit(total.series), rbc::is_jit(square))
    is_same <- identical(c(by_method, by_loop), expected)
    rbc::disable_jit()
    off <- rbc::is_jit(total.series)
    source(script)
    off <- c(off, rbc::is_jit(total.series), rbc::is_jit(square))
    native <- c("total.series", "<top level>", "square") %in% report$fun[report$native]
    cat(on, native, is_same, !off, identical(state(), before))
  }))
  expect_identical(output, paste(rep("TRUE", 11L), collapse = " "))
})

test_that("functions with one body keep their own arguments", {
  skip_unless_installed()
  output <- run_in_new_r(quote({
    rbc::enable_jit()
    f <- function(n, k = 1, s = 0) for (i in 1:n) if ((s <- s + k) > 1e5) return(c(i, s))
    g <- function(s = 5, k = 2, n = 1e6) for (i in 1:n) if ((s <- s + k) > 1e5) return(c(i, s))
    first <- c(f(1e6), g())
    for (j in 1:50) again <- c(f(1e6), g())
    cat(first, identical(first, again), any(rbc::jit_report()$native))
  }))
  expect_identical(output, "100001 100001 49998 100001 TRUE TRUE")
})

test_that("the switch reaches a worker, which still reads the user's profile", {
  skip_unless_installed()
  output <- run_in_new_r(quote({
    writeLines("greeting <- 'read'", profile <- tempfile())
    Sys.setenv(R_PROFILE_USER = profile)
    rbc::enable_jit()
    writeLines(con = task <- tempfile(), c(
      "f <- function(n) for (i in seq_len(n)) n <- n + 1",
      "f(1e5); cat(greeting, any(rbc::jit_report(f)$native))"
    ))
    system2(file.path(R.home("bin"), "Rscript"), shQuote(task))
  }))
  expect_identical(output, "read TRUE")
})

test_that("the switch reaches a forked worker", {
  skip_unless_installed()
  skip_on_os("windows")
  output <- run_in_new_r(quote({
    rbc::enable_jit()
    f <- function(n) {
      for (i in seq_len(n)) n <- n + 1
      any(rbc::jit_report(f)$native)
    }
    cat(unlist(parallel::mclapply(c(1e5, 1e5), f, mc.cores = 2L)))
  }))
  expect_identical(output, "TRUE TRUE")
})

test_that("code that is compiled to be saved in a package does not get to need rbc", {
  skip_unless_installed()
  output <- run_in_new_r(quote({
    rbc::enable_jit()
    compiler::compilePKGS(TRUE)
    copy <- unserialize(serialize(function(n) for (i in seq_len(n)) n, NULL))
    cat(typeof(.Internal(bodyCode(copy))), rbc::is_jit(copy))
  }))
  expect_identical(output, "bytecode FALSE")
})

test_that("the option leaves everything to R", {
  fast <- jit(function(n) for (i in seq_len(n)) n <- n + 1)
  old <- options(rbc.jit = FALSE)
  on.exit(options(old))
  fast(1000)
  expect_identical(nrow(jit_report(fast)), 0L)
  options(old)
  fast(1000)
  expect_true(ran_natively(fast))
})

test_that("a saved function runs where rbc is not installed", {
  skip_unless_installed()
  skip_if(nzchar(system.file(package = "rbc", lib.loc = c(.Library.site, .Library))))
  file <- tempfile()
  on.exit(unlink(file))
  code <- alist(function(n) sum(sapply(1:n, function(i) i)), function(n) {
    for (i in 1:n) n <- n + i
    n
  })
  saveRDS(jit(lapply(code, eval, globalenv())), file)
  output <- run_in_new_r(bquote({
    .libPaths(character())
    saved <- suppressWarnings(readRDS(.(file)))
    cat(saved[[1L]](100L), saved[[2L]](100L), isNamespaceLoaded("rbc"))
  }))
  expect_identical(output, "5050 5150 FALSE")
})

test_that("the switch refuses bad arguments", {
  expect_error(enable_jit(NA), class = "rbc_type_error")
  expect_false(disable_jit())
})

test_that("the switch takes loops in any environment, and functions at their first call", {
  skip_unless_installed()
  output <- run_in_new_r(quote({
    counting <- quote({
      s <- 0
      for (i in 1:1e5) s <- s + i
      s
    })
    statements <- expression(
      local(eval(counting)),
      x <- sum(sapply(1:1e5, function(i) i + 0)),
      local(eval(call("function", NULL, counting)))(),
      (function() sum(vapply(1:1e5, function(i) i + 0, 0)))(),
      local(for (i in 1:2e5) if (i == 1e5) return(sum(1:i / 1)))
    )
    # On a busy machine, compiling would otherwise lag behind or wait its turn.
    options(rbc.threads = 1L)
    run <- function(statement) {
      Sys.sleep(0.4)
      passes <- function() sum(asNamespace("rbc")$jit_counts()$runs)
      before <- passes()
      eval(statement, globalenv()) == 5000050000 && passes() > before
    }
    environment(run) <- asNamespace("base")
    rbc::enable_jit()
    for (i in 1) NULL
    cat(vapply(statements, run, NA))
  }))
  expect_identical(output, "TRUE TRUE TRUE TRUE TRUE")
})

test_that("a statement that the switch takes over does what it does in R", {
  skip_unless_installed()
  output <- run_in_new_r(quote({
    texts <- c(
      "x <- sapply(1:2, function(i) c(sys.nframe(), sys.parent(), length(sys.calls())))",
      "x = lapply(1:2, function(i) warning('w', i))", "for (i in list()) 1", "for (i in sum) 1",
      "while (NA) 1", "repeat break", "for (i in 1:2) x <- parent.frame()", "`for`(1, 2, 3)",
      "`<-`(x, lapply(1, c), 2)", "`while`(TRUE)", "y[1] <- lapply(1, c)", "x <- lapply(stop('a'))",
      "`<-` <- function(a, b) 'mine'; for (i in 1:2) x <- 1", "for (i in 1:3) return(i)",
      "f <- function() for (i in 1) 1; c(deparse(f), f())", "do.call(`for`, alist(i, 1:2, x <- i))"
    )
    run <- function(text) {
      envir <- new.env(parent = globalenv())
      seen <- tryCatch(withVisible(eval(str2expression(text), envir)), condition = conditionMessage)
      deparse(list(seen, mget(c("x", "i"), envir, ifnotfound = list(NULL))))
    }
    environment(run) <- asNamespace("base")
    run_all <- function() Map(run, texts)
    environment(run_all) <- list2env(list(run = run, texts = texts), parent = asNamespace("base"))
    expected <- run_all()
    rbc::enable_jit()
    seen <- run_all()
    cat(length(expected), texts[!mapply(identical, seen, expected)])
  }))
  expect_identical(output, "16 ")
})

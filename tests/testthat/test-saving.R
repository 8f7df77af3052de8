test_that("objects saved in the first format run natively", {
  expect_exercised(exercise(readRDS(test_path("fixtures", "saved-1.rds"))))
})

test_that("saved objects run natively in a process that has not loaded rbc", {
  skip_unless_installed()
  path <- tempfile(fileext = ".rds")
  on.exit(unlink(path))
  saveRDS(list(objects = used_objects(), exercise = exercise), path)
  output <- run_in_new_r(bquote(with(readRDS(.(path)), saveRDS(exercise(objects), .(path)))))
  expect_identical(output, character())
  expect_exercised(readRDS(path))
})

test_that("a saved function or bytecode loads rbc by itself", {
  skip_unless_installed()
  path <- tempfile(fileext = ".rds")
  on.exit(unlink(path))
  for (kind in c("jitted", "script_function", "subroutine")) {
    saveRDS(saveable_objects()[[kind]], path)
    output <- run_in_new_r(bquote({
      saved <- readRDS(.(path))
      cat(if (is.function(saved)) saved(1000) else eval(saved, list(n = 1000)), "\n", sep = "")
    }))
    expect_identical(output, "500500", label = kind)
  }
})

test_that("socket workers run them natively", {
  skip_unless_installed()
  cluster <- parallel::makePSOCKcluster(1L)
  on.exit(parallel::stopCluster(cluster))
  parallel::clusterCall(cluster, eval, call(".libPaths", .libPaths()))
  expect_exercised(parallel::clusterCall(cluster, exercise, used_objects())[[1L]])
})

test_that("forked workers run them natively, whether or not the parent has compiled them", {
  skip_on_os("windows")
  results <- parallel::mclapply(list(used_objects(), saveable_objects()), exercise, mc.cores = 2L)
  for (result in results) expect_exercised(result)
})

test_that("what a forked worker makes runs natively in its parent", {
  skip_on_os("windows")
  expect_exercised(exercise(parallel::mccollect(parallel::mcparallel(used_objects()))[[1L]]))
})

test_that("futures run them natively", {
  skip_if_not_installed("future")
  skip_unless_installed()
  old <- future::plan(future::cluster, workers = 1L)
  on.exit(future::plan(old))
  objects <- used_objects()
  run <- exercise
  expect_exercised(future::value(future::future(run(objects))))
})

test_that("another package can make them at its top level", {
  skip_unless_installed()
  folder <- tempfile()
  on.exit(unlink(folder, recursive = TRUE))
  dir.create(folder)
  install <- c("CMD", "INSTALL", "-l", shQuote(c(folder, test_path("fixtures", "client"))))
  libraries <- paste0("R_LIBS=", shQuote(paste(.libPaths(), collapse = .Platform$path.sep)))
  log <- system2(file.path(R.home("bin"), "R"), install, TRUE, TRUE, env = libraries)
  expect_null(attr(log, "status"), label = paste(log, collapse = "\n"))

  output <- run_in_new_r(libraries = folder, quote(writeLines(paste(
    client::sum_of_squares(1000), sum(rbc:::jit_counts(client::sum_of_squares)$runs) > 0,
    client::fibonacci(20), .Call(rbc:::C_ran_natively)
  ))))
  expect_identical(output, "333833500 TRUE 6765 TRUE")
})

test_that("a newer object is refused", {
  objects <- saveable_objects()
  # In R's serialised form: an integer vector's type, its length, and the format's number.
  newer <- function(kind, length) {
    header <- function(format) writeBin(c(13L, length, format), raw(), endian = "big")
    tampered(objects[[kind]], header(1L), header(99L))
  }
  for (kind in c("program", "script", "carrier")) {
    expect_error(run_program(newer(kind, 1L)), "format 99", class = "rbc_verify_error")
  }
  expect_error(eval(newer("subroutine", 1L)), "format 99", class = "rbc_verify_error")
  expect_error(newer("script_function", 1L)(10), "format 99", class = "rbc_verify_error")
  expect_error(newer("jitted", 3L)(1000), "newer", class = "rbc_verify_error")
})

test_that("a damaged object is refused", {
  objects <- saveable_objects()
  damaged <- function(kind, word) {
    tampered(objects[[kind]], charToRaw(word), charToRaw(toupper(word)))
  }
  for (kind in c("program", "carrier")) {
    expect_error(run_program(damaged(kind, "again")), "damaged", class = "rbc_verify_error")
  }
  expect_error(run_program(damaged("script", "while")), "damaged", class = "rbc_verify_error")
  expect_error(eval(damaged("subroutine", "again")), "damaged", class = "rbc_verify_error")
  expect_error(damaged("script_function", "while")(10), "damaged", class = "rbc_verify_error")
})

test_that("a program with a part missing is refused", {
  objects <- saveable_objects()
  without <- function(object, part, value = NULL) replace(object, part, list(value))
  for (part in c("bytecode", "constants", "version", "details", "cache")) {
    expect_error(run_program(without(objects$program, part)), "damaged", class = "rbc_verify_error")
  }
  for (links in list(list(sum), list(twice = 2), "twice")) {
    damaged <- without(objects$script, "links", links)
    expect_error(run_program(damaged), "damaged", class = "rbc_verify_error")
  }
  body(objects$script_function)[[3L]] <- "no pointer"
  expect_error(objects$script_function(10), "damaged", class = "rbc_verify_error")
})

test_that("damaged R bytecode is refused before it runs", {
  objects <- saveable_objects()
  bytecode <- with_words(objects$bytecode, 2:3, ops$POP$code)
  expect_error(run_program(bytecode), "stack is empty", class = "rbc_verify_error")
  expect_error(verify_bytecode(bytecode), class = "rbc_verify_error")
  # A jump to nowhere, in the code that a new process compiles.
  jitted <- with_words(objects$jitted, 2:3, c(ops$GOTO$code, 9999L))
  expect_error(jitted(1000), "damaged", class = "rbc_verify_error")
})

test_that("bytecode from a newer R is refused", {
  for (bytecode in saveable_objects()[c("bytecode", "carrier")]) {
    newer <- with_words(bytecode, 1L, 99L)
    expect_error(run_program(newer), "newer R", class = "rbc_verify_error")
    expect_error(eval(newer), "no R source")
  }
})

test_that("a script's function keeps the inputs that it was made with, and no others", {
  envir <- list2env(list(rate = 0.5, x = c(1, 2), unrelated = numeric(1e5)))
  code <- "double rate; double x[]; int absent; double f(int i) { return rate * x[i] + absent; }"
  f <- as.function(compile_script(code), envir = envir)
  envir$rate <- 9
  saved <- serialize(f, NULL)
  expect_identical(unserialize(saved)(1L), 1)
  expect_lt(length(saved), 1e5)
})

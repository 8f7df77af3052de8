test_that("a package changes in place, S3 and S4 methods included, and changes back", {
  skip_unless_installed()
  output <- run_in_new_r(quote({
    library(stats4)
    functions <- function() {
      list(mle, getMethod("summary", "mle"), tools::file_ext, getS3method("print", "Rd"))
    }
    expected <- tools::file_ext("notes.txt")
    for (name in c("stats4", "tools")) rbc::jit_package(name)
    cat(sapply(functions(), rbc::is_jit), tools::file_ext("notes.txt") == expected, "")
    for (name in c("stats4", "tools")) rbc::unjit(asNamespace(name))
    cat(sapply(functions(), rbc::is_jit))
  }))
  expect_identical(output, paste(rep(c(TRUE, FALSE), 5:4), collapse = " "))
})

test_that("a package can ask for it as it loads", {
  skip_unless_installed()
  source <- file.path(tempfile(), "asker")
  on.exit(unlink(dirname(source), recursive = TRUE))
  dir.create(file.path(source, "R"), recursive = TRUE)
  dir.create(library <- file.path(dirname(source), "library"))
  writeLines(c("Package: asker", "Version: 1.0", "Suggests: rbc"), file.path(source, "DESCRIPTION"))
  writeLines("S3method(mean, count)", file.path(source, "NAMESPACE"))
  writeLines(con = file.path(source, "R", "code.R"), c(
    "mean.count <- function(x, ...) { s <- 0; for (i in seq_len(x$n)) s <- s + i; s / x$n }",
    ".onLoad <- function(libname, pkgname) {",
    "  if (requireNamespace('rbc', quietly = TRUE)) rbc::jit_package(pkgname)",
    "}"
  ))
  utils::install.packages(source, library, NULL, type = "source", quiet = TRUE)
  output <- run_in_new_r(libraries = library, quote({
    loadNamespace("asker")
    average <- mean(structure(list(n = 199999), class = "count"))
    cat(average, any(rbc::jit_report(getS3method("mean", "count"))$native))
  }))
  expect_identical(output, "1e+05 TRUE")
})

test_that("only a loaded package that rbc does not run on is taken", {
  for (name in list(1, NA_character_, "", c("a", "b"), "not.loaded", "base", "rbc")) {
    expect_error(jit_package(name), class = "rbc_type_error")
  }
  expect_error(jit(baseenv()), class = "rbc_type_error")
})

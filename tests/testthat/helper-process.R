# What a new R process prints as it runs `code`. It finds the packages that this one does.
run_in_new_r <- function(code, libraries = character()) {
  script <- tempfile(fileext = ".R")
  on.exit(unlink(script))
  writeLines(c(deparse(call(".libPaths", c(libraries, .libPaths()))), deparse(code)), script)
  rscript <- file.path(R.home("bin"), "Rscript")
  system2(rscript, c("--vanilla", shQuote(script)), stdout = TRUE, stderr = TRUE)
}

# Other processes can load only an installed package, and not one from pkgload::load_all().
skip_unless_installed <- function() {
  path <- getNamespaceInfo("rbc", "path")
  testthat::skip_if_not(file.exists(file.path(path, "Meta", "package.rds")))
}

# The value of `code` in a new R that has these helpers. Its heap is small, so code that collects
# all the time is several times quicker there.
with_small_heap <- function(code) {
  skip_unless_installed()
  file <- tempfile()
  on.exit(unlink(file))
  output <- run_in_new_r(bquote({
    setwd(.(normalizePath(testthat::test_path())))
    library(rbc)
    helpers <- new.env(parent = asNamespace("rbc"))
    for (path in Sys.glob("helper*.R")) sys.source(path, helpers)
    saveRDS(eval(quote(.(substitute(code))), helpers), .(file))
  }))
  if (!file.exists(file)) stop(paste(output, collapse = "\n"))
  readRDS(file)
}

# Lints all R code, tests and benchmarks too, and fails if anything is found.

# Tests and suites call these without saying where they come from.
library(rbc)
library(testthat)
for (path in c("bench/harness.R", Sys.glob("tests/testthat/helper*.R"))) source(path)

# The programs that jit() is tried on are in the many styles that its users write in.
samples <- c("bench/idioms", "bench/jit", "tests/testthat/jit")
for_samples <- lintr::linters_with_defaults(
  brace_linter = NULL, cyclocomp_linter = NULL, line_length_linter = NULL,
  object_name_linter = NULL, semicolon_linter = NULL, seq_linter = NULL
)
# The everyday ones also name columns as variables, and test with `&`.
everyday <- "bench/everyday"
allowed <- c("object_usage_linter", "vector_logic_linter")
for_everyday <- for_samples[!names(for_samples) %in% allowed]

is_in <- function(path, folders) any(startsWith(path, paste0(folders, "/")))
paths <- list.files(pattern = "[.](R|Rmd)$", recursive = TRUE)
paths <- Filter(function(path) !is_in(path, c("src", "rbc.Rcheck")), paths)
lint <- function(path) {
  linters <- if (is_in(path, everyday)) for_everyday else if (is_in(path, samples)) for_samples
  lintr::lint(path, linters = linters)
}
cores <- if (.Platform$OS.type == "unix") getOption("mc.cores", 2L) else 1L
lints <- parallel::mclapply(paths, lint, mc.cores = cores)
for (found in lints) print(found)
quit(status = sum(lengths(lints)) > 0L)

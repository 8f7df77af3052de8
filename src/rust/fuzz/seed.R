# Fills corpus/ from the programs in the package's tests and benchmarks. Run it at the top level.
library(rbc)

read_text <- function(path) paste(readLines(path, encoding = "UTF-8"), collapse = "\n")
strings_in <- function(path) {
  text <- read_text(path)
  quoted <- regmatches(text, gregexpr('(?s)"([^"\\\\]|\\\\.)*+"', text, perl = TRUE))[[1L]]
  gsub('\\\\"', '"', gsub("\\\\n", "\n", substr(quoted, 2L, nchar(quoted) - 1L)))
}
accepted_by <- function(read, texts) {
  results <- lapply(texts, function(text) tryCatch(read(text), error = function(failure) NULL))
  Filter(Negate(is.null), stats::setNames(results, texts))
}
write_seeds <- function(target, seeds) {
  folder <- file.path("src/rust/fuzz/corpus", target)
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  for (i in seq_along(seeds)) {
    seed <- seeds[[i]]
    writeBin(if (is.raw(seed)) seed else charToRaw(seed), file.path(folder, paste0("seed-", i)))
  }
}

tests <- Sys.glob(c("tests/testthat/*.R", "src/rust/*/tests/*/*.rs"))
files <- Sys.glob(c("tests/testthat/scripts/*", "bench/*/*.fvm", "bench/*/*.asm"))
texts <- unique(c(unlist(lapply(tests, strings_in)), vapply(files, read_text, "")))

scripts <- accepted_by(compile_script, texts)
write_seeds("script", names(scripts))

programs <- c(accepted_by(assemble, texts), scripts)
write_seeds("stack_assembly", lapply(programs, function(x) paste(as.character(x), collapse = "\n")))

small <- Filter(function(x) length(x$bytecode) < 256L, programs)
write_seeds("bytes", lapply(small, function(x) {
  c(as.raw(length(x$bytecode)), x$bytecode, x$details[-(1:8)])
}))

mistakes <- strsplit(read_text("tests/testthat/assembly/mistakes.txt"), "===[^\n]*\n")[[1L]]
compiled <- lapply(Filter(function(f) typeof(f) == "closure", as.list(baseenv())), dis)
compiled <- Filter(function(rows) nrow(rows) < 80L, compiled)
write_seeds("r_assembly", c(
  mistakes, names(accepted_by(parse_code, texts)), lapply(compiled, as.character)
))

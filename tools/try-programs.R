# Tries generated programs with and without jit(), and prints the seeds of those that differ.
# Usage: Rscript tools/try-programs.R FIRST_SEED COUNT [TORTURE]
# With TORTURE, R collects garbage at every so many allocations, while it compiles too.

arguments <- as.integer(commandArgs(trailingOnly = TRUE))
torture <- if (length(arguments) > 2L) arguments[[3L]] else 0L
helpers <- new.env(parent = asNamespace("rbc"))
for (path in Sys.glob("tests/testthat/helper-jit-*.R")) sys.source(path, helpers)

totals <- c(programs = 0, wrong = 0, native = 0, passes = 0, stumbles = 0)
for (seed in arguments[[1L]] + seq_len(arguments[[2L]]) - 1L) {
  outcome <- tryCatch(helpers$try_hazards(seed, torture), error = function(error) {
    list(is_right = FALSE, passes = 0, stumbles = 0)
  })
  if (!outcome$is_right) cat("seed", seed, "differs\n")
  totals <- totals + with(outcome, c(1, !is_right, passes > 0, passes, stumbles))
  if (totals[["programs"]] %% 1000 == 0 || totals[["programs"]] == arguments[[2L]]) {
    cat(sprintf("%s %.0f,", names(totals), totals), "next seed", seed + 1L, "\n")
  }
}
quit(status = as.integer(totals[["wrong"]] > 0))

# Usage: Rscript bench/run.R [suite pattern] [case pattern]

library(rbc)
source("bench/harness.R")

patterns <- c(commandArgs(trailingOnly = TRUE), "", "")
recorded$pattern <- patterns[[2L]]
for (suite in grep(patterns[[1L]], Sys.glob("bench/suite-*.R"), value = TRUE)) {
  message(suite)
  source(suite, local = new.env())
  options(rbc.threads = NULL)
}

rows <- do.call(rbind, recorded$rows)
for (table in unique(rows$table)) print_table(rows[rows$table == table, ])
cat("\nA ratio above 1 is a peer that took longer. * marks a case that nobody tuned to.\n")
if (nzchar(Sys.getenv("RBC_BENCH_CSV"))) {
  utils::write.csv(rows, Sys.getenv("RBC_BENCH_CSV"), row.names = FALSE)
}

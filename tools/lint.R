# Lints all R code, tests and benchmarks too, and fails if anything is found.

lints <- lintr::lint_dir(pattern = "[.](R|Rmd)$")
print(lints)
quit(status = length(lints) > 0L)

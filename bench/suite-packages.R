# jit() beside byte-compiled R on code that was not written for it: functions of installed packages.

source("bench/packages/calls.R", local = TRUE)

time_calls <- function(table, calls) {
  for (name in Filter(wanted, names(calls))) {
    if (!has_package(sub(" .*", "", name))) next
    f <- compiler::cmpfun(as.function(list(calls[[name]]), parent.env(environment())))
    compare(table, name, lapply(list(rbc = jit(f), R = f), seeded, list()))
  }
}

time_calls("jit(), functions of small packages", small_packages)
time_calls("jit(), large functions of R's own packages", large_functions)

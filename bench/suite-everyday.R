# jit() beside byte-compiled R on data frames, dates, methods and handlers. The programs are
# model-written, after public reports of slow R and as applied projects. Each defines `inputs()` and
# `run`. The idioms are single expressions, each timed in a loop.

for (path in Sys.glob("bench/everyday/*.R")) {
  name <- sub("[.]R$", "", basename(path))
  program <- new.env(parent = globalenv())
  # A program fails here if a package that it needs is not installed.
  args <- if (wanted(name)) {
    try(suppressMessages({
      sys.source(path, program, toplevel.env = globalenv())
      program$inputs()
    }))
  }
  if (!is.list(args)) next
  runs <- list(rbc = jit(program$run), R = compiler::cmpfun(program$run))
  compare("jit(), everyday programs", name, lapply(runs, seeded, args))
}

if (has_package("R6") && has_package("purrr")) {
  source("bench/idioms/idioms.R")
  for (group in names(idioms)) {
    for (name in Filter(wanted, names(idioms[[group]]))) {
      f <- compiler::cmpfun(eval(envir = globalenv(), bquote(function(n) {
        s <- 0
        for (i in seq_len(n)) s <- s + .(idioms[[group]][[name]]) + log(i) * 0.5
        s
      })))
      runs <- lapply(list(rbc = jit(f), R = f), seeded, list(2000L))
      compare(paste0("jit(), ", group, " idioms"), name, runs)
    }
  }
}

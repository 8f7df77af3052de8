# What `make run` shows: the stack machine on both VMs, then a timed loop.

library(rbc)

prog <- asm("push 1; pop; push 5; push 4; add;")
cat("run_program(prog):", run_program(prog), "\n")
cat("eval(prog):       ", eval(prog), "\n\n")

collatz <- function(n) {
  longest <- 0
  for (start in seq_len(n)) {
    x <- start
    steps <- 0
    while (x != 1) {
      x <- if (x %% 2 == 0) x / 2 else 3 * x + 1
      steps <- steps + 1
    }
    longest <- max(longest, steps)
  }
  longest
}

versions <- list("collatz" = compiler::cmpfun(collatz), "jit(collatz)" = jit(collatz))
for (name in names(versions)) {
  seconds <- system.time(longest <- versions[[name]](50000))[["elapsed"]]
  cat(sprintf("%-13s %d steps, in %.3f s\n", name, longest, seconds))
}

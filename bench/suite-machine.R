# Stack assembly beside R's own VM on the same program, and beside LuaJIT on the same loop. Each
# program's first line gives its variable `n`.

folder <- "bench/machine"

for (name in Filter(wanted, sub("\\.asm$", "", dir(folder, "\\.asm$")))) {
  code <- readLines(file.path(folder, paste0(name, ".asm")))
  n <- as.numeric(sub("# n = ", "", code[[1L]]))
  prog <- assemble(code)
  bytecode <- asm(code)
  runs <- Filter(Negate(is.null), list(
    rbc = function() run_program(prog, list2env(list(n = n))),
    "R's VM" = if (!any(grepl("call ", code))) function() eval(bytecode, list(n = n)),
    interpreter = function() run_program(prog, list2env(list(n = n)), "interpreter")
  ))
  results <- vapply(runs, function(run) as.numeric(run()), 0)
  seconds <- seconds_per_call(runs)
  if (has_program("luajit")) {
    files <- file.path(folder, paste0(c("driver", name), ".lua"))
    twin <- scan(text = system2("luajit", c(files, format(n)), stdout = TRUE), quiet = TRUE)
    results[["LuaJIT"]] <- twin[[1L]]
    seconds[["LuaJIT"]] <- twin[[2L]]
  }
  if (any(abs(results / results[[1L]] - 1) > 1e-15)) stop(name, ": the results differ")
  record("Loops in stack assembly", name, seconds, startsWith(code[[2L]], "# Held out"))
}

# The same job in plain R: each instruction is a compiled call that changes a list.
assemble_in_r <- function(code) {
  words <- strsplit(trimws(strsplit(code, ";", fixed = TRUE)[[1L]]), " ", fixed = TRUE)
  lapply(words, function(words) {
    compiler::compile(call(paste0(words[[1L]], "_in_r"), quote(stack), as.numeric(words[-1L])))
  })
}
push_in_r <- function(stack, value) c(list(value), stack)
pop_in_r <- function(stack, nothing) stack[-1L]
add_in_r <- function(stack, nothing) push_in_r(stack[-(1:2)], stack[[2L]] + stack[[1L]])
run_in_r <- function(instructions) {
  stack <- list()
  for (instruction in instructions) stack <- eval(instruction)
  stack[[1L]]
}

small <- "push 1; pop; push 5; push 4; add;"
prog <- assemble(small)
in_r <- assemble_in_r(small)
overheads <- "The stack machine's overheads"
compare(overheads, "run 5 instructions", list(
  rbc = function() run_program(prog), "plain R" = function() run_in_r(in_r)
))

sum_to <- function(count) paste(c("push 0", sprintf("push %d; add", 1:count)), collapse = "; ")
texts <- list("5" = small, "4,000" = sum_to(2000L))
for (size in names(texts)) {
  code <- texts[[size]]
  compare(
    overheads, paste("assemble", size, "instructions"),
    list(rbc = function() assemble(code), "plain R" = function() assemble_in_r(code)),
    agree = function(ours, theirs) identical(run_program(ours), run_in_r(theirs))
  )
}
for (count in c(1e5L, 1e6L)) {
  code <- sum_to(count / 2L)
  compare(overheads, paste("assemble and run", format(count, big.mark = ",")), list(
    rbc = function() run_program(assemble(code))
  ))
}

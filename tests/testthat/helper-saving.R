# One object of each kind that can be saved. fixtures/saved-1.rds holds this list in format 1.
saveable_objects <- function() {
  define <- function(text) eval(str2lang(text), globalenv())
  triangle <- "0; again: load n; add; load n; 1; sub; dup; store n; jump_if_true again"
  script <- compile_script(link = link_function("int twice(int)", define("function(x) 2L * x")), "
    long triangle(int n) { long sum = 0; while (n > 0) sum += n--; return sum; }
    int n;
    return triangle(twice(n / 2));
  ")
  list(
    program = assemble(triangle),
    script = script,
    bytecode = asm(c("GETVAR n", "DUP", "LDCONST 1", "ADD", "MUL", "LDCONST 2", "DIV", "RETURN")),
    carrier = asm(triangle),
    subroutine = asm(paste("call main; halt; main:", triangle, "; ret")),
    script_function = as.function(script, "triangle"),
    jitted = jit(define("function(n) { sum <- 0; for (i in seq_len(n)) sum <- sum + i; sum }"))
  )
}

# What each object makes of 100000, and whether it ran natively. It can be sent to any process.
exercise <- function(objects) {
  n <- 100000
  with_engine <- function(result) {
    # The flag must not be left over from the run before.
    run_program(assemble(""), engine = "interpreter")
    c(result, .Call(C_ran_natively))
  }
  list(
    program = with_engine(run_program(objects$program)),
    script = with_engine(run_program(objects$script, list2env(list(n = n)))),
    bytecode = eval(objects$bytecode),
    carrier = c(eval(objects$carrier, list(n = n)), with_engine(run_program(objects$carrier))),
    subroutine = with_engine(eval(objects$subroutine, list(n = n))),
    script_function = with_engine(objects$script_function(n)),
    jitted = c(objects$jitted(n), sum(rbc:::jit_counts(objects$jitted)$runs) > 0)
  )
}
environment(exercise) <- asNamespace("rbc")

expect_exercised <- function(results) {
  triangle <- 100000 * 100001 / 2
  natively <- c(triangle, TRUE)
  expect_identical(results, list(
    program = natively, script = natively, bytecode = triangle, carrier = c(triangle, natively),
    subroutine = natively, script_function = natively, jitted = natively
  ))
}

# A copy of `object` in whose serialised form each `from` has become `to`.
tampered <- function(object, from, to) {
  bytes <- serialize(object, NULL)
  starts <- grepRaw(from, bytes, fixed = TRUE, all = TRUE)
  stopifnot(length(starts) > 0L, length(from) == length(to))
  for (start in starts) bytes[start + seq_along(to) - 1L] <- to
  unserialize(bytes)
}

# A copy of bytecode or of a function, with other `words` at some places in its code vector.
with_words <- function(object, places, words) {
  code <- unpack_bytecode(as_bytecode(object))[[2L]]
  bytes <- function(code) writeBin(code, raw(), endian = "big")
  tampered(object, bytes(code), bytes(replace(code, places, words)))
}

# These have been run, so they hold machine code that cannot travel with them.
used_objects <- function() {
  objects <- saveable_objects()
  exercise(objects)
  objects
}

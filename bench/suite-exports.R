# Every export, on a tiny input and on a very large one. There is no peer: look for the outlier.

stack_code <- function(count) c("push 0", sprintf("push %d; add", seq_len(count / 2)))
r_code <- function(count) c("LDNULL", rbind("POP", paste("LDCONST", seq_len(count / 2))), "RETURN")
script_code <- function(count) c("int t;", sprintf("t = t * 3 + %d;", seq_len(count / 5)))

branching_code <- function(count) {
  labels <- paste0("l", seq_len(count / 2))
  paste0(labels, ": load x; jump_if_true ", rev(labels))
}

after_call <- function(f, x) {
  f(x)
  f
}

# R's own compiler takes over a minute on 5,000 lines, which is not timed.
long_function <- function(lines) {
  steps <- sprintf("if (s > %1$d) s <- s - x[i] * %1$d else s <- s + i", seq_len(lines))
  text <- c("function(x) { s <- 0; for (i in seq_along(x)) {", steps, "}; s }")
  compiler::cmpfun(eval(parse(text = text), globalenv()))
}

drawn <- function(x) {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  plot(x)
}

printed <- function(x) utils::capture.output(print(x))

jobs <- alist(
  assemble = assemble(stack), program = program(prog$bytecode, prog$constants),
  `asm, stack` = asm(stack), compile_expr = compile_expr(formula),
  run_program = run_program(prog), `print a program` = printed(prog),
  `program as text` = as.character(prog), `plot a program` = drawn(prog),
  `init_vm, step_vm` = step_vm(init_vm(prog), count), load_program = load_program(vm, prog),
  `push_stack, pop_stack` = pop_stack(push_stack(vm, 1)), `print a vm` = printed(vm),
  trace_program = trace_program(prog, count + 9), `print a trace` = printed(trace),
  `plot a trace` = drawn(trace), `asm, R` = asm(text), parse_code = parse_code(text),
  compile_bcdf = compile_bcdf(rows), dis = dis(bytecode),
  verify_bytecode = verify_bytecode(bytecode),
  eval_special = eval_special(bytecode), `print a bcdf` = printed(rows),
  `bcdf as text` = as.character(rows), `plot a bcdf` = drawn(rows),
  compile_script = compile_script(source), `print a script` = printed(script),
  `run a script` = run_program(script), as.function = as.function(library, "f"),
  `strings to and fro` = echo(words), link_class = link_class("A()", list, methods = methods),
  `plot many blocks` = drawn(branching), `plot a branching bcdf` = drawn(branching_rows),
  `print a long constant` = printed(constant),
  `jit, first call` = jit(f)(x), jit_report = jit_report(fast)
)

# Each input is made when a job first needs it.
recipes <- alist(
  stack = stack_code(count), prog = assemble(stack), vm = init_vm(prog),
  trace = trace_program(prog, count + 9),
  formula = paste(seq_len(min(count, 900L)), collapse = " + "),
  branching = assemble(branching_code(count)), branching_rows = dis(asm(branching)),
  constant = assemble(list(seq_len(10L * count) / 7)),
  text = r_code(count), rows = parse_code(text), bytecode = asm(text),
  source = script_code(count), script = compile_script(source),
  library = compile_script(c(source, "int f(int x) { return x + t; }")),
  echo = as.function(compile_script("string[] f(string x[]) { return x; }")),
  words = as.character(seq_len(count)),
  methods = sprintf("int m%d(int)", seq_len(max(1L, count %/% 100L))),
  f = long_function(max(1L, count %/% 20L)), x = as.double(1:2000),
  fast = after_call(jit(f), x)
)

for (count in c(10L, 100000L)) {
  inputs <- new.env()
  for (name in names(recipes)) do.call(delayedAssign, list(name, recipes[[name]], inputs, inputs))
  table <- paste("Each export, on", format(count, big.mark = ","), "instructions")
  for (name in Filter(wanted, names(jobs))) {
    mget(intersect(all.names(jobs[[name]]), names(recipes)), inputs)
    run <- function() eval(jobs[[name]], inputs)
    record(table, name, seconds_per_call(rbc = run, budget = 0.2))
  }
}

if (wanted("tables and links")) {
  run <- function() list(opcodes(), rbc_limits(), link_function("double f(double)", sqrt), disq(1))
  record("Each export, on 10 instructions", "tables and links", seconds_per_call(rbc = run))
}

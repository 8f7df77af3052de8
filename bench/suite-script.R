# Scripts beside their twins in Lua and Python, and beside themselves compiled as C++. Each script's
# first line gives the argument of its `run`. RBC_BENCH_SKIP is a pattern for contenders to leave
# out: "Python|Lua 5|interpreter" skips the slow ones.

folder <- normalizePath("bench/script")
options(rbc.threads = 1L)

is_skipped <- function(contender) grepl(Sys.getenv("RBC_BENCH_SKIP", "^$"), contender)

# Each contender gives its checksum and its seconds, or NULL if it is not installed.
in_process <- function(engine) {
  function(name, n) {
    run <- script_runner(name, n, engine)
    seconds <- system.time(checksum <- run())[["elapsed"]]
    c(checksum, if (seconds > 0.5) seconds else seconds_per_call(run))
  }
}

script_runner <- function(name, n, engine = "native") {
  run <- as.function(compile_script(file = file.path(folder, paste0(name, ".fvm"))), "run", engine)
  function() run(n)
}

twin <- function(command, extension) {
  function(name, n) {
    if (has_program(command)) {
      files <- file.path(folder, paste0(c("driver", name), extension))
      scan(text = system2(command, c(shQuote(files), n), stdout = TRUE), quiet = TRUE)
    }
  }
}

as_cpp <- function(name, n) {
  if (has_program("g++")) {
    binary <- tempfile()
    on.exit(unlink(binary))
    system2("g++", shQuote(c(
      "-O2", "-fwrapv", "-ffp-contract=off", sprintf('-DPROGRAM="%s.fvm"', name),
      file.path(folder, "driver.cpp"), "-o", binary
    )))
    scan(text = system2(binary, n, stdout = TRUE), quiet = TRUE)
  }
}

contenders <- list(
  rbc = in_process("native"), LuaJIT = twin("luajit", ".lua"), "g++ -O2" = as_cpp,
  "Lua 5.4" = twin("lua5.4", ".lua"), Python = twin("python3", ".py"),
  interpreter = in_process("interpreter")
)
contenders <- contenders[!is_skipped(names(contenders))]

for (name in Filter(wanted, sub("\\.fvm$", "", dir(folder, "\\.fvm$")))) {
  header <- readLines(file.path(folder, paste0(name, ".fvm")), 2L)
  n <- as.integer(sub("// n = ", "", header[[1L]]))
  held_out <- startsWith(header[[2L]], "// Held out")
  results <- do.call(rbind, lapply(contenders, function(contender) contender(name, n)))
  # Python's sum() may round differently.
  differs <- abs(results[, 1L] / results[1L, 1L] - 1) > 1e-12
  if (any(differs)) stop(name, ": ", toString(names(which(differs))), " got another result")
  seconds <- stats::setNames(results[, 2L], rownames(results))
  record("Scripts as native code", name, seconds[names(seconds) != "interpreter"], held_out)
  compare_threads(
    "Scripts on two threads", name, script_runner(name, n), script_runner(name, n), NULL,
    held_out = held_out
  )
  if ("interpreter" %in% names(seconds)) {
    interpreters <- intersect(c("interpreter", "Python", "Lua 5.4"), names(seconds))
    record("Scripts on the interpreter", name, seconds[interpreters], held_out)
  }
}

options(rbc.threads = NULL)

# A script of about `lines` lines, in which each function calls the one before.
long_script <- function(lines) {
  numbers <- seq_len(lines / 10)
  template <- "double f%d(int n) {
    double sum = %d, parts[4];
    for (int i = 0; i < n; i++) {
      if (i %% 3 == 0) sum += sqrt(i + 0.5);
      else parts[i & 3] -= sum / (i + 2);
    }
    int k = n * 7 + 3;
    if (n > 0 && k %% 2 == 0) sum += f%d(n - 1);
    return sum + parts[1] * k;
  }"
  functions <- sprintf(template, numbers, numbers, pmax(numbers - 1L, 1L))
  c(functions, sprintf("return f%d(3);", max(numbers)))
}

for (lines in c(100L, 10000L, 100000L)) {
  code <- long_script(lines)
  compare("Scripts, from source to first result", paste("compile", lines, "lines"), list(
    native = function() run_program(compile_script(code), engine = "native"),
    interpreter = function() run_program(compile_script(code), engine = "interpreter")
  ))
}

calls <- compile_script(link = link_function("double twice(double)", function(x) 2 * x), "
  double add(double a, double b) { return a + b; }
  double total(double x[]) { double s = 0; for (int i = 0; i < len(x); i++) s += x[i]; return s; }
  double outward(int n) { double s = 0; for (int i = 0; i < n; i++) s += twice(i); return s; }
")
add <- as.function(calls, "add", "native")
total <- as.function(calls, "total", "native")
outward <- as.function(calls, "outward", "native")
plain_add <- function(a, b) a + b
twice <- function(x) 2 * x
x <- as.double(seq_len(1e7) %% 7L)

compare("Calls between R and scripts", "call add(1, 2)", list(
  rbc = function() add(1, 2), R = function() plain_add(1, 2)
))
compare("Calls between R and scripts", "call total(1e7 doubles)", list(
  rbc = function() total(x), R = function() sum(x)
))
compare("Calls between R and scripts", "call R 1000 times", list(
  rbc = function() outward(1000), R = function() sum(vapply(0:999, twice, 0))
))

test_that("sample scripts give their expected values on both engines, optimised or not", {
  for (file in dir(test_path("scripts"), full.names = TRUE)) {
    header <- as.numeric(sub(".* = ", "", readLines(file, 2L)))
    for (optimize in c(TRUE, FALSE)) {
      prog <- compile_script(file = file, optimize = optimize)
      for (engine in script_engines) {
        run <- as.function(prog, "run", engine)
        expect_identical(run(header[[1L]]), header[[2L]], label = paste(file, engine, optimize))
        expect_identical(run_was_native(), engine == "native")
      }
    }
  }
})

test_that("globals come from envir's own variables, and go back there", {
  prog <- compile_script("
    int n, inherited, given = 1; double x[]; int sized[n]; const int K = 2;
    namespace a { string s; }
    void count() { static int hidden; hidden++; }
    x[0] *= K; sized[1] = len(x); a::s += \"!\"; count();
  ")
  for (engine in script_engines) {
    x <- c(1.5, 2, 3)
    parent <- list2env(list(inherited = 5))
    envir <- list2env(list(n = 2, given = 7, x = x, "a::s" = "hi"), parent = parent)
    expect_null(expect_invisible(run_program(prog, envir, engine)))
    expect_mapequal(as.list(envir), list(
      n = 2L, inherited = 0L, given = 1L, x = c(3, 2, 3), sized = c(0L, 3L), K = 2L, "a::s" = "hi!"
    ))
    expect_identical(x, c(1.5, 2, 3))
  }
})

test_that("a variable that does not fit its global is an error", {
  run <- function(code, ...) run_program(compile_script(code), list2env(list(...)))
  expect_error(run("int n;", n = "a"), "`n`", class = "rbc_runtime_error")
  expect_error(run("int a[3];", a = 1:2), "int[3]", fixed = TRUE, class = "rbc_runtime_error")
  expect_error(run("int n, a[n];", n = 3, a = 1:2), "size", class = "rbc_runtime_error")
  expect_identical(run("int n, a[n]; return a[1];", n = 2, a = 4:5), 5L)
})

test_that("a global that R has no number for comes out exactly, and goes back in", {
  declarations <- "struct P { int n; long k; };"
  first <- compile_script(c(declarations, "
    int least = INT_MIN, some[] = {1, INT_MIN}; long big = LONG_MAX, grid[1][2] = {{1, 1L << 60}};
    P p = {INT_MIN, LONG_MIN};
    return 1;
  "))
  second <- compile_script(c(declarations, "
    int least, some[]; long big, grid[][]; P p;
    return least == INT_MIN && some[1] == INT_MIN && big == LONG_MAX && grid[0][1] == 1L << 60 &&
      p.n == INT_MIN && p.k == LONG_MIN;
  "))
  for (engine in script_engines) {
    envir <- new.env()
    expect_identical(run_program(first, envir, engine), 1L)
    expect_mapequal(as.list(envir), list(
      least = -2^31, some = c(1, -2^31), big = "9223372036854775807",
      grid = matrix(c("1", "1152921504606846976"), 1),
      p = list(n = -2^31, k = "-9223372036854775808")
    ))
    expect_true(run_program(second, envir, engine))
  }
  expect_error(run_program(compile_script("return INT_MIN;")), "NA", class = "rbc_runtime_error")
})

test_that("a global past a limit is left out with a warning, and the result is kept", {
  prog <- compile_script("struct R { int a[1000000]; }; R rows[1000]; int n = 2; return 1;")
  envir <- new.env()
  expect_warning(result <- run_program(prog, envir), "`rows`", class = "rbc_warning")
  expect_identical(list(result, as.list(envir)), list(1L, list(n = 2L)))
  expect_identical(expect_silent(run_program(prog)), 1L)
})

test_that("an array that a script made does not fix its size for the next run", {
  code <- "int n; double out[n]; int grid[2][n]; out[0]++; int f() { return len(out); } return f();"
  for (engine in script_engines) {
    envir <- new.env()
    for (n in c(3L, 5L, 5L, 2L)) {
      envir$n <- n
      expect_identical(run_program(compile_script(code), envir, engine), n)
      expect_identical(dim(envir$grid), c(2L, n))
    }
    envir$n <- 4
    expect_identical(as.function(compile_script(code), envir = envir)(), 4L)
    envir$out <- c(7, 8)
    expect_error(run_program(compile_script(code), envir, engine), "`out` does not have the size")
  }
})

test_that("a store that is lost in a parameter gives a warning, with its place", {
  code <- c("void fill(int a[]) {", "  a[0] = 1;", "}")
  warning <- expect_warning(compile_script(code), "int (&a)[]", fixed = TRUE, class = "rbc_warning")
  expect_identical(c(warning$line, warning$column), c(2L, 3L))
})

test_that("without executable memory, only the native engine fails", {
  skip_unless_installed()
  skip_if_not(Sys.info()[["sysname"]] == "Linux")
  shown <- run_in_new_r(quote({
    library(rbc)
    setwd(tempdir())
    writeLines(c("#include <sys/prctl.h>", "void deny(int *x) { *x = prctl(65, 1L, 0L, 0L, 0L); }"),
               "deny.c")
    system2(file.path(R.home("bin"), "R"), "CMD SHLIB deny.c", stdout = FALSE, stderr = FALSE)
    dyn.load("deny.so")
    if (.C("deny", 1L)[[1L]] != 0L) quit()
    script <- compile_script("
      int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); } return fib(25);
    ")
    loop <- assemble("push 1e6; again: push 1; sub; dup; jump_if_true again")
    cat(as.function(script)(25), run_program(script), run_program(loop), "")
    for (prog in list(script, loop)) {
      tryCatch(run_program(prog, engine = "native"), rbc_runtime_error = \(e) cat("refused "))
    }
  }))
  skip_if(length(shown) == 0L, "this kernel cannot forbid executable memory")
  expect_identical(shown, "75025 75025 0 refused refused ")
})

test_that("several files make one script, and R can define macros for it", {
  files <- tempfile(c("a", "b"))
  writeLines(c("#define TWICE(x) (2 * (x))", "extern int n;", "int f() { return n; }"), files[[1L]])
  writeLines(c("int n = N;", "return TWICE(f());"), files[[2L]])
  expect_identical(run_program(compile_script(file = files, define = c(N = 4))), 8L)
  expect_identical(expect_error(compile_script(file = files))$file, files[[2L]])

  values <- list(-3L, 0.1, 1e300, -Inf, NaN, 2^40, TRUE, "a\"\\\n1\u00e9 %s // N")
  for (value in values) {
    expect_identical(run_program(compile_script("return N;", define = list(N = value))), value)
  }
  for (define in list(list(1), list("a b" = 1), list(N = NA), list(N = 1:2), sum)) {
    expect_error(compile_script("", define = define), "define", class = "rbc_type_error")
  }
})

test_that("an extern variable that nothing defines comes from R", {
  prog <- compile_script("extern int n; extern double x[]; return n + len(x);")
  expect_identical(run_program(prog, list2env(list(n = 3, x = c(1, 2)))), 5L)
})

test_that("R gets the final values of reference parameters", {
  sorted <- as.function(compile_script("void f(double (&x)[]) { sort(x); }"))
  x <- c(3, 1, 2)
  expect_identical(list(sorted(x), x), list(c(1, 2, 3), c(3, 1, 2)))
  f <- script_function("bool f(int &a, int by, int &b) { a += by; b -= by; return a > b; }")
  expect_identical(f(1, 5, 2), list(value = TRUE, a = 6L, b = -3L))
})

test_that("a data frame is an array of structs", {
  row <- "struct Row { string name; int n; double v[]; };"
  frame <- data.frame(n = c(2, 1), name = c("b", "a"), row.names = c("x", "y"))
  frame$v <- list(1, c(2, 3))
  expect_identical(round_trip("Row[]", row)(frame)[[2L]], list(name = "a", n = 1L, v = c(2, 3)))
  expect_identical(round_trip("Row[]", row)(frame[0L, ]), list())

  envir <- list2env(list(rows = frame))
  run_program(compile_script(c(row, "Row rows[];")), envir)
  expect_identical(envir$rows, frame)
  code <- "Row rows[]; bool less(Row a, Row b) { return a.n < b.n; } sort(rows, less);"
  run_program(compile_script(c(row, code)), envir)
  expect_identical(envir$rows, list2DF(list(n = 1:2, name = c("a", "b"), v = list(c(2, 3), 1))))

  refused <- function(frame, message) {
    expect_error(round_trip("Row[]", row)(frame), message, fixed = TRUE, class = "rbc_error")
  }
  refused(frame[-1L], "without `n`")
  refused(cbind(frame, more = 1), "other columns")
  refused(transform(frame, n = c(1, NA)), "`$n[2]`")
  refused(transform(frame, name = factor(name)), "factor")
})

test_that("print goes through R's console", {
  prog <- compile_script('print("%d%% %s|", 5, "%s"); print_int(1L << 40);')
  expect_identical(capture.output(run_program(prog)), "5% %s|1099511627776")
})

test_that("the listing shows the source and what was reduced", {
  code <- "int f(int i) { return 2 * (10 * 3 + 3 * i); }"
  expect_output(print(compile_script(code)), "int f\\(int i\\).*6 \\* i \\+ 60")
  expect_no_match(capture.output(compile_script(code, optimize = FALSE)), "60")
})

test_that("includes are relative to their file, and errors name it", {
  folder <- tempfile()
  dir.create(file.path(folder, "lib"), recursive = TRUE)
  write_file <- function(name, ...) writeLines(c(...), file.path(folder, name))
  write_file("main.fvm", '#include "lib/a.h"', '#include "lib/b.h"', "return a() + b;")
  write_file("lib/a.h", '#include "b.h"', "int a() { return 1; }")
  write_file("lib/b.h", "#pragma once", "int b = 2;")
  main <- file.path(folder, "main.fvm")
  expect_identical(run_program(compile_script(file = main)), 3L)

  write_file("lib/b.h", "#pragma once", "int b = nope;")
  failure <- expect_error(compile_script(file = main), class = "rbc_type_error")
  expect_identical(list(basename(failure$file), failure$line, failure$column), list("b.h", 2L, 9L))

  write_file("lib/b.h", '#include "b.h"')
  expect_error(compile_script(file = main), class = "rbc_limit_error")
})

test_that("bad input gets a classed error", {
  failure <- expect_error(compile_script(c("int a = ;", "int b = ;")), class = "rbc_syntax_error")
  expect_length(failure$others, 1L)
  expect_error(compile_script(strrep("(", 1e6)), class = "rbc_limit_error")
  expect_error(compile_script(1), class = "rbc_type_error")
  expect_error(compile_script("", link = list(sum)), class = "rbc_type_error")
  expect_error(compile_script("", optimize = NA), class = "rbc_type_error")
  expect_null(run_program(compile_script("")))
})

test_that("run-time errors have the call stack, and runaway scripts stop", {
  for (engine in script_engines) {
    run <- function(...) run_program(compile_script(c(...)), engine = engine)
    failure <- expect_error(
      run("int low(int n) { return 1 / n; }", "int high(int n) { return low(n); }", "high(0);"),
      class = "rbc_runtime_error"
    )
    expect_identical(failure$call_stack, c("low (line 1)", "high (line 2)", "top level (line 3)"))
    expect_identical(run("int f(int n) { return n ? 1 + f(n - 1) : 0; } return f(10000);"), 10000L)
    expect_error(run("int f(int n) { return 1 + f(n + 1); } f(0);"), class = "rbc_limit_error")
    expect_error(run("long n = 1L << 40; double a[n];"), class = "rbc_limit_error")
    expect_error(run("double a[1000000][1000000];"), class = "rbc_limit_error")
  }
})

test_that("a function of numbers gives the same once it has native code", {
  prog <- compile_script("
    int quotient(int a, int b) { return a / b; }
    long wide(long a, float b, bool c) { return c ? a + (long) b : -1; }
    int least(int a) { return a - 2147483647; }")
  quotient <- as.function(prog, "quotient", "native")
  wide <- as.function(prog, "wide", "native")
  least <- as.function(prog, "least", "native")
  for (call in 1:3) {
    expect_identical(quotient(7, 2L), 3L)
    expect_identical(wide(2^40, 2.5, TRUE), 2^40 + 2)
    expect_error(quotient(7L, 0L), class = "rbc_runtime_error")
    expect_error(quotient(7.5, 1L), "`a`", class = "rbc_runtime_error")
    expect_error(quotient(NA_integer_, 1L), "`a`", class = "rbc_runtime_error")
    expect_error(least(-1L), "least", class = "rbc_error")
  }
})

test_that("as.function() keeps the parameters' names and the globals", {
  prog <- compile_script('
    int total; print("start ");
    void add(int list, int by) { int unused = 0; total += list * by; }
    namespace n { int get() { return total; } }
  ')
  expect_output(add <- as.function(prog, "add", envir = list2env(list(total = 100))), "^start $")
  expect_named(formals(add), c("list", "by"))
  expect_null(expect_invisible(add(by = 2, 3)))
  expect_identical(expect_silent(as.function(prog, "n::get", share = add))(), 106L)
  expect_output(expect_identical(as.function(prog, "n::get")(), 0L))

  expect_error(as.function(prog, "ad"), "did you mean `add`", class = "rbc_type_error")
  expect_error(as.function(prog), class = "rbc_type_error")
  expect_error(as.function(prog, "add", share = sum), class = "rbc_type_error")
  same_code_for <- function(type) compile_script(sprintf("%1$s f(%1$s x) { return x; }", type))
  whole <- as.function(same_code_for("int"))
  expect_error(as.function(same_code_for("double"), share = whole), class = "rbc_type_error")
  expect_error(as.function(assemble("push 1"), "f"), class = "rbc_type_error")
})

test_that("values cross both ways", {
  expect_identical(round_trip("int")(3), 3L)
  expect_identical(round_trip("long")(-2^53), -2^53)
  expect_identical(round_trip("float")(0.5), 0.5)
  expect_identical(round_trip("double")(NaN), NaN)
  expect_identical(round_trip("string")("\u00e9 %s"), "\u00e9 %s")
  same <- list(
    "bool[]" = c(TRUE, FALSE), "int[]" = 1:40, "double[]" = numeric(), "long[2]" = c(1, 2),
    "string[][]" = matrix(letters[1:6], 2), "double[][]" = matrix(0, 0, 3),
    "int[2][3]" = matrix(1:6, 2),
    "P[]" = list(list(id = 1L, v = c(1, 2)), list(id = 2L, v = 3))
  )
  for (type in names(same)) {
    f <- round_trip(type, "struct P { int id; double v[]; };")
    expect_identical(f(same[[type]]), same[[type]])
  }
  expect_identical(script_function("int f(int m[][]) { return m[1][0]; }")(matrix(1:6, 2)), 2L)
  by_name <- round_trip("P", "struct P { int a, b; };")
  expect_identical(by_name(list(b = 1, a = 2)), list(a = 2L, b = 1L))
})

test_that("a value that does not fit is an error", {
  misfits <- list(
    int = list(NA, NA_integer_, 1.5, 2^31, "1", TRUE, 1:2, NULL, factor("a"), list(1), sum),
    long = list(2^53 + 2, Inf, NaN), float = list(1e300, NA_real_),
    double = list(NA_real_, NA_integer_), bool = list(NA, 1),
    string = list(NA_character_, 1, quote(a)),
    "double[]" = list(c(1, NA), matrix(1, 2, 2), "a"), "int[]" = list(c(1L, NA), c(1, 0.5)),
    "int[][]" = list(1:4), "int[2]" = list(1:3), "string[]" = list(c("a", NA)),
    P = list(list(), list(a = 1, b = 2), list(a = "x"), c(a = 1))
  )
  for (type in names(misfits)) {
    f <- round_trip(type, "struct P { int a; };")
    for (value in misfits[[type]]) expect_error(f(value), "`x`", class = "rbc_runtime_error")
  }
  expect_error(round_trip("int[][]")(matrix(c(1, 2, 2.5, 4), 2)), "`[1, 2]`", fixed = TRUE)
  expect_error(script_function("int f() { return INT_MIN; }")(), "NA", class = "rbc_runtime_error")
  expect_error(script_function("long f() { return 1L << 54; }")(), class = "rbc_runtime_error")
})

test_that("arguments are never changed, nor seen after the call", {
  for (engine in script_engines) {
    f <- script_function(engine = engine, "
      double kept[] = {0};
      double f(double x[], double y[]) {
        double old = kept[0]; x[0] = -1; kept = y; return old - x[0] * y[0];
      }
    ")
    x <- c(1, 2)
    expect_identical(f(x, x), 1)
    expect_identical(x, c(1, 2))
    x[[1L]] <- 10
    expect_identical(f(x, x), 11)
  }
})

test_that("programs and functions survive saving", {
  link <- link_function("int twice(int)", function(x) 2L * x)
  prog <- compile_script("int n = 1; int f() { return n = twice(n); } return f();", link = link)
  reopened <- function(x) unserialize(serialize(x, NULL))
  expect_identical(run_program(reopened(prog)), 2L)
  f <- as.function(prog, "f", "native")
  expect_identical(f(), 4L)
  g <- reopened(f)
  expect_identical(c(f(), g(), g()), c(8L, 4L, 8L))
  expect_true(run_was_native())
})

test_that("parameters may have the names that the R function uses", {
  f <- script_function(
    "void f(Any list, Any invisible, int C_call_script, int a, int b) { print_int(a + b); }",
    link = link_class("Any()", list)
  )
  expect_output(expect_invisible(f(stop, stop, 0, 3, 4)), "7")
  expect_identical(script_function("int f(int C_call_script_4) { return C_call_script_4; }")(7), 7L)
})

test_that("a global that R cannot bind is an rbc_error", {
  locked <- new.env()
  lockEnvironment(locked)
  for (envir in list(locked, emptyenv())) {
    expect_error(run_program(compile_script("int x = 1;"), envir), class = "rbc_runtime_error")
  }
})

test_that("a do loop whose test fails at once still makes its one pass", {
  code <- "
    int zero;
    double weights[4 + zero];
    double latest;
    double count_down() {
      int limit = 8;
      while (limit-- > 0) {
        long i = 0;
        do latest = weights[2] - i; while (++i < limit);
      }
      return latest;
    }"
  for (optimize in c(FALSE, TRUE)) {
    script <- compile_script(code, optimize = optimize)
    expect_identical(as.function(script, "count_down", "native")(), 0)
  }
})

test_that("a script may nest deeper than R's own stack has room for", {
  for (depth in c(20L, 95L, 105L, 3000L)) {
    code <- paste0("int x = 1; return ", strrep("(x + ", depth), "x", strrep(")", depth), ";")
    expect_identical(run_program(compile_script(code)), depth + 1L)
  }
  expect_error(compile_script(strrep("(", 1e5)), class = "rbc_limit_error")
})

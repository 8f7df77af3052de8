test_that("linked functions take and return arrays, structs and strings", {
  links <- list(
    link_function("P[] rows(double[][], string name)", function(m, name) {
      lapply(seq_len(nrow(m)), function(i) list(name = paste0(name, i), sum = sum(m[i, ])))
    }),
    link_function("string r::describe(P)", function(p) paste(p$name, p$sum)),
    link_function("void ignore()", function() sum)
  )
  prog <- compile_script(link = links, '
    struct P { string name; double sum; };
    ignore();
    return r::describe(rows({{1, 2, 3}, {4, 5, 6}}, "row")[1]);
  ')
  for (engine in script_engines) expect_identical(run_program(prog, engine = engine), "row2 15")
})

test_that("bad links are refused", {
  expect_error(link_function("double f(double", sum), class = "rbc_syntax_error")
  expect_error(link_function(1, sum), class = "rbc_type_error")
  expect_error(link_function("int f()", 1), class = "rbc_type_error")
  expect_error(link_class("A()"), class = "rbc_type_error")
  expect_error(link_class("A()", list, methods = 1), class = "rbc_type_error")
  expect_error(compile_script("", link = link_function("Nope f()", sum)), class = "rbc_type_error")
  expect_error(compile_script("", link = link_function("void f(int &x)", c)), "cannot change")
  link <- link_function("int f()", function() 0.5)
  expect_error(compile_script("", link = list(link, link)), class = "rbc_type_error")
  expect_error(run_program(compile_script("f();", link = link)), "0.5", class = "rbc_runtime_error")
  expect_output(print(link), "int f()", fixed = TRUE)
})

test_that("an object is anything with methods", {
  counter <- methods::setRefClass(
    "Counter", list(n = "numeric"),
    methods = list(add = function(by) .self$n <- .self$n + by), where = environment()
  )
  closures <- function(n) list(add = function(by) n <<- n + by)
  makers <- list(closures, function(n) list2env(closures(n)), function(n) counter$new(n = n))
  for (new in makers) {
    link <- link_class("C(int)", new, methods = "int add(int)")
    prog <- compile_script("C* a = new C(1); C b = a; a->add(2); return b.add(3);", link = link)
    expect_identical(run_program(prog), 6L)
  }
})

test_that("delete runs exactly once, however the run ends", {
  for (engine in script_engines) {
    events <- function(code, fails) {
      log <- new.env()
      links <- list(logged_class(log), link_function("void fail()", function() stop("from R")))
      prog <- compile_script(c("Box a = new Box(1), b = new Box(2);", code), link = links)
      expect_error(run_program(prog, engine = engine), fails)
      log$events[-(1:2)]
    }
    expect_identical(events("", NA), c("delete 2", "delete 1"))
    expect_identical(events("delete a; a = nullptr; delete a;", NA), c("delete 1", "delete 2"))
    expect_identical(events("fail();", "from R"), c("delete 2", "delete 1"))
    expect_identical(events("delete a; delete a;", "deleted"), c("delete 1", "delete 2"))
    expect_identical(
      events("delete a; new Box(3); a->id();", "deleted"),
      c("delete 1", "new 3", "delete 3", "delete 2")
    )
    expect_length(events("Box c; if (!c && c != a) c->id();", "null"), 2L)
    expect_length(events("a->absent();", "no function"), 2L)
  }
})

test_that("a delete that fails does not stop the others", {
  log <- new.env()
  link <- logged_class(log, function(box) if (box$id() == 2L) stop("no"))
  prog <- compile_script("new Box(1); new Box(2);", link = link)
  expect_error(run_program(prog), "no")
  expect_identical(log$events[3:4], c("delete 2", "delete 1"))
})

test_that("an object keeps its identity through linked functions", {
  log <- new.env()
  links <- list(
    logged_class(log),
    link_function("void keep(Box)", function(box) log$kept <- box),
    link_function("Box fetch()", function() log$kept),
    link_function("Box make()", function() list(id = function() 9L))
  )
  code <- "Box a = new Box(1); keep(a); assert(fetch() == a); make(); delete a; fetch()->id();"
  prog <- compile_script(code, link = links)
  expect_error(run_program(prog), "deleted", class = "rbc_runtime_error")
  expect_identical(log$events, c("new 1", "delete 1", "delete 9"))
})

test_that("between calls, objects live while a global or the caller has them", {
  log <- new.env()
  prog <- compile_script(link = logged_class(log), "
    struct Holder { Box boxes[2]; }; Holder held;
    Box make(int n) { new Box(n); held.boxes[1] = new Box(n + 1); return new Box(n + 2); }
    int id(Box box) { return box->id(); }
  ")
  make <- as.function(prog, "make")
  id <- as.function(prog, "id", share = make)
  expect_identical(id(make(1)), 3L)
  expect_identical(id(list(id = function() 7L)), 7L)
  expect_identical(log$events[-(1:3)], "delete 1")
  rm(make, id)
  gc()
  expect_identical(sort(log$events[-(1:3)]), paste("delete", 1:3))
})

test_that("conditions reach the caller's handlers intact", {
  link <- link_function("int risky(int)", function(n) {
    if (n < 0) stop(errorCondition("100%s", class = "my_error", data = n))
    warning(warningCondition("careful", class = "my_warning"))
    n
  })
  for (engine in script_engines) {
    f <- script_function("int f(int n) { return risky(n) + 1; }", link = link, engine = engine)
    expect_identical(tryCatch(f(-2), my_error = function(e) e$data), -2L)
    muffle <- function(w) invokeRestart("muffleWarning")
    expect_identical(withCallingHandlers(f(1), my_warning = muffle), 2L)
  }
})

test_that("linked functions may call back, but not for ever", {
  for (engine in script_engines) {
    f <- script_function(
      "int calls; int f(int n) { calls++; if (n != 0) again(n - 1); return calls; }",
      link = link_function("void again(int)", function(n) f(n)), engine = engine
    )
    expect_identical(f(20), 21L)
    expect_error(f(-1), class = "rbc_limit_error")
    expect_type(f(0), "integer")
  }
})

test_that("the boundary survives gctorture()", {
  log <- new.env()
  links <- list(logged_class(log), link_function("P echo(P, string)", function(p, s) p))
  f <- script_function(link = links, "
    struct P { string names[]; Box box; double m[][]; };
    P f(P p) { p.box = new Box(1); new Box(2); return echo(p, \"a\"); }
  ")
  given <- list(names = c("a", "b"), box = NULL, m = diag(2))
  gctorture()
  result <- tryCatch(f(given), finally = gctorture(FALSE))
  expect_identical(result[-2L], given[-2L])
  expect_identical(result$box$id(), 1L)
})

test_that("an object that has no parts has no methods", {
  link <- link_class("Id()", function() 1, methods = "void show()")
  prog <- compile_script("Id id = new Id(); id->show();", link = link)
  expect_error(run_program(prog), "Id->show", class = "rbc_runtime_error")
})

test_that("a method or a field is never another whose name starts alike", {
  parts <- list(get_all = function() 99, size_limit = 3)
  for (object in list(parts, as.pairlist(parts), structure(parts, class = "a"), list2env(parts))) {
    link <- link_class("A()", function() object, methods = "int get()", fields = "int size")
    run <- function(code) run_program(compile_script(c("A a = new A();", code), link = link))
    expect_error(run("a->get();"), "no function for `A->get`", class = "rbc_runtime_error")
    expect_error(run("a->size;"), "`A->size`.*NULL", class = "rbc_runtime_error")
  }
})

test_that("an object's fields can be read and assigned", {
  fields <- c("int n", "const char *name", "const double xs[]")
  run <- function(code, new, engine = "auto") {
    link <- link_class("A()", new, fields = fields)
    run_program(compile_script(c("A a = new A();", code), link = link), engine = engine)
  }
  start <- list(n = 1, name = "a", xs = c(2, 4))
  code <- 'a->n += 2; a.n++; a->name += "b"; return format("%d %s %g", a->n, a->name, a->xs[1]);'
  for (engine in script_engines) expect_identical(run(code, \() list2env(start), engine), "4 ab 4")
  expect_identical(run("return a->n;", \() start), 1L)
  expect_error(run("a->n = 2;", \() start), "plain value", class = "rbc_runtime_error")
  for (code in c("a->xs = {1};", "a->name[0] = 'b';", "int &n = a->n;", "a->m;")) {
    expect_error(run(code, list), class = "rbc_type_error")
  }
})

test_that("a linked function's error says where the script was", {
  links <- list(
    link_function("void plain()", function() stop("from R")),
    link_function("void classed()", function() stop(errorCondition("mine", class = "my_error"))),
    link_function("void caught()", function() try(stop("inner"), silent = TRUE))
  )
  for (engine in script_engines) {
    run <- function(call) {
      code <- c("caught();", "void f() {", call, "}", "f();")
      run_program(compile_script(code, link = links), engine = engine)
    }
    failure <- expect_error(run(" plain();"), "^from R .line 3, column 2", class = "simpleError")
    expect_identical(list(failure$line, failure$call), list(3L, quote(plain())))
    failure <- expect_error(run("classed();"), "^mine$", class = "my_error")
    expect_identical(failure$call_stack, "f (line 3)")
  }
})

test_that("the limits are one table", {
  limits <- rbc_limits()
  expect_named(limits, c("name", "limit", "counts"))
  expect_identical(limits$limit[limits$name == "source_bytes"], 2^30)
  expect_identical(anyDuplicated(limits$name), 0L)
})

test_that("input at a limit is accepted, and input past it refused", {
  run_script <- function(...) run_program(compile_script(c(...)), engine = "interpreter")
  name <- function(n) strrep("a", n)
  nested <- function(open, n, middle, close) paste0(strrep(open, n), middle, strrep(close, n))
  recursion <- "int f(int n) { return n == 1 ? 0 : f(n - 1) + 1; } return f(%d);"
  cases <- list(
    name_bytes = function(n) asm(c(paste("GETVAR", name(n)), "RETURN")),
    name_bytes = function(n) run_text(paste("1; store", name(n))),
    name_bytes = function(n) run_script(sprintf("int %s;", name(n))),
    name_bytes = function(n) script_function(sprintf("void f(int %s) {}", name(n))),
    call_depth = function(n) run_script(sprintf(recursion, n)),
    struct_words = function(n) run_script("struct A {", sprintf("long a%d;", seq_len(n)), "} a;"),
    format_width = function(n) run_script(sprintf('return format("%%%dd", 1);', n)),
    stack_operands = function(n) r_asm(rep("LDNULL", n + 1L), paste("DOTCALL", n), "RETURN"),
    nested_code = function(n) {
      r_asm(rep("MAKECLOSURE", n), "LDNULL", rep("RETURN / ENDMAKECLOSURE", n), "RETURN")
    },
    scope_nesting = function(n) run_script(nested("namespace a {", n, "", "}")),
    macro_nesting = function(n) run_script("#define F(x) x", nested("F(", n, ";", ")"))
  )
  limits <- rbc_limits()
  for (i in seq_along(cases)) {
    limit <- as.integer(limits$limit[limits$name == names(cases)[[i]]])
    expect_error(cases[[i]](limit), NA, label = names(cases)[[i]])
    expect_error(cases[[i]](limit + 1L), class = "rbc_limit_error", label = names(cases)[[i]])
  }
})

test_that("too many instructions are refused before they are read", {
  count <- 2^24 + 1
  for (code in list(strrep("1,", count), rep(list(1), count))) {
    expect_error(asm(code), "instructions in assembly", class = "rbc_limit_error")
  }
})

test_that("code that shares its parts is refused without being walked", {
  code <- Reduce(function(part, i) call("+", part, part), 1:60, quote(x))
  expect_error(dis(code), class = "rbc_limit_error")
  expect_error(compile_expr(code), class = "rbc_limit_error")
  expect_error(dis(Reduce(function(part, i) call("-", part), 1:5000, 1)), class = "rbc_limit_error")
})

# Work that ends in a refusal shows in R's memory, which unlike time does not depend on the machine.
expect_cheap_refusal <- function(code, message) {
  before <- gc(reset = TRUE)
  expect_error(code, message, class = "rbc_limit_error")
  expect_lt(sum((gc()[, "max used"] - before[, "used"]) * c(56, 8)), 100e6)
}

test_that("too many constants, or bytes as text, are refused before they are converted", {
  expect_cheap_refusal(program(0, seq_len(2^26 + 1)), "or constants")
  text <- strrep("6,", 2^26 + 1)
  expect_cheap_refusal(program(text), "or constants")
})

test_that("an expression is refused before R parses it", {
  text <- paste0(strrep("1+", 2^23), "1")
  expect_cheap_refusal(compile_expr(text), "instructions in assembly")
  expect_error(compile_expr(strrep("a", 10001)), "in a name", class = "rbc_limit_error")
  long <- strrep("a", 10001)
  for (form in c("'%s'", "'\\'%s'", "r'('%s)'", "1 # %s")) {
    expect_s3_class(compile_expr(sprintf(form, long)), "rbc_program")
  }
})

test_that("a listing that is sure to be too long is refused before its code is compiled", {
  block <- function(statement, count) as.call(c(quote(`{`), rep(list(statement), count)))
  codes <- list(
    block(quote(f(x)), 1.2e6), block(quote(switch(x, a = 1, b = 2)), 7e5),
    block(quote(while (a) b), 1.02e6), block(quote(local(x)), 1.3e6),
    block(quote(typeof(x)), 1.3e6),
    Reduce(function(index, i) bquote(x[.(index)][1] <- 1), 1:30, 1)
  )
  for (code in codes) expect_cheap_refusal(dis(code), "rows in a listing")
  expect_cheap_refusal(dis(as.function(codes[1L])), "rows in a listing")
})

test_that("code has no fewer rows than are foreseen, and not many more", {
  odd <- expression(
    if (1 > 2) f(a, b, c), quote(f(a, b, c)), f(pi, -1, ...), `+`(a, b, f(a, b, c)), x[f(a), ],
    bquote(f(a, b, c)), function(x = f(a, b, c)) 1, c(1, 2, sum(3, 4)), f(a, , b), c(pi, pi),
    switch(x, a = , b = 1, 2), switch(x, a = 1, 2, 3), if (a) b else if (c) d && e, x$a[i]$b <- 1,
    function(`for`) for (i in x) y, c(assign("local", f), local(x))
  )
  functions <- Filter(function(f) typeof(f) == "closure", as.list(asNamespace("stats")))
  functions <- c(functions, lapply(odd, function(code) as.function(list(code), globalenv())))
  foreseen <- vapply(functions, check_listable, 0)
  rows <- vapply(functions, function(f) nrow(dis(f)), 0)
  expect_length(which(foreseen > rows), 0L)
  expect_gt(sum(foreseen) / sum(rows), 0.9)
})

test_that("files are measured together before any is read", {
  skip_on_os("windows")
  # The file is sparse, and reading it would show that it is not text.
  path <- tempfile()
  on.exit(unlink(path))
  connection <- file(path, "wb")
  seek(connection, 2^29, rw = "write")
  writeBin(raw(1L), connection)
  close(connection)
  expect_error(compile_script(file = c(path, path)), "source text", class = "rbc_limit_error")
})

test_that("how deep a script can recurse depends on the optimiser", {
  run <- function(code, ...) run_program(compile_script(code, ...), engine = "interpreter")
  count <- "int f(int n) { if (n == 0) return 0; return f(n - 1); } return f(100001);"
  expect_identical(run(count), 0L)
  expect_error(run(count, optimize = FALSE), class = "rbc_limit_error")
})

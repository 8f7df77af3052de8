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

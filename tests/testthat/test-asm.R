test_that("R assembly becomes bytecode that R runs", {
  code <- r_asm("LDCONST 5 / LDCONST 4 / ADD / RETURN")
  expect_type(code, "bytecode")
  expect_identical(eval(code), 9)

  double <- function(x) NULL
  body(double) <- r_asm("GETVAR x / DUP / ADD / RETURN")
  expect_identical(double(21L), 42L)
  expect_identical(unserialize(serialize(double, NULL))(2), 4)
})

test_that("expr_default is the body that R shows", {
  f <- function(x) NULL
  body(f) <- asm(r_lines("GETVAR x / RETURN"), expr_default = quote(identity(x)))
  expect_identical(body(f), quote(identity(x)))
})

test_that("marks inside strings and names are text", {
  code <- asm(c(
    "# a comment with a ' quote",
    "  LDCONST 'a  ## b $$ c; d' ## a comment",
    "  SETVAR `x  $$ ## y`",
    "  POP # another",
    "  MAKECLOSURE a = ';'; `b;` = {1; 2}",
    "    GETVAR `x  $$ ## y`",
    "    RETURN",
    "  ENDMAKECLOSURE",
    "  RETURN"
  ))
  f <- eval(code)
  expect_identical(f(), "a  ## b $$ c; d")
  expect_identical(names(formals(f)), c("a", "b;"))
  expect_identical(eval(r_asm("LDCONST r'-(#)')-' / RETURN")), "#)'")
})

test_that("constants are read as R reads them, in the caller's frame", {
  local_value <- 1:3
  texts <- c(
    "0.1234567890123456789", "-0", "1e-320", "0x10", "1e3L", "-2147483647L", "2i", "NA", "NULL",
    "'\\u00e9\\n'", "''", "quote(x)", "local_value * 2L", "-Inf"
  )
  for (text in texts) {
    expected <- eval(str2lang(text))
    found <- eval(asm(c(paste("LDCONST", text), "RETURN")))
    expect_true(identical(found, expected, num.eq = FALSE), label = text)
  }
})

test_that("a file with a BOM, CRLF and tabs reads like a clean one", {
  path <- tempfile()
  on.exit(unlink(path))
  writeBin(c(as.raw(c(0xef, 0xbb, 0xbf)), charToRaw("\tLDCONST\t'\u00e9'\r\n\r\nRETURN")), path)
  expect_identical(eval(asm(file = path)), "\u00e9")
  expect_identical(parse_code(file = path)$line, c(1L, 3L))
})

test_that("SWITCH picks by name and by position", {
  pick <- function(cases, x) {
    eval(r_asm(
      "GETVAR x", paste("SWITCH", cases), "@one / LDCONST 1 / RETURN / @two / LDCONST 2 / RETURN",
      "@other / LDCONST 0 / RETURN"
    ))
  }
  named <- "a = @one, 'b, c' = @two, else @other"
  expect_identical(vapply(list("a", "b, c", "z", 2, 9), pick, 0, cases = named), c(1, 2, 0, 2, 0))
  expect_identical(pick("@two, else @other", 1), 2)
  expect_identical(pick('c("a", ""); c("@two", "@other"); "@one"', "a"), 2)
  expect_identical(pick('NULL; c("@two", "@other")', 1), 2)
  both <- "a = @one, else @two; @two, else @other"
  expect_identical(vapply(list("a", "z", 1, 2), pick, 0, cases = both), c(1, 2, 2, 0))
  for (cases in c("@one, @two", "a = @one, @two, else @other", "@one, else @nowhere")) {
    expect_error(pick(cases, 1), class = "rbc_syntax_error")
  }
})

test_that("loop contexts get the flag that is left out", {
  source <- quote({
    n <- 0
    for (i in 1:5) {
      repeat eval(quote(break))
      n <- n + i
      if (i == 3) eval(quote(break))
    }
    n
  })
  rows <- dis(source)
  text <- gsub("(LOOPCNTXT) [01]", "\\1", as.character(rows))
  expect_identical(dis(asm(text))$args, rows$args)
  expect_identical(unlist(rows$args[rows$op == "ENDLOOPCNTXT"]), c(0L, 1L))
})

test_that("a syntax error gives its line and column", {
  place <- function(text) {
    failure <- expect_error(r_asm("LDNULL", text, "RETURN"), class = "rbc_syntax_error")
    c(failure$line, failure$column)
  }
  expect_identical(place("  LDCONTS 1"), c(2L, 3L))
  expect_identical(place("POP 1"), c(2L, 5L))
  expect_identical(place("LDCONST"), c(2L, 1L))
  expect_identical(place("LDCONST 1 +"), c(2L, 9L))
  expect_identical(place("LDCONST stop('%s')"), c(2L, 9L))
  expect_identical(place("LDCONST 'open"), c(2L, 9L))
  expect_identical(place("LDCONST \u201ca\u201d"), c(2L, 9L))
  expect_identical(place("MATH1 sine"), c(2L, 7L))
  expect_identical(place("DOTCALL -1"), c(2L, 9L))
  expect_identical(place("GETVAR ``"), c(2L, 8L))
  expect_identical(place("UMINUS $$ -"), c(2L, 11L))
  expect_identical(place("@here POP"), c(2L, 7L))
  expect_identical(place("ENDMAKEPROM"), c(2L, 1L))
  expect_identical(place("MAKECLOSURE x; x"), c(2L, 13L))
  expect_error(r_asm("LDCONTS 1"), "did you mean `LDCONST`")
  expect_error(r_asm("GOTO @dome / @done / LDNULL / RETURN"), "did you mean `@done`")
})

test_that("bad arguments and a mixture of dialects are refused", {
  expect_error(asm(r_lines("push 1 / LDCONST 2")), "line 1.*line 2", class = "rbc_syntax_error")
  expect_error(asm("RETURN", dialect = "x"), class = "rbc_type_error")
  expect_error(asm(NA_character_), class = "rbc_type_error")
  expect_error(asm("", dialect = "r"), class = "rbc_verify_error")
  expect_error(compile_bcdf(mtcars), class = "rbc_type_error")
})

test_that("deep nesting is refused, and long code is not", {
  nest <- function(n) {
    c(rep("MAKECLOSURE", n), "LDNULL", "RETURN", rep(c("ENDMAKECLOSURE", "RETURN"), n))
  }
  expect_true(verify_bytecode(asm(nest(1000))))
  expect_error(asm(nest(1001)), class = "rbc_limit_error")
  long <- asm(c("LDCONST 0", rep(c("LDCONST 1", "ADD"), 20000), "RETURN"))
  expect_identical(eval(unserialize(serialize(long, NULL))), 20000)
})

test_that("edited rows are assembled", {
  rows <- parse_code(r_lines("LDCONST 5 / LDCONST 4 / ADD / RETURN"))
  expect_named(rows, c("line", "depth", "pc", "opcode", "op", "args", "expr"))
  rows$op[[3]] <- "MUL"
  rows$args[[1]] <- list(quote(c(1, 2)))
  expect_identical(eval(compile_bcdf(rows)), c(4, 8))
  expect_identical(eval(compile_bcdf(rows[c(1, 2, 2, 3, 3, 4), ])), c(16, 32))
  expect_identical(expect_error(compile_bcdf(rows[-1, ]), class = "rbc_verify_error")$line, 3L)
  rows$args[[2]] <- list(1, 2)
  expect_identical(expect_error(compile_bcdf(rows), class = "rbc_syntax_error")$line, 2L)
})

test_that("a run-time error names its line", {
  fails <- function(x) stop("no")
  cases <- c(
    "LDCONST 'a' / LDCONST 1 / ADD",
    "LDNULL / LDNULL / GETVAR no_such_variable",
    "LDNULL / LDNULL / GETFUN no_such_function / CALL",
    "LDNULL / LDCONST 'a' / MATH1 sin",
    "LDNULL / LDCONST NA / BRIFNOT @end / @end",
    "GETFUN fails / PUSHNULLARG / CALL",
    "GETBUILTIN sum / PUSHCONSTARG 'a' / CALLBUILTIN",
    "LDCONST list() / LDCONST 2 / VECSUBSET2"
  )
  for (case in cases) {
    failure <- tryCatch(eval(r_asm(case, "RETURN")), error = identity)
    # Later versions of R blame a missing variable on the enclosing call.
    if (getRversion() >= "4.4" && grepl("no_such_variable", case)) next
    expect_match(deparse1(conditionCall(failure)), "line = 3L", label = case)
  }
})

test_that("methods, specials and substitute() get the right arguments without $$", {
  data <- list(
    f = factor(c("a", "b", "c")), frame = data.frame(a = 1:3, b = 4:6), day = as.Date("2020-01-31"),
    i = 2L, show = function(x) deparse(substitute(x))
  )
  sources <- expression(
    f[i + 1L], f[[i]], frame[i, "b"], frame[, 1], frame[-1, , drop = FALSE], frame$b, day + i,
    f[if (i > 1 && TRUE) 3 else 1], f[c(1, length(f))], f[f != "a"], frame[frame$a[i], ][[2]],
    -(day - day), sqrt(frame), floor(frame / 2), log(frame, 2), show(a + sin(b[1]) * 2),
    show(if (a) b else c), show(function(x) x + 1), lm(b ~ a, frame)$coefficients,
    f[{
      j <- 3
      j
    }],
    {
      f[i] <- "c"
      frame[i, "a"] <- 0L
      frame$b[[1]] <- 9L
      levels(f)[1] <- "z"
      list(f, frame)
    }
  )
  for (optimize in 0:3) {
    for (source in sources) {
      source <- str2lang(paste(deparse(source), collapse = "\n"))
      text <- as.character(dis(compiler::compile(source, options = list(optimize = optimize))))
      expect_identical(eval(asm(text), data), eval(source, data), label = text)
    }
  }
})

test_that("a method whose argument has no R form gets an error, not a wrong value", {
  code <- r_asm(
    "GETVAR x / STARTSUBSET_N @done / LDCONST 1 / LDCONST 2 / SWAP / POP / VECSUBSET / @done",
    "RETURN"
  )
  expect_identical(eval(code, list(x = 4:6)), 5L)
  expect_error(eval(code, list(x = factor(4:6))), "line 2")
})

test_that("the verifier accepts the expressions that are made up for odd arguments", {
  for (text in c(
    "GETFUN c / GETVAR ... / PUSHARG / CALL",
    "GETFUN c / MAKEPROM / GETVAR ... / RETURN / ENDMAKEPROM / CALL",
    "GETBUILTIN list / DOMISSING / DODOTS / CALLBUILTIN",
    "LDNULL / RETURN / CALL / DOLLAR a / MATH1 sin / BASEGUARD @a / @a / STARTSUBASSIGN @a"
  )) {
    expect_type(r_asm(text, "RETURN"), "bytecode")
  }
})

test_that("a guard without $$ calls the function that shadows base's", {
  code <- r_asm("BASEGUARD @done / GETBUILTIN abs / PUSHCONSTARG -1 / CALLBUILTIN / @done / RETURN")
  expect_identical(eval(code), 1)
  expect_identical(eval(code, list(abs = function(x) x * 10)), -10)
})

test_that("a call that a function has recorded can be made again", {
  fit <- eval(compile_bcdf(parse_code(as.character(disq(lm(mpg ~ wt, mtcars))))))
  expect_identical(coef(update(fit, . ~ hp)), coef(lm(mpg ~ hp, mtcars)))
})

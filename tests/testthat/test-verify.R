test_that("every sample mistake is refused, with its line", {
  lines <- readLines(test_path("assembly", "mistakes.txt"))
  programs <- split(lines, cumsum(startsWith(lines, "===")))
  expect_length(programs, 40)
  for (program in programs) {
    failure <- expect_error(asm(program[-1]), class = "rbc_error", label = program[[1]])
    expect_true(inherits(failure, c("rbc_verify_error", "rbc_syntax_error")), label = program[[1]])
    expect_true(failure$line %in% seq_along(program[-1]), label = program[[1]])
  }
})

test_that("an error says what is needed and what the stack holds", {
  refusal <- function(...) writeLines(tryCatch(asm(c(...)), rbc_verify_error = conditionMessage))
  expect_snapshot({
    refusal("LDCONST 1", "ADD", "RETURN")
    refusal("GETFUN f", "LDNULL", "CALL", "RETURN")
    refusal("LDTRUE", "BRIFNOT @end", "LDNULL", "@end", "RETURN")
  })
})

test_that("composites are closed only by their own closers", {
  for (text in c(
    "LDNULL / STARTASSIGN x / POP / ENDASSIGN2 x",
    "LDNULL / STARTASSIGN x / POP / ENDASSIGN y",
    "LDNULL / LDNULL / DECLNK",
    "LDNULL / INCLNK / SETVAR x / LDNULL / DECLNK",
    "LDNULL / INCLNKSTK / DECLNKSTK",
    "STARTLOOPCNTXT 1 @end / @end / ENDLOOPCNTXT 1 / LDNULL",
    "STARTLOOPCNTXT 0 @end / @end / ENDLOOPCNTXT 1 / LDNULL",
    "LDNULL / STARTFOR i @a / @a / STARTLOOPCNTXT 1 @end / @end / ENDFOR",
    "LDNULL / STARTSUBSET @end / DODOTS / DFLTSUBSET / @end",
    "LDNULL / LDNULL / STARTSUBASSIGN @end / DFLTSUBSET / @end",
    "LDNULL / LDNULL / SUBSET_N 2"
  )) {
    expect_error(r_asm(text, "RETURN"), class = "rbc_verify_error", label = text)
  }
  expect_identical(eval(r_asm("LDCONST 1:2 / INCLNK / LDCONST 1L / DECLNK / ADD / RETURN")), 2:3)
})

test_that("a stored expression must have what the VM takes from it", {
  for (text in c(
    "LDNULL / LDNULL / ADD $$ x",
    "LDNULL / LDNULL / ADD $$ f(x, )",
    "LDNULL / UMINUS $$ f(...)",
    "LDNULL / MATH1 sin $$ cos(x)",
    "LDNULL / STARTSUBSET_N @end $$ f() / @end",
    "LDNULL / STARTSUBSET_N @end $$ f(, 1) / @end",
    "LDNULL / STARTSUBSET_N @end $$ f(...) / @end",
    "LDNULL / DOLLAR a $$ f(x)",
    "LDNULL / LDNULL / DOLLARGETS a $$ x$a",
    "BASEGUARD @end $$ f()() / LDNULL / @end",
    "LDNULL / DOTCALL 0 $$ 'a'$b()",
    "GETFUN + / PUSHNULLARG / PUSHNULLARG / CALL $$ f(x, )",
    "GETFUN + / PUSHNULLARG / CALL $$ f(...)",
    "CALLSPECIAL x"
  )) {
    failure <- expect_error(r_asm(text, "RETURN"), class = "rbc_verify_error", label = text)
    expect_match(failure$message, "stored expression")
  }
})

test_that("only a call to stop() may run on into SWITCH's default", {
  run_on <- function(name) {
    r_asm(
      "LDCONST 2 / SWITCH @empty, else @default / @empty", paste("GETFUN", name),
      "PUSHCONSTARG 'a' / CALL / @default / LDNULL / RETURN"
    )
  }
  expect_null(eval(run_on("stop")))
  expect_error(run_on("identity"), class = "rbc_verify_error")
})

test_that("existing bytecode is checked, nested code too", {
  underflow <- raw_bytecode(list("LDNULL", "POP", "RETURN"), NULL)
  call <- quote(f(x))
  unsound <- list(
    raw_bytecode(list("LDCONST", 1, "RETURN"), NULL),
    raw_bytecode(list("LDCONST", -1, "RETURN"), NULL),
    raw_bytecode(list("GETVAR", 0, "RETURN"), "x"),
    raw_bytecode(list("GOTO", 2), NULL),
    raw_bytecode(list("LDNULL", "MATH1", 0, 24, "RETURN"), call),
    raw_bytecode(list("MAKECLOSURE", 0, "RETURN"), list(NULL)),
    raw_bytecode(list("MAKECLOSURE", 0, "RETURN"), list(pairlist(1), NULL)),
    raw_bytecode(list("MAKECLOSURE", 0, "RETURN"), list(NULL, underflow)),
    raw_bytecode(list("LDNULL", "SWITCH", 0, 1, 1, 2), call, NULL, integer()),
    raw_bytecode(list("LDNULL", "SWITCH", 0, 1, 1, 2), call, NULL, 99L),
    raw_bytecode(list("LDNULL", "SWITCH", 0, 1, 2, 3), call, character(), integer(), 1L)
  )
  for (code in unsound) expect_error(verify_bytecode(code), class = "rbc_verify_error")
  calling <- list("GETFUN", 0, "MAKEPROM", 1, "CALL", 2, "RETURN")
  promise <- raw_bytecode(calling, quote(f), underflow, call)
  expect_identical(expect_error(verify_bytecode(promise), class = "rbc_verify_error")$line, 5L)
})

test_that("R's compiler passes at every level, unless its code is unsound", {
  set.seed(1)
  closures <- c(compiled_closures("base"), compiled_closures("utils"))
  closures <- sample(closures, min(scaled(25), length(closures)))
  for (optimize in 0:3) {
    options <- list(optimize = optimize, suppressAll = TRUE)
    compiled <- lapply(closures, function(f) compiler::compile(body(f), options = options))
    expect_true(all(vapply(compiled, verify_bytecode, NA)))
  }
  leaks_a_mark <- quote(g(for (i in 1:3) x[i] <- if (i > 1) break else 1))
  expect_error(verify_bytecode(leaks_a_mark), class = "rbc_verify_error")
})

test_that("a SWITCH that nothing reaches needs sound labels too", {
  code <- "LDNULL / RETURN / SWITCH @one, else @two / @one / RETURN / @two"
  error <- expect_error(r_asm(code), "after the last instruction", class = "rbc_verify_error")
  expect_identical(error$line, 3L)
})

test_that("mutants that the verifier accepts do not crash R", {
  arguments <- c(test_path("assembly", "mutate.R"), 1, scaled(6000))
  libraries <- paste0("R_LIBS=", shQuote(paste(.libPaths(), collapse = .Platform$path.sep)))
  rscript <- file.path(R.home("bin"), "Rscript")
  output <- system2(
    rscript, shQuote(arguments),
    stdout = TRUE, stderr = FALSE, env = libraries, timeout = scaled(120)
  )
  expect_null(attr(output, "status"))
  expect_gt(as.numeric(sub("ran ", "", output[[length(output)]])), scaled(6000) / 20)
})

test_that("a replacement's placeholder does not stand for an empty argument", {
  getter <- function(arguments) {
    r_asm(
      "LDNULL / STARTASSIGN x / GETFUN [", arguments, "GETTER_CALL $$ `*tmp*`[, 1]",
      "POP / POP / ENDASSIGN x / RETURN"
    )
  }
  expect_type(getter("PUSHNULLARG / DOMISSING / PUSHCONSTARG 1"), "bytecode")
  expect_error(getter("DOMISSING / PUSHNULLARG / PUSHCONSTARG 1"), class = "rbc_verify_error")
})

test_that("a loop that Ctrl-C could not stop is refused", {
  for (text in c(
    "LDTRUE / @a / OR1ST @a / RETURN",
    "LDFALSE / @a / AND1ST @a / RETURN",
    "@a / LDCONST 2 / SWITCH @a, else @a",
    "STARTLOOPCNTXT 0 @end / LDTRUE / BRIFNOT @end / DOLOOPNEXT / @end / ENDLOOPCNTXT 0 / LDNULL"
  )) {
    expect_error(r_asm(text, "RETURN"), "Ctrl-C", class = "rbc_verify_error", label = text)
  }
  expect_type(r_asm("LDTRUE / @a / OR1ST @b / RETURN / @b / GOTO @a"), "bytecode")
})

test_that("rows are verified as they stand", {
  expect_true(verify_bytecode(disq(x + 1)))
  failure <- expect_error(verify_bytecode(disq(x + 1)[-1L, ]), class = "rbc_verify_error")
  expect_identical(failure$line, 2L)
})

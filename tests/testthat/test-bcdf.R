through_text <- function(op, operand) {
  rows <- parse_code("LDNULL")
  rows$op[[1]] <- op
  rows$args[[1]] <- list(operand)
  parse_code(as.character(rows))$args[[1]][[1]]
}

exactly <- function(a, b) identical(a, b, num.eq = FALSE, single.NA = FALSE)

test_that("doubles survive text to the bit", {
  set.seed(1)
  random <- readBin(as.raw(sample(0:255, 8 * scaled(5000), TRUE)), "double", scaled(5000))
  doubles <- c(0, -0, 0.1, 1 / 3, 5e-324, .Machine$double.xmax, NA, NA + 1, NaN, -NaN, -Inf, random)
  expect_identical(writeBin(through_text("LDCONST", doubles), raw()), writeBin(doubles, raw()))
  for (x in doubles[1:200]) expect_true(exactly(through_text("LDCONST", x), x))
})

test_that("constants of every kind survive text", {
  constants <- list(
    NULL, NA, NA_integer_, NA_character_, NA_complex_, -1L, 3:7, -2:2, c(1L, NA), 2i, -1.5 - 0i,
    character(), integer(), raw(), as.raw(c(0, 255)), c(a = 1, `b c` = 2), factor("x"), diag(2),
    "\"'`\\\n\u0001\u00e9\u2028\U0001f600", "\xff\x01", c("a", NA), list(1, list(quote(x), NULL)),
    expression(a, -1), pairlist(a = 1, quote(b)), data.frame(x = 1:2), alist(a = ) # nolint
  )
  for (x in constants) expect_true(exactly(through_text("LDCONST", x), x), label = deparse1(x))
})

test_that("odd names survive text", {
  odd <- c("[<-", "a b", "#", "$$", "`", "\\", "a\nb", "%", "%%", "if", "\u00e9", "@a", ";")
  for (name in odd) {
    expect_identical(through_text("GETFUN", name), name)
  }
})

test_that("random calls survive text", {
  heads <- c(
    "+", "-", "*", "^", ":", "!", "~", "<-", "=", "==", "&&", "|", "%in%", "$", "@", "::", "[",
    "[[", "(", "{", "if", "if", "for", "while", "repeat", "function", "break", "?", "f"
  )
  leaves <- c(
    lapply(c("x", "y", "a b", "if", "..."), as.name), formals(function(empty) NULL)[1],
    list(1, 2L, "s", NULL, -1, 1:2, pairlist(p = 1))
  )
  leaves <- unname(leaves)
  random_code <- function(depth) {
    if (depth == 0L || runif(1) < 0.15) {
      return(sample(leaves, 1))
    }
    head <- if (runif(1) < 0.9) list(as.name(sample(heads, 1))) else random_code(depth - 1L)
    count <- sample(0:3, 1, prob = c(1, 4, 8, 3))
    parts <- c(head, unlist(lapply(rep(depth - 1L, count), random_code), recursive = FALSE))
    if (count > 0L && runif(1) < 0.05) names(parts) <- c(character(count), "a tag")
    list(as.call(parts))
  }
  set.seed(1)
  calls <- replicate(scaled(1500), as.call(c(quote(`{`), random_code(4L))))
  survived <- vapply(calls, function(code) exactly(through_text("CALLSPECIAL", code), code), NA)
  expect_identical(calls[!survived], list())
})

test_that("a constant with no text form stays in the rows", {
  place <- new.env()
  rows <- dis(compiler::compile(call("identity", place)), incl_expr = TRUE)
  expect_identical(eval(compile_bcdf(rows)), place)
  failure <- expect_error(asm(as.character(rows)), "no text form", class = "rbc_syntax_error")
  expect_identical(failure$line, 2L)
})

test_that("listings are tidy, fit the console and are cut", {
  rows <- disq(switch(x, a = f(y + 1), function(a, b = 2) "a long string that will not fit"))
  expect_snapshot(as.character(rows, incl_expr = TRUE))
  local_reproducible_output(width = 40)
  expect_snapshot(rows)
  expect_snapshot(print(parse_code(rep("POP", 500)), n = 2))
  expect_output(print(rows[c("pc", "op")]), "SWITCH")
})

test_that("plot() follows jumps and nested code", {
  rows <- disq(while (a) f(if (b) 1, g(2)))
  flow <- .Call(C_bcdf_flow, rows, environment())
  drawn <- bcdf_instructions(rows$op, strsplit(as.character(rows), "\n")[[1]], flow)
  destinations <- function(links) drawn$text[unlist(links)]
  expect_identical(destinations(drawn$targets), c("LDNULL", "GETVAR a", "LDNULL"))
  expect_identical(destinations(drawn$calls), "GETVAR b")

  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  for (x in list(rows, dis(lm), disq(1), rows[0, ])) expect_identical(plot(x), x)
})

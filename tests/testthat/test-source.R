# Each front end, with lines that give an accented letter.
front_ends <- list(
  list(read = assemble, lines = c("# caf\u00e9", "push '\u00e9'", "halt")),
  list(read = asm, lines = c("# caf\u00e9", "LDCONST '\u00e9'", "RETURN")),
  list(read = compile_script, lines = c("#define E \\", "\"\u00e9\" // caf\u00e9", "return E;"))
)

read_bytes <- function(read, bytes) {
  path <- tempfile()
  on.exit(unlink(path))
  writeBin(bytes, path)
  read(file = path)
}

test_that("a file reads alike however it was saved", {
  for (front_end in front_ends) {
    clean <- paste0(front_end$lines, "\n", collapse = "")
    variants <- c(
      clean, paste0("\ufeff", clean), gsub("\n", "\r\n", clean), gsub("\n", "\r", clean),
      gsub(" ", "\t", clean), sub("\n$", "", clean), paste0("\n \n", clean, "\n\n")
    )
    for (text in variants) {
      expect_identical(run_program(read_bytes(front_end$read, charToRaw(text))), "\u00e9")
    }
  }
})

test_that("another encoding is named", {
  for (front_end in front_ends) {
    text <- paste(front_end$lines, collapse = "\n")
    encode <- function(text, encoding) iconv(text, "UTF-8", encoding, toRaw = TRUE)[[1L]]
    files <- list(
      encode(text, "latin1"), encode(paste0("\ufeff", text), "UTF-16LE"),
      encode("ADD", "UTF-16LE"), encode("ADD", "UTF-16BE")
    )
    for (bytes in files) {
      expect_error(read_bytes(front_end$read, bytes), "UTF-16", class = "rbc_syntax_error")
    }
  }
})

test_that("bytes that are no text are refused, and not rewritten", {
  skip_if_not(l10n_info()[["UTF-8"]])
  expect_error(assemble("push '\xe9'"), "encoding", class = "rbc_type_error")
  expect_error(script_function("int f(string s) { return len(s); }")("\xe9"), class = "rbc_error")
  expect_identical(run_program(assemble(iconv("'<\u00e9>'", "UTF-8", "latin1"))), "<\u00e9>")
})

# The interfaces that take text by another route. Each gives an accented letter.
run_included <- function(text) {
  include <- function(file) compile_script(sprintf('#include "%s"', file))
  run_program(read_bytes(include, charToRaw(text)))
}
run_linked <- function(text) {
  link <- link_function(text, function(x) x)
  run_program(compile_script('return \u00e9("\u00e9");', link = link))
}
text_readers <- list(
  list(text = "push \"\u00e9\"\n", run = function(text) run_program(assemble(list(text)))),
  list(text = "push \"\u00e9\"\n", run = function(text) eval(asm(text))),
  list(text = "{c( \"\u00e9\")}\n", run = function(text) run_program(assemble(text))),
  list(text = "LDCONST c( \"\u00e9\")\nRETURN\n", run = function(text) eval(asm(text))),
  list(text = "LDCONST \"\u00e9\"\nRETURN", run = function(x) eval(compile_bcdf(parse_code(x)))),
  list(text = "( \n\"\u00e9\")\n", run = function(text) run_program(compile_expr(text))),
  list(text = "return \"\u00e9\";\n", run = function(text) run_program(compile_script(text))),
  list(text = "return \"\u00e9\";\n", run = run_included),
  list(text = "string \u00e9(string)\n", run = run_linked)
)

test_that("text reads alike through every interface", {
  skip_if_not(l10n_info()[["UTF-8"]])
  for (reader in text_readers) {
    clean <- reader$text
    variants <- c(
      clean, paste0("\ufeff", clean), gsub("\n", "\r\n", clean), gsub(" ", "\t", clean),
      sub("\n$", "", clean)
    )
    for (text in variants) expect_identical(reader$run(text), "\u00e9", label = text)
  }
})

test_that("every interface names a character from a word processor", {
  skip_if_not(l10n_info()[["UTF-8"]])
  for (reader in text_readers) {
    spaced <- gsub(" ", "\u00a0", reader$text)
    expect_error(reader$run(spaced), "non-breaking space", class = "rbc_syntax_error")
    curled <- sub("\"?\u00e9\"?", "\u201c\u00e9\u201d", reader$text)
    expect_error(reader$run(curled), "curly quote", class = "rbc_syntax_error")
  }
})

test_that("such a character never hides a directive", {
  skip_if_not(l10n_info()[["UTF-8"]])
  spaced <- function(text) gsub("~", "\u00a0", text, fixed = TRUE)
  refused <- c(
    "#define~A 1", "#ifdef~A\n#endif", "#undef~A", "#include~<math.h>", "~#define A 1",
    "#if 0\n#~else\nreturn 1;\n#endif"
  )
  for (text in spaced(refused)) {
    expect_error(compile_script(text), "non-breaking space", class = "rbc_syntax_error")
  }
  expect_error(compile_script("#include \u201ca.h\u201d"), "curly quote")
  skipped <- spaced("#if 0\n~ ~#else\nreturn 1;\n#endif\nreturn 2;")
  expect_identical(run_program(compile_script(skipped)), 1L)
})

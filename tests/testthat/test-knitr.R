skip_if_not_installed("knitr")

# The lines of Markdown that one chunk becomes.
knit_lines <- function(header, code, envir = new.env()) {
  chunk <- c(paste0("```{", header, "}"), code, "```")
  strsplit(knitr::knit(text = chunk, envir = envir, quiet = TRUE), "\n")[[1L]]
}

knit_output <- function(...) {
  sub("^## ", "", grep("^## ", knit_lines(...), value = TRUE))
}

test_that("a chunk shows its code, what it prints, and its result", {
  expect_identical(knit_output("rbc_asm", c("push 5; print", "4; add")), c("[1] 5", "[1] 9"))
  expect_identical(knit_output("rbc_asm", c("LDCONST 2", "UMINUS", "RETURN")), "[1] -2")
  expect_identical(knit_output("rbc_script", "print_int(7); return 1.5;"), c("7", "[1] 1.5"))
  expect_match(knit_lines("rbc_script", "return 1;"), "^``` ?c$", all = FALSE)
  expect_true("return 1;" %in% knit_lines("rbc_script", "return 1;"))
  expect_identical(knit_output("rbc_asm", "1; pop"), character())
  expect_identical(knit_output("rbc_script", character()), character())
})

test_that("chunks share the document's variables", {
  envir <- list2env(list(x = c(1, 2)))
  knit_lines("rbc_asm", "load x; 2; mul; store y", envir)
  knit_lines("rbc_script", "double y[]; double last = y[1];", envir)
  expect_identical(envir$last, 4)
  expect_identical(knit_output("rbc_asm", c("LDCONST last + 1", "RETURN"), envir), "[1] 5")
})

test_that("knitr's own options are obeyed", {
  expect_false("1; 2; add" %in% knit_lines("rbc_asm, echo = FALSE", "1; 2; add"))
  expect_identical(knit_output("rbc_asm, eval = FALSE", "no such thing"), character())
  expect_identical(knit_output("rbc_asm, results = 'hide'", "1"), character())
  expect_identical(knit_output("rbc_asm, results = 'hide'", "-1; sqrt"), "Warning: NaNs produced")
  expect_identical(knit_output("rbc_asm", "-1; sqrt"), c("Warning: NaNs produced", "[1] NaN"))
  expect_identical(knit_output("rbc_asm, warning = FALSE", "-1; sqrt"), "[1] NaN")

  shown <- knit_output("rbc_script, error = TRUE", "print_int(1); int zero; return 1 / zero;")
  expect_identical(shown[[1L]], "1")
  expect_match(shown[[2L]], "^Error: .*zero")
  expect_error(
    suppressMessages(knit_lines("rbc_asm, error = FALSE", "pussh 1")),
    class = "rbc_syntax_error"
  )
})

test_that("a chunk can be linked, listed and kept", {
  noisy <- function(x) {
    message("called")
    2 * x
  }
  envir <- list2env(list(twice = link_function("int twice(int)", noisy)))
  header <- "rbc_script, engine.opts = list(link = twice), output.var = 'prog'"
  expect_identical(knit_output(header, "return twice(4);", envir), c("called", "[1] 8"))
  expect_s3_class(envir$prog, "rbc_program")

  shown <- knit_output("rbc_asm, listing = TRUE, run = FALSE", "5; 4; add")
  expect_identical(shown, format(assemble("5; 4; add")))
  expect_match(knit_output("rbc_asm, listing = TRUE", c("LDNULL", "RETURN")), "LDNULL", all = FALSE)
})

test_that("the engines are there whichever package is loaded first", {
  skip_unless_installed()
  for (packages in list(c("rbc", "knitr"), c("knitr", "rbc"))) {
    found <- run_in_new_r(bquote({
      for (package in .(packages)) loadNamespace(package)
      writeLines(grep("^rbc", names(knitr::knit_engines$get()), value = TRUE))
    }))
    expect_identical(found, c("rbc_asm", "rbc_script"))
  }
})

test_that("a script chunk gives what it gave the first time", {
  envir <- new.env()
  sum <- "int total; for (int i = 1; i <= 10; i++) total += i; return total;"
  more <- "int total; return total += 100;"
  for (pass in 1:2) {
    expect_identical(knit_output("rbc_script", sum, envir), "[1] 55")
    expect_identical(knit_output("rbc_script", more, envir), "[1] 155")
  }
  envir$total <- 1
  expect_identical(knit_output("rbc_script", sum, envir), "[1] 56")
  expect_identical(knit_output("rbc_script edited", "int k; return k += 1;", envir), "[1] 1")
  expect_identical(knit_output("rbc_script edited", "int k; return k += 2;", envir), "[1] 2")
})

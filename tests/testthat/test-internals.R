test_that("the running R has the instructions that rbc knows", {
  expect_null(bytecode_problem())
  expect_identical(unname(vapply(ops, `[[`, "", "fullname")), asNamespace("compiler")$Opcodes.names)
})

test_that("an unknown version or instruction set is noticed", {
  compare <- function(...) {
    compare_instruction_sets(.Call(C_instruction_set), modifyList(r_instruction_set(), list(...)))
  }
  expect_match(compare(version = 13L), "version 13")
  expect_match(compare(argc = c(r_instruction_set()$argc, NEW.OP = 0)), "differ")
})

test_that("asm() and dis() refuse an unknown R", {
  running_r$bytecode_problem <- "unknown version"
  on.exit(running_r$bytecode_problem <- NULL)
  expect_error(r_asm("LDNULL / RETURN"), "unknown version", class = "rbc_verify_error")
  expect_error(asm("push 1"), "unknown version", class = "rbc_verify_error")
  expect_error(compile_bcdf(parse_code("LDNULL\nRETURN")), class = "rbc_verify_error")
  expect_error(disq(1), class = "rbc_verify_error")
})

test_that("on an unknown R, jit() warns and gives its function back", {
  f <- function(n) sum(seq_len(n))
  for (problem in c("bytecode_problem", "jit_problem")) {
    running_r[[problem]] <- "unknown version"
    on.exit(running_r[[problem]] <- NULL)
    expect_warning(same <- jit(f), "without native code: unknown version")
    expect_warning(total <- with_jit(f(4L)), "unknown version")
    running_r[[problem]] <- NULL
    expect_identical(typeof(body_code(same)), typeof(body_code(f)))
    expect_identical(list(same, total), list(f, 10L))
  }
})

test_that("the guide to deployment names the .Internal() calls that there are", {
  guide <- test_path("../../vignettes/deployment.Rmd")
  skip_if_not(file.exists(guide))
  row <- grep("^[|] Calls of `.Internal", readLines(guide), value = TRUE)
  named <- gsub("`", "", regmatches(row, gregexpr("`[[:alpha:].]+`", row))[[1L]])
  functions <- Filter(is.function, as.list(asNamespace("rbc"), all.names = TRUE))
  names <- unlist(lapply(functions, function(f) all.names(body(f))), use.names = FALSE)
  expect_setequal(names[which(names == ".Internal") + 1L], named)
})

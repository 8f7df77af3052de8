test_that("rows from any source can be joined", {
  by_hand <- data.frame(op = "UMINUS")
  rows <- rbind(head(disq(pi + 1), -1), by_hand, parse_code(c("LDCONST 2", "MUL", "RETURN")))
  expect_identical(eval(compile_bcdf(rows)), -(pi + 1) * 2)
  layout <- c("depth", "pc", "opcode", "op")
  expect_identical(as.list(rows[layout]), as.list(dis(compile_bcdf(rows))[layout]))
  expect_error(rbind(rows, 1), class = "rbc_type_error")
})

test_that("joined rows keep their labels apart", {
  part <- dis(quote(for (i in 1:2) x <- c(x, switch(i, "a", "b"))))
  rows <- rbind(head(part, -1), parse_code("POP"), part)
  envir <- list2env(list(x = NULL))
  eval(compile_bcdf(rows), envir)
  expect_identical(envir$x, c("a", "b", "a", "b"))
})

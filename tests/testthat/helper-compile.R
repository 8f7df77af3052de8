# R's compiler is the oracle for ours. These give "same", "declined" or "different".

compare_body <- function(f, expected = body_code(byte_compile(f))) {
  compare_bytecode(try_compile_body(f), expected)
}

compare_expression <- function(expr, envir) {
  compare_bytecode(try_compile(expr, envir), compiler::compile(expr, envir))
}

# identical() looks into bytecode: at its instructions, and at its constants in their order.
compare_bytecode <- function(ours, expected) {
  if (is.null(ours)) {
    return("declined")
  }
  is_same <- identical(
    ours, expected,
    num.eq = FALSE, single.NA = FALSE, attrib.as.set = FALSE, ignore.srcref = FALSE
  )
  if (is_same) "same" else "different"
}

# The function as if its text had been typed in `envir`.
retyped <- function(f, envir, keep_source) {
  text <- deparse(call("function", formals(f), body(f)))
  eval(parse(text = text, keep.source = keep_source)[[1L]], envir)
}

# Each line of compile-cases.txt, as a function and as an expression, in the global environment
# with srcrefs and in a namespace without.
compare_cases <- function(path) {
  lines <- grep("^(#|$)", readLines(path), value = TRUE, invert = TRUE)
  vapply(lines, function(line) {
    compare <- function(envir, keep) {
      f <- eval(parse(text = paste("function(x, ...)", line), keep.source = keep)[[1L]], envir)
      c(compare_body(f), compare_expression(body(f), new.env(parent = envir)))
    }
    toString(union(compare(globalenv(), TRUE), compare(asNamespace("stats"), FALSE)))
  }, "")
}

# A call to each function that R's compiler treats specially, and to each that it folds.
compare_known_functions <- function(arguments, envir) {
  compiler <- asNamespace("compiler")
  names <- union(names(compiler$inlineHandlers), compiler$foldFuns)
  vapply(sort(names), function(name) {
    compare_expression(as.call(c(as.name(name), arguments)), new.env(parent = envir))
  }, "")
}

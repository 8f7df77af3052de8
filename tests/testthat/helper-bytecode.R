# Assembles R assembly that is given with " / " between its lines.
r_asm <- function(...) {
  asm(r_lines(...), dialect = "r")
}

r_lines <- function(...) {
  unlist(strsplit(c(...), " / ", fixed = TRUE))
}

# Bytecode that no verifier has seen. It must never be evaluated.
raw_bytecode <- function(code, ...) {
  word <- function(item) if (is.character(item)) ops[[item]]$code else item
  make_bytecode(as.integer(c(12L, vapply(code, word, 0))), list(...))
}

compiled_closures <- function(package) {
  is_compiled <- function(f) typeof(f) == "closure" && typeof(body_code(f)) == "bytecode"
  Filter(is_compiled, as.list(asNamespace(package), all.names = TRUE, sorted = TRUE))
}

# The code vector with each constant in place of its index, read without rbc's disassembler.
resolved_code <- function(bytecode) {
  resolve <- function(unpacked) {
    words <- as.list(unpacked[[2L]])
    at <- 2L
    while (at <= length(words)) {
      kinds <- ops[[words[[at]] + 1L]]$args
      for (i in which(!kinds %in% c("label", "value", "math1name"))) {
        constant <- unpacked[[3L]][words[[at + i]] + 1L]
        words[at + i] <- switch(kinds[[i]],
          promise = if (is.list(constant[[1L]])) list(nested(constant[[1L]])) else constant,
          closure = list(list(constant[[1L]][[1L]], nested(unpack_bytecode(constant[[1L]][[2L]])))),
          constant
        )
      }
      at <- at + 1L + length(kinds)
    }
    words
  }
  nested <- function(unpacked) list(unpacked[[3L]][1L], resolve(unpacked))
  resolve(unpack_bytecode(bytecode))
}

same_code <- function(a, b) {
  identical(resolved_code(a), resolved_code(b), num.eq = FALSE, single.NA = FALSE)
}

# Which of the checks a compiled closure passes. An error counts as a failure.
bytecode_round_trip <- function(f) {
  passes <- function(check) isTRUE(tryCatch(check, rbc_error = function(failure) FALSE))
  rows <- dis(f, incl_expr = TRUE)
  attr(rows, "origin") <- NULL
  c(
    verified = passes(verify_bytecode(f)),
    remembered = passes(same_code(compile_bcdf(dis(f)), body_code(f))),
    rows = passes(same_code(compile_bcdf(rows), body_code(f))),
    text = passes(same_code(asm(as.character(rows, incl_expr = TRUE)), body_code(f))),
    bare_text = passes(identical(dis(asm(as.character(rows)))$args, rows$args))
  )
}

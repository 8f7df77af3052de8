# Finding the bytecode that an argument stands for.

as_bytecode <- function(x, is_for_listing = FALSE) {
  need_known_bytecode()
  switch(typeof(x),
    bytecode = x,
    closure = {
      code <- body_code(x)
      if (typeof(code) != "bytecode") code <- compile_with_notes(x, is_for_listing)
      if (typeof(code) != "bytecode") abort("type", "R does not compile this function")
      without_hooks(code)
    },
    builtin = ,
    special = abort("type", "`x` is a primitive, which is written in C and has no bytecode"),
    expression = {
      code <- if (length(x) == 1L) x[[1L]] else as.call(c(quote(`{`), x))
      compile_with_notes(code, is_for_listing)
    },
    if (is_unpacked(x)) {
      repack(x)
    } else if (is.language(x) || is.atomic(x) || is.null(x)) {
      compile_with_notes(x, is_for_listing)
    } else {
      abort("type", "`x` must be a function, bytecode or an expression, not of type ", typeof(x))
    }
  )
}

# The list that compiler::disassemble() gives.
is_unpacked <- function(x) {
  is.list(x) && length(x) >= 3L && identical(x[[1L]], quote(.Code)) && is.list(x[[3L]])
}

repack <- function(x) {
  opcode <- function(word) if (is.name(word)) ops[[sub("[.]OP$", "", word)]]$code else word
  code <- as.integer(unlist(lapply(x[[2L]], opcode)))
  unwrap(.Call(C_check_code, code))
  make_bytecode(code, lapply(x[[3L]], function(part) if (is_unpacked(part)) repack(part) else part))
}

# The bytecode that dis() made these rows from, or NULL if they have been changed since.
unchanged_origin <- function(bcdf) {
  origin <- if (is.data.frame(bcdf)) attr(bcdf, "origin", exact = TRUE)[[1L]]
  if (typeof(origin) == "bytecode") {
    columns <- intersect(c("op", "args", "expr"), names(bcdf))
    original <- dis(origin, "expr" %in% columns)
    same <- identical(.subset(bcdf, columns), .subset(original, columns), num.eq = FALSE)
    if (same) origin
  }
}

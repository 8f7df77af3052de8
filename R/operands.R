# The operands that only R can read and write: first stack assembly's, then R assembly's.

# The value that `code` builds: in a list, or else an error's message.
read_constant <- function(code) {
  builders <- c(
    "c", "list", "structure", ":", "-", "+", "(", "quote", "expression", "pairlist", "as.raw",
    "logical", "integer", "numeric", "complex", "character", "raw", "matrix", "factor"
  )
  scope <- list2env(mget(builders, baseenv()), parent = emptyenv())
  tryCatch(list(eval(str2lang(code), scope)), error = function(failure) {
    paste("cannot read this value:", conditionMessage(failure))
  })
}

write_constant <- function(value, is_brief) {
  exactly <- c("quoteExpressions", "showAttributes", "keepInteger", "keepNA", "niceNames")
  most <- if (is_brief) 4L else -1L
  write <- function(control) trimws(deparse(value, 500L, control = control, nlines = most))
  lines <- write(exactly)
  text <- paste(lines, collapse = " ")
  if (length(lines) == most) {
    paste(text, "...")
  } else if (identical(read_constant(text), list(value), num.eq = FALSE)) {
    text
  } else {
    paste(write(c(exactly, "hexNumeric")), collapse = " ")
  }
}

# Rust calls this with a character vector to parse, or a list of parsed code. It gives a list of the
# results, or says which operand failed.
read_operands <- function(operands, are_values, envir) {
  results <- vector("list", length(operands))
  i <- 0L
  tryCatch(
    {
      for (i in seq_along(operands)) {
        code <- operands[[i]]
        if (is.character(operands)) {
          code <- str2lang(code)
          has_values <- grepl("`<value>`", operands[[i]], fixed = TRUE)
          if (has_values) code <- embed_values(code, envir)[[1L]]
        }
        results[i] <- list(if (are_values[[i]]) eval(code, envir) else code)
      }
      results
    },
    error = function(failure) {
      message <- sub("^<text>:[0-9:]+ ([^\n]*).*", "\\1", conditionMessage(failure))
      list(failed = i, message = paste("R cannot read this operand:", message))
    }
  )
}

# Replaces each `<value>`(x) in parsed code with the value of x. The result is in a list, since it
# can be the empty argument.
embed_values <- function(code, envir) {
  if (is.call(code) && identical(code[[1L]], quote(`<value>`)) && length(code) == 2L) {
    return(list(eval(embed_values(code[[2L]], envir)[[1L]], envir)))
  }
  if (!typeof(code) %in% c("language", "pairlist")) {
    return(list(code))
  }
  parts <- as.list(code)
  nested <- vapply(parts, is.recursive, NA)
  parts[nested] <- unlist(lapply(parts[nested], embed_values, envir), recursive = FALSE)
  list(if (is.call(code)) as.call(parts) else as.pairlist(parts))
}

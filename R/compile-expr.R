#' Compile infix arithmetic to a program
#'
#' @param x A string, which R's parser reads, or a quoted call. It may use variables, literals,
#'   brackets, R's arithmetic, comparison and vectorised logical operators, and the maths functions
#'   among [opcodes()]. `a = value` or `a <- value` assigns a variable, and gives the value.
#' @return An `rbc_program`; see [assemble()].
#' @export
#' @examples
#' prog <- compile_expr("1 + 2 / 3 * x")
#' prog
#' run_program(prog, list2env(list(x = 4)))
#'
#' compile_expr("a = b + c")
#'
#' run_program(compile_expr(quote(sqrt(2)^2 > 2)))
compile_expr <- function(x) {
  if (is.character(x) && !anyNA(x)) {
    unwrap(.Call(C_check_infix, x))
    return(compile_infix_text(gsub("\r\n?", "\n", sub("^\ufeff", "", paste(x, collapse = "\n")))))
  }
  if (is.expression(x) && length(x) == 1L) x <- x[[1L]]
  if (!typeof(x) %in% c("language", "symbol", "logical", "integer", "double")) {
    abort("type", "`x` must be a string or a quoted call")
  }
  unwrap(.Call(C_compile_expr, x, NULL))
}

compile_infix_text <- function(text) {
  parsed <- tryCatch(parse(text = text, keep.source = FALSE), error = identity)
  if (inherits(parsed, "error")) abort_parse(conditionMessage(parsed), text)
  if (length(parsed) != 1L) abort("syntax", "`x` must hold one expression, not ", length(parsed))
  unwrap(.Call(C_compile_expr, parsed[[1L]], text))
}

abort_parse <- function(message, text) {
  if (grepl("contextstack overflow|out of memory while parsing", message)) {
    abort("limit", "the expression nests too deeply for R's parser")
  }
  parts <- regmatches(message, regexec("^<text>:([0-9]+):([0-9]+): ([^\n]*)", message))[[1L]]
  if (length(parts) == 0L) abort("syntax", message)
  unwrap(.Call(C_refuse_infix, text, parts[[4L]], as.integer(parts[[2L]]), as.integer(parts[[3L]])))
}

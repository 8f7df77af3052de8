#' R's bytecode instructions
#'
#' A list that describes each of R's 129 instructions, named by mnemonic and in the order of their
#' codes. `as.data.frame(ops)` gives it as a table, as does `vignette("r-instructions")`.
#'
#' @format Each element is a list of:
#'
#' * `name`, and `fullname`, which has the `.OP` that R's compiler adds.
#' * `code`, the opcode, and `idx`, the element's position in `ops`.
#' * `argc`, how many operands follow the opcode, and `args`, their kinds: `"expridx"` (the stored
#'   expression), `"name"`, `"const"`, `"asis"` (unevaluated code), `"label"`, `"value"` (a count or
#'   a flag), `"math1name"`, `"promise"`, `"closure"`, `"char_vec"` or `"labels"`.
#' * `has_expridx`, whether it has a stored expression.
#' * `syntax`, how it is written in assembly.
#' * `pop` and `push`, how many things it takes from the stack and leaves there (`NA` if an operand
#'   decides), and `effect`, which names them.
#' * `description`.
#' @export
#' @examples
#' ops$ADD$code
#' ops$STARTFOR$effect
#' head(as.data.frame(ops))
ops <- list()

#' @export
as.data.frame.rbc_ops <- function(x, ...) {
  column <- function(name, type) unname(vapply(x, `[[`, type, name))
  data.frame(
    name = column("name", ""),
    code = column("code", 0L),
    argc = column("argc", 0L),
    args = unname(vapply(x, function(op) paste(op$args, collapse = " "), "")),
    syntax = column("syntax", ""),
    effect = column("effect", ""),
    description = column("description", "")
  )
}

#' @export
print.rbc_ops <- function(x, ...) {
  table <- as.data.frame(x)
  lines <- paste(format(table$code), format(table$name), table$effect)
  writeLines(cut_lines(lines))
  invisible(x)
}

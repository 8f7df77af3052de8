#' Show a program
#'
#' `print()` lists a program's instructions by number, then its constants by index. A compiled
#' script's listing also has its source lines and the optimiser's notes. `as.character()` gives
#' assembly that [assemble()] turns into the same program, and `as.data.frame()` a row for each
#' instruction.
#'
#' `plot()` draws the basic blocks: forward jumps in blue, backward jumps in orange, and calls by
#' dashed lines. A large program takes several columns, and an arrow to another column ends in the
#' number of its block. If that is not enough, the middles of long blocks are left out.
#'
#' @param x An `rbc_program`.
#' @param max The most instructions to list; `Inf` for all.
#' @param width The most characters in a line.
#' @param main A title.
#' @param ... Not used.
#' @return `format()` and `as.character()` give a character vector of lines. `print()` and `plot()`
#'   give `x`, invisibly. `as.data.frame()` gives the columns `ip`, `line`, `label`, `op`,
#'   `operands` and, for a typed program, `frame`, which names the function.
#' @export
#' @examples
#' prog <- assemble("
#'   push 3
#'   again: print; push 1; sub
#'   dup; jump_if_true again
#' ")
#' prog
#' as.character(prog)
#' as.data.frame(prog)
#' plot(prog)
print.rbc_program <- function(x, max = 500, width = getOption("width"), ...) {
  writeLines(format(x, max = max, width = width))
  invisible(x)
}

#' @rdname print.rbc_program
#' @export
format.rbc_program <- function(x, max = 500, width = getOption("width"), ...) {
  check_count(max)
  check_count(width)
  size <- unwrap(.Call(C_program_size, x))
  heading <- sprintf(
    "<rbc_program: %s, %s>",
    counted(size, "instruction"), counted(length(x$bytecode), "byte")
  )
  hint <- if (isTRUE(size > max)) "Use print(max = Inf) to see it all."
  cut_lines(c(heading, unwrap(.Call(C_program_listing, x, max)), hint), width)
}

#' @rdname print.rbc_program
#' @export
as.character.rbc_program <- function(x, ...) {
  unwrap(.Call(C_program_assembly, x))
}

#' @rdname print.rbc_program
#' @export
as.data.frame.rbc_program <- function(x, ...) {
  ip <- seq_len(unwrap(.Call(C_program_size, x)))
  code <- instruction_columns(x, ip, c("text", "op", "line", "label", "frame"))
  operands <- substring(code$text, nchar(code$op) + 2L, nchar(code$text))
  rows <- data.frame(ip, line = code$line, label = code$label, op = code$op, operands)
  if (unwrap(.Call(C_program_is_typed, x))) rows$frame <- code$frame
  rows
}

#' @rdname print.rbc_program
#' @export
plot.rbc_program <- function(x, main = NULL, ...) {
  ip <- seq_len(unwrap(.Call(C_program_size, x)))
  wanted <- c("text", "targets", "falls_through", "calls", "label", "frame")
  code <- instruction_columns(x, ip, wanted)
  # R can call any function of a script.
  is_entry <- !duplicated(code$frame)
  plot_flow(code$text, code$targets, code$falls_through, code$calls, code$label, main, is_entry)
  invisible(x)
}

instruction_columns <- function(prog, numbers, columns) {
  unwrap(.Call(C_program_instructions, prog, numbers, columns))
}

#' @importFrom utils .DollarNames
#' @export
.DollarNames.rbc_program <- function(x, pattern = "") { # nolint: object_name_linter.
  grep(pattern, setdiff(names(x), c("details", "cache")), value = TRUE)
}

#' Bytecode as a data frame
#'
#' [dis()] and [parse_code()] give a `bcdf`: a data frame with a row for each instruction, label and
#' end of nested code. [compile_bcdf()] reads `op`, `args`, `expr` and `line`, so you can change,
#' add and drop rows without mending the other columns.
#'
#' | Column | Holds |
#' |---|---|
#' | `line` | The line of the text; only from `parse_code()`. |
#' | `depth` | How many promises and closures enclose the row. |
#' | `pc`, `opcode` | The instruction's position in its own code, and its number. |
#' | `op` | A mnemonic, `@label`, `ENDMAKEPROM` or `ENDMAKECLOSURE`. |
#' | `args` | A list of the operands, or `NULL`. |
#' | `expr` | The stored expression, or `NULL`. For nested code, the expression it stands for. |
#'
#' In `args`, names and labels are strings. A constant is its value; R code in its place is
#' evaluated, so a constant that is itself code is inside `quote()`. `MAKECLOSURE` has a string such
#' as `"x; y = 1"`, or a pairlist. `SWITCH` has the names, their labels, and the labels for numbers;
#' the last of each is the default.
#'
#' `as.character()` gives text that assembles again, with doubles exact to the bit. A value inside
#' R code that is not a literal is written `` `<value>`(c(1, 2)) ``. A constant that has no text
#' form, such as an environment, stays in the `bcdf`, and [asm()] refuses its text. `plot()` draws
#' the basic blocks: forward jumps in blue, backward jumps in orange, nested code by dashed lines,
#' and unreachable code in grey.
#'
#' `rbind()` joins rows from either source, and a later part may be any data frame with `op` and
#' `args`. It fills in the columns that a part lacks, and renames a label that an earlier part has
#' already defined.
#'
#' @param x A `bcdf`.
#' @param incl_expr Whether to write the stored expressions.
#' @param n The most rows to print.
#' @param main The plot's title.
#' @param ... For `rbind()`, the parts. Otherwise not used.
#' @return `as.character()` returns one string, which prints as lines, and `rbind()` a `bcdf`. The
#'   others return `x`, invisibly.
#' @name bcdf
#' @examples
#' rows <- disq(for (i in 1:3) if (i > 1) print(i))
#' rows
#' as.character(rows)
#' plot(rows)
#'
#' negated <- rbind(head(disq(pi + 1), -1), parse_code(c("UMINUS", "RETURN")))
#' eval(compile_bcdf(negated))
NULL

#' @rdname bcdf
#' @export
as.character.bcdf <- function(x, incl_expr = FALSE, ...) {
  lines <- unwrap(.Call(C_bcdf_lines, x, incl_expr, parent.frame()))
  structure(paste(lines, collapse = "\n"), class = "bcdftxt")
}

#' @export
print.bcdftxt <- function(x, ...) {
  writeLines(x)
  invisible(x)
}

#' @rdname bcdf
#' @export
print.bcdf <- function(x, n = 100L, ...) {
  check_count(n)
  shown <- utils::head(x, n)
  envir <- parent.frame()
  lines <- tryCatch(
    unwrap(.Call(C_bcdf_lines, shown, TRUE, envir)),
    rbc_error = function(failure) NULL
  )
  # A selection of columns, or rows that are being edited, may be no listing.
  if (length(lines) == 0L) {
    return(NextMethod())
  }
  numbers <- c(list(row = rownames(shown)), .subset(shown, intersect(c("line", "pc"), names(x))))
  margins <- Map(
    function(name, values) format(c(name, ifelse(is.na(values), "", values)), justify = "right"),
    names(numbers), numbers
  )
  indent <- ifelse(startsWith(shown$op, "@"), "", "  ")
  writeLines(cut_lines(do.call(paste, c(margins, list(c("", paste0(indent, lines)))))))
  if (nrow(x) > nrow(shown)) {
    writeLines(sprintf("... %d more rows; print(x, n = Inf) shows all", nrow(x) - nrow(shown)))
  }
  invisible(x)
}

#' @rdname bcdf
#' @export
plot.bcdf <- function(x, main = NULL, ...) {
  flow <- unwrap(.Call(C_bcdf_flow, x, parent.frame()))
  text <- unwrap(.Call(C_bcdf_lines, x, FALSE, parent.frame()))
  do.call(plot_flow, c(bcdf_instructions(x$op, text, flow), list(main = main)))
  invisible(x)
}

# The arguments for plot_flow(). Nested code that has no labels is shown where it stands; the rest
# is drawn after the code that encloses it.
bcdf_instructions <- function(op, text, flow) {
  is_label <- startsWith(op, "@")
  opener <- enclosing_rows(flow$depth)
  apart <- c(0L, opener[is_label])
  while (!all(opener[apart] %in% apart)) apart <- union(apart, opener[apart])
  # The opener of the nearest code that is drawn apart; 0 for the top level.
  unit <- opener
  while (any(inline <- !unit %in% apart)) unit[inline] <- opener[unit[inline]]

  rows <- which(!is_label & !startsWith(op, "ENDMAKE"))
  rows <- rows[order(unit[rows])]
  # A label marks the next instruction, and a unit's rows stay in order.
  ordered <- order(unit)
  marked <- cumsum(ordered %in% rows)[order(ordered)][is_label] + 1L
  from <- rep(seq_along(rows), lengths(flow$labels[rows]))
  wanted <- paste(unit[rows][from], unlist(flow$labels[rows]))
  to <- marked[match(wanted, paste(unit[is_label], op[is_label]))]
  unit_depth <- c(-1L, flow$depth)[unit + 1L] + 1L
  list(
    text = substring(text, 2L * unit_depth + 1L)[rows],
    targets = grouped(from, to, length(rows)),
    falls_through = (flow$falls_through | unit != opener)[rows],
    calls = grouped(seq_along(rows), match(rows, unit[rows]), length(rows)),
    label = op[is_label][match(seq_along(rows), marked)]
  )
}

# For each row, the row that opens the nested code that it is in, or 0. That is the row before the
# latest step down to its depth.
enclosing_rows <- function(depth) {
  opener <- integer(length(depth))
  steps_down <- c(FALSE, diff(depth) > 0L)
  for (rows in split(which(depth > 0L), depth[depth > 0L])) {
    opener[rows] <- cummax(rows * steps_down[rows]) - 1L
  }
  opener
}

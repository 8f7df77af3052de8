# Running a few rows of R's bytecode by themselves, for a machine that steps it.

# Runs `code`. Gives what it left on top, if it left a value, and in `to` the label that it jumped
# to, "next", "break" or "return". `has_value` is for when it does none of those.
run_snippet <- function(vm, code, has_value) {
  state <- new.env(parent = emptyenv())
  note <- function(name, value) {
    list(
      operand_rows(state), operand_rows(value),
      one_row("DOLLARGETS", name, expr = quote(`$<-`(state, name, value))), one_row("POP")
    )
  }
  ending <- function(to, has_value) {
    value <- if (!has_value) list(one_row("LDNULL"))
    join_rows(c(value, note("to", to), list(one_row("RETURNJMP"))))
  }
  jumps <- outermost_jumps(code)
  landings <- Map(function(to, has) list(one_row(to), ending(to, has)), names(jumps), jumps)
  parts <- c(list(code, ending("on", has_value)), unlist(landings, recursive = FALSE))
  if (any(vapply(vm$stack, is_context, NA))) {
    # `next` lands where the snippet starts, so `is_new` tells the two apart.
    state$is_new <- TRUE
    parts <- c(
      list(
        one_row("STARTLOOPCNTXT", 0L, "@break"), operand_rows(state),
        one_row("DOLLAR", "is_new", expr = quote(state$is_new)),
        one_row("BRIFNOT", "@next", expr = quote(is_new))
      ),
      note("is_new", FALSE), parts,
      list(one_row("@next"), ending("next", FALSE), one_row("@break"), ending("break", FALSE))
    )
  }
  bytecode <- unwrap(.Call(C_compile_bcdf, join_rows(parts), NULL, NULL, baseenv()))
  left <- list(eval(bytecode, vm$envir))
  to <- if (is.null(state$to)) "return" else state$to
  has_value <- c(jumps, on = has_value, return = TRUE, "next" = FALSE, "break" = FALSE)[[to]]
  list(left = if (has_value) left, to = if (to != "on") to)
}

# For each label that `code` jumps to outside nested code, whether a value is then on top.
outermost_jumps <- function(code) {
  flow <- unwrap(.Call(C_bcdf_flow, code, baseenv()))
  labels <- flow$labels[flow$depth == 0L]
  has_value <- !code$op[flow$depth == 0L] %in% c("BRIFNOT", "SWITCH", "STARTFOR")
  jumps <- stats::setNames(rep(has_value, lengths(labels)), unlist(labels))
  jumps[!duplicated(names(jumps))]
}

operand_rows <- function(operand) {
  if (is_slot(operand, "call")) operand$rows else one_row("LDCONST", call("quote", operand))
}

one_row <- function(op, ..., expr = NULL) {
  list(op = op, args = list(list(...)), expr = list(expr), line = NA_integer_)
}

join_rows <- function(parts) {
  column <- function(name) do.call(c, lapply(unname(parts), `[[`, name), quote = TRUE)
  list(op = column("op"), args = column("args"), expr = column("expr"), line = column("line"))
}

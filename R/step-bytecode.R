# Steps R's own bytecode. R's VM cannot pause, so each instruction becomes a snippet for it to run:
# code that rebuilds the operands, the instruction itself, and code that reports where it went.
#
# A stack slot that is no value is a placeholder. That of an open call holds the rows that rebuild
# it. Those of loops and assignments are plain state, and their instructions are done here.

# What a machine holds of bytecode, as it starts.
bytecode_fields <- function(bytecode) {
  verify_bytecode(bytecode)
  rows <- dis(bytecode, incl_expr = TRUE)
  is_variable <- grepl("^(GETVAR|SETVAR|STARTFOR|STARTASSIGN)", rows$op)
  starts <- c(which(rows$depth == 0L & !is.na(rows$opcode)), nrow(rows) + 1L)
  list(
    .rows = rows, .text = trimws(unwrap(.Call(C_bcdf_lines, rows, FALSE, baseenv()))),
    .names = unique(vapply(rows$args[is_variable], `[[`, "", 1L)),
    # The row that runs next from each row on, which is past any label and any nested code.
    .next = starts[findInterval(0:nrow(rows), starts) + 1L],
    .is_typed = FALSE, ip = starts[[1L]], stack = list()
  )
}

step_bytecode <- function(vm, n) {
  on.exit(refresh_variables(vm))
  if (!is.list(vm$stack) || length(vm$ip) != 1L || !vm$ip %in% vm$.next) {
    abort("type", "`vm$ip` must be an instruction's row, and `vm$stack` a list")
  }
  while (n > 0 && vm$ip <= nrow(vm$.rows)) {
    step_instruction(vm)
    n <- n - 1
  }
}

step_instruction <- function(vm) {
  own <- seq(vm$ip, vm$.next[[vm$ip + 1L]] - 1L)
  own <- own[!startsWith(vm$.rows$op[own], "@") | vm$.rows$depth[own] > 0L]
  row <- c(lapply(.subset(vm$.rows, c("op", "args", "expr")), `[`, own), list(line = own))
  op <- row$op[[1L]]
  count <- operand_count(op, row$args[[1L]])
  if (length(vm$stack) < count) abort("runtime", "stack underflow at ", op, line = vm$ip)
  operands <- rev(vm$stack[seq_len(count)])
  step <- if (op %in% names(steps_done_here)) steps_done_here[[op]] else step_on_r
  # What is left in place of the operands, bottom first, and where control goes.
  done <- step(vm, row, operands)
  rest <- vm$stack[seq_along(vm$stack) > count]
  if (isTRUE(done$to %in% c("next", "break"))) {
    context <- Position(is_context, rest)
    done <- list(to = rest[[context]][[done$to]])
    rest <- rest[seq_along(rest) >= context]
  }
  vm$stack <- c(rev(done$left), if (!identical(done$to, "return")) rest, list())
  vm$ip <- if (is.null(done$to)) {
    vm$.next[[vm$ip + 1L]]
  } else if (is.numeric(done$to)) {
    done$to
  } else {
    vm$.next[[match(done$to, vm$.rows$op, nrow(vm$.rows) + 1L)]]
  }
}

operand_count <- function(op, args) {
  count <- ops[[op]]$pop
  if (is.na(count)) args[[1L]] + 1L + startsWith(op, "SUBASSIGN") else count
}

# The general case: R's VM runs the instruction, whose result is the top of what it leaves.
step_on_r <- function(vm, row, operands) {
  op <- row$op[[1L]]
  code <- join_rows(c(lapply(operands, operand_rows), list(row)))
  if (grepl("-> (frame|arguments|subset|subassign)(;|$)", ops[[op]]$effect)) {
    return(step_open_call(vm, row, operands, code))
  }
  pushed <- ops[[op]]$push
  done <- run_snippet(vm, code, has_value = pushed > 0L)
  if (is.null(done$to)) done$left <- c(operands[seq_len(max(pushed - 1L, 0L))], done$left)
  done
}

step_open_call <- function(vm, row, operands, code) {
  op <- row$op[[1L]]
  name <- row$args[[1L]][[1L]]
  open <- if (ops[[op]]$pop > 0L && !grepl("^(START|CHECKFUN)", op)) slot_of(operands, "call")
  argument <- NULL
  if (op == "MAKEPROM" && open$is_builtin) {
    # A builtin's argument is worked out at once, and must not be again.
    bracket <- list(one_row("GETBUILTIN", "("), row, one_row("CALLBUILTIN", expr = quote((value))))
    done <- run_snippet(vm, join_rows(bracket), has_value = TRUE)
    code <- join_rows(list(open$rows, operand_rows(done$left[[1L]]), one_row("PUSHARG")))
    argument <- brief(done$left[[1L]])
  } else {
    done <- run_snippet(vm, code, has_value = FALSE)
  }
  if (!is.null(done$to)) {
    return(done)
  }
  if (is.null(open)) open <- new_open_call(op, name, operands, vm$envir)
  # The function is looked up once, whatever the arguments then do to its name.
  if (!is.null(open$found) && ops[[op]]$pop == 0L) {
    code <- join_rows(list(operand_rows(open$found), one_row("CHECKFUN")))
  }
  open$rows <- code
  open$arguments <- with_argument(open$arguments, row, operands, argument)
  open$text <- paste0(open$head, toString(open$arguments), open$close)
  list(left = list(open))
}

new_open_call <- function(op, name, operands, envir) {
  found <- switch(op,
    GETFUN = get(name, envir, mode = "function"),
    GETGLOBFUN = get(name, globalenv(), mode = "function"),
    GETSYMFUN = get(name, baseenv()),
    CHECKFUN = operands[[1L]]
  )
  brackets <- if (grepl("^STARTSUB.*2", op)) c("[[", "]]") else c("[", "]")
  if (!startsWith(op, "STARTSUB")) brackets <- c("(", ")")
  head <- if (length(operands) > 0L) brief(operands[[1L]]) else name
  placeholder(
    "", kind = "call", found = found, head = paste0(head, brackets[[1L]]), close = brackets[[2L]],
    is_builtin = endsWith(op, "BUILTIN") || typeof(found) == "builtin", arguments = character()
  )
}

# An open call's arguments as text, after this row. `known` is the new one, if it has been worked
# out.
with_argument <- function(arguments, row, operands, known) {
  operand <- row$args[[1L]][1L]
  last <- length(arguments)
  switch(row$op[[1L]],
    SETTAG = c(arguments[-last], paste(operand[[1L]], "=", arguments[last])),
    MAKEPROM = c(arguments, c(known, deparse(c(operand, row$expr)[[1L]], nlines = 1L))[[1L]]),
    PUSHARG = c(arguments, brief(operands[[2L]])),
    PUSHCONSTARG = c(arguments, brief(operand[[1L]])),
    PUSHNULLARG = c(arguments, "NULL"),
    PUSHTRUEARG = c(arguments, "TRUE"),
    PUSHFALSEARG = c(arguments, "FALSE"),
    DOMISSING = c(arguments, ""),
    DODOTS = c(arguments, "..."),
    arguments
  )
}

steps_done_here <- local({
  leave <- function(which) function(vm, row, operands) list(left = operands[which])
  finish <- function(vm, row, operands) list(left = operands, to = "return")
  start_assignment <- function(vm, row, operands) {
    code <- join_rows(list(operand_rows(operands[[1L]]), row, one_row("POP")))
    done <- run_snippet(vm, code, has_value = TRUE)
    name <- row$args[[1L]][[1L]]
    open <- placeholder(paste("assigning to", name), kind = "assignment", value = operands)
    if (is.null(done$to)) done$left <- c(list(open), done$left, operands)
    done
  }
  end_assignment <- function(vm, row, operands) {
    row$op <- sub("ENDASSIGN", "SETVAR", row$op, fixed = TRUE)
    open <- slot_of(operands, "assignment")
    run_snippet(vm, join_rows(list(operand_rows(operands[[2L]]), row)), TRUE)
    list(left = open$value)
  }
  list(
    RETURN = finish, RETURNJMP = finish,
    GOTO = function(vm, row, operands) list(to = row$args[[1L]][[1L]]),
    SWAP = leave(2:1), DECLNKSTK = leave(2L), ENDLOOPCNTXT = leave(0L),
    # These keep R from changing a value in place, which it never does to a snippet's constants.
    INCLNK = leave(TRUE), DECLNK = leave(TRUE), DECLNK_N = leave(TRUE),
    INCLNKSTK = function(vm, row, operands) list(left = list(placeholder("mark"))),
    STARTASSIGN = start_assignment, STARTASSIGN2 = start_assignment,
    ENDASSIGN = end_assignment, ENDASSIGN2 = end_assignment,
    STARTLOOPCNTXT = function(vm, row, operands) {
      context <- placeholder("loop context", kind = "context")
      context[c("next", "break")] <- list(vm$.next[[vm$ip + 1L]], row$args[[1L]][[2L]])
      list(left = list(context))
    },
    STARTFOR = function(vm, row, operands) start_for(vm, row, operands),
    STEPFOR = function(vm, row, operands) step_for(vm, row, operands),
    ENDFOR = function(vm, row, operands) list(left = list(NULL))
  )
})

start_for <- function(vm, row, operands) {
  done <- run_snippet(vm, join_rows(list(operand_rows(operands[[1L]]), row)), FALSE)
  elements <- operands[[1L]]
  elements <- if (is.factor(elements)) as.character.factor(elements) else unclass(elements)
  list(left = list(for_state(row$args[[1L]][[1L]], elements, 0)), to = done$to)
}

for_state <- function(name, elements, done) {
  text <- sprintf("for %s: %s of %s", name, format(done), format(length(elements)))
  placeholder(text, kind = "for", name = name, elements = elements, done = done)
}

# A loop's state is on top, or else under the context that wraps it.
step_for <- function(vm, row, operands) {
  at <- Position(Negate(is_context), vm$stack, nomatch = 1L)
  state <- slot_of(vm$stack[at], "for")
  if (state$done == length(state$elements)) {
    return(list(left = operands))
  }
  assign(state$name, state$elements[[state$done + 1]], vm$envir)
  vm$stack[[at]] <- for_state(state$name, state$elements, state$done + 1)
  list(left = vm$stack[1L], to = row$args[[1L]][[1L]])
}

is_slot <- function(x, kind) inherits(x, "rbc_placeholder") && identical(x$kind, kind)

is_context <- function(x) is_slot(x, "context")

# The first of these slots. Only a stack that was changed by hand can have another kind there.
slot_of <- function(slots, kind) {
  if (!is_slot(slots[[1L]], kind)) abort("runtime", "the stack lacks the open ", kind, " it needs")
  slots[[1L]]
}

# As C_trace_vm does for a program.
trace_bytecode <- function(vm, max_steps, sink) {
  seen <- list()
  on.exit({
    column <- function(name, type) vapply(seen, `[[`, type, name)
    each <- function(value) rep(list(value), length(seen))
    sink$steps <- list(
      ip = column("ip", 0L), depth = column("depth", 0L), calls = integer(length(seen)),
      stack = lapply(seen, `[[`, "stack"), variables = lapply(seen, `[[`, "variables"),
      locals = each(list())
    )
  })
  while (length(seen) < max_steps && !is_finished(vm)) {
    ip <- as.integer(vm$ip)
    step_bytecode(vm, 1)
    seen[[length(seen) + 1L]] <- list(
      ip = ip, depth = length(vm$stack), stack = utils::head(vm$stack, 16L),
      variables = vm$variables
    )
  }
}

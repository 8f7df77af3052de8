#' Trace a program
#'
#' `trace_program()` interprets a program, or steps R's own bytecode, and records each instruction
#' that runs. `print()` and `plot()` show the stack after each, and the variables that it changed. A
#' trace that is too long to draw so is plotted as the depth of its stack.
#'
#' If the program fails, the trace holds the steps before that, with a warning.
#'
#' @param prog What [init_vm()] takes, or a machine.
#' @param max_steps The trace stops after this many instructions.
#' @param envir Where variables are read and written. A machine uses its own.
#' @param x A trace.
#' @param main A title.
#' @param ... Not used.
#' @return A data frame of class `rbc_trace`. From `depth` on, a row is as its step left things:
#' * `step`: counts from 1.
#' * `ip`, `line` and `instruction`: the instruction's number, source line and text.
#' * `depth` and `calls`: the number of values on the stack, and of active calls.
#' * `frame`: the name of the innermost call's function or subroutine, or `NA`.
#' * `stack`: a list of the top 16 values, top first.
#' * `types`: only for a typed program, the types of those values.
#' * `variables` and `locals`: named lists, as in [init_vm()].
#'
#' Its attribute `finished` says whether the program reached its end, and `error` holds the
#' condition that stopped it, if one did.
#' @export
#' @examples
#' steps <- trace_program(assemble("push 1; push 2; push 3; mul; add; store x"))
#' steps
#' plot(steps)
#'
#' trace_program(disq(for (i in 1:2) total <- i * 10))
trace_program <- function(prog, max_steps = 10000, envir = new.env(parent = parent.frame())) {
  vm <- if (inherits(prog, "rbc_vm")) check_vm(prog) else init_vm(prog, envir)
  check_count(max_steps)
  sink <- new.env()
  # A script's globals exist once it has started.
  before <- step_vm(vm, 0)$variables
  failure <- tryCatch(
    if (is_bytecode_machine(vm)) {
      trace_bytecode(vm, max_steps, sink)
    } else {
      unwrap(.Call(C_trace_vm, vm, max_steps, !identical(vm, prog), sink))
    },
    error = identity
  )
  if (inherits(failure, "rbc_error")) failure$call <- sys.call()
  # Without steps, it is the trace that failed and not the program.
  if (is.null(sink$steps)) stop(failure)
  steps <- new_trace(vm, sink$steps, failure)
  attr(steps, "before") <- before
  if (!is.null(failure)) {
    text <- paste("the trace stopped at an error:", conditionMessage(failure))
    signal_warning(list(message = text, line = failure$line, column = failure$column))
  }
  steps
}

new_trace <- function(vm, steps, failure) {
  # A number of 0 gives NA.
  describe <- function(numbers, columns) {
    is_seen <- tabulate(numbers) > 0L
    rows <- c(NA, cumsum(is_seen))[numbers + 1L]
    lapply(describe_code(vm, which(is_seen), columns), `[`, rows)
  }
  count <- length(steps$ip)
  is_typed <- vm$.is_typed
  code <- describe(steps$ip, c("line", "text"))
  frame <- if (is_typed) steps$next_ip * (steps$calls > 0L) else steps$call
  frame <- if (any(frame > 0L)) describe(frame, "frame")$frame else rep(NA_character_, count)
  trace <- list(
    step = seq_len(count), ip = steps$ip, line = code$line, instruction = code$text,
    depth = steps$depth, calls = steps$calls, frame = frame, stack = steps$stack,
    types = steps$types, variables = steps$variables, locals = steps$locals
  )
  if (!is_typed) trace$types <- NULL
  attributes(trace) <- list(
    names = names(trace), row.names = .set_row_names(count), class = c("rbc_trace", "data.frame"),
    finished = is.null(failure) && is_finished(vm), error = failure
  )
  trace
}

#' @rdname trace_program
#' @param max The most rows to show.
#' @export
print.rbc_trace <- function(x, max = 100, ...) {
  check_count(max)
  rows <- utils::head(x, max)
  shown <- .subset(rows, setdiff(names(x), c("stack", "types", "variables", "locals")))
  # Columns that say nothing would take the room of those that do.
  if (all(is.na(shown[["frame"]]))) shown$frame <- NULL
  if (all(shown[["calls"]] == 0L) && is.list(x[["stack"]])) shown$calls <- NULL
  if (identical(shown[["line"]], shown[["ip"]])) shown$line <- NULL
  if (!is.null(shown[["frame"]])) shown$frame[is.na(shown$frame)] <- ""
  if (is.list(x[["stack"]])) shown$`stack, top first` <- vapply(stack_briefs(rows), toString, "")
  changes <- variable_changes(rows, attr(x, "before"))
  if (any(nzchar(changes))) shown$changed <- changes
  columns <- Map(function(name, column) {
    # format() would copy a long string to the C stack.
    text <- if (is.character(column)) paste(column) else format(column, trim = TRUE)
    cells <- c(name, cut_lines(text, 40L))
    format(cells, justify = if (is.numeric(column)) "right" else "left")
  }, names(shown), shown)
  writeLines(cut_lines(trimws(do.call(paste, unname(columns)), "right")))
  if (nrow(x) > max) writeLines(paste("... and", counted(nrow(x) - max, "more step")))
  if (!is.null(attr(x, "error"))) {
    writeLines(paste("The trace stopped at an error:", conditionMessage(attr(x, "error"))))
  } else if (isFALSE(attr(x, "finished"))) {
    writeLines("The trace stopped at `max_steps`.")
  }
  invisible(x)
}

stack_briefs <- function(steps) {
  steps <- unclass(steps)
  lapply(seq_along(steps$stack), function(i) briefs(steps$stack[[i]], steps$types[[i]]))
}

# For each row, the variables that differ from the row before. `before` has those at the start.
variable_changes <- function(steps, before) {
  count <- nrow(steps)
  steps <- unclass(steps)
  if (!isTRUE(steps[["step"]][1L] == 1L)) before <- steps[["variables"]][1L][[1L]]
  changed <- function(new, old) {
    if (identical(new, old)) {
      return(NULL)
    }
    if (!identical(names(new), names(old))) old <- old[match(names(new), names(old))]
    differs <- vapply(seq_along(new), function(i) !identical(new[[i]], old[i][[1L]]), NA)
    briefs(new[differs], attr(new, "types")[differs])
  }
  vapply(seq_len(count), function(i) {
    earlier <- max(i - 1L, 1L)
    globals <- steps[["variables"]]
    locals <- steps[["locals"]]
    # A new frame shows what it was given, and one that is returned to has not changed.
    deeper <- c(steps[["calls"]][i] - steps[["calls"]][earlier], 0L)[[1L]]
    toString(c(
      changed(globals[[i]], if (i == 1L) before else globals[[earlier]]),
      if (deeper >= 0L) changed(locals[[i]], if (deeper == 0L) locals[[earlier]])
    ))
  }, "")
}

#' Trace a program
#'
#' `trace_program()` interprets a program and records each instruction that runs. `plot()` draws the
#' stack over time: every value for a short trace, and the depth for a long one.
#'
#' @param prog A program, bytecode from [asm()] that carries one, or a machine from [init_vm()].
#' @param max_steps The trace stops after this many instructions.
#' @param envir Where variables are read and written. A machine uses its own.
#' @param x A trace.
#' @param main A title.
#' @param ... Passed on by `print()`; not used by `plot()`.
#' @return A data frame of class `rbc_trace`, with these columns:
#' * `step`: counts from 1.
#' * `ip`, `line` and `instruction`: the instruction's number, source line and text.
#' * `depth` and `calls`: the number of values on the stack, and of active calls, afterwards.
#' * `stack`: for each step, a list of the top 16 values afterwards, top first.
#'
#' Its attribute `finished` says whether the program reached its end.
#' @export
#' @examples
#' steps <- trace_program(assemble("push 1; push 2; push 3; mul; add"))
#' steps
#' plot(steps)
trace_program <- function(prog, max_steps = 10000, envir = new.env(parent = parent.frame())) {
  vm <- if (inherits(prog, "rbc_vm")) check_vm(prog) else init_vm(prog, envir)
  steps <- .Call(C_trace_vm, vm, max_steps, !identical(vm, prog))
  seen <- unique(steps$ip)
  code <- .Call(C_program_instructions, vm$program, seen)
  rows <- match(steps$ip, seen)
  structure(
    list(
      step = seq_along(rows), ip = steps$ip, line = code$line[rows], instruction = code$text[rows],
      depth = steps$depth, calls = steps$calls, stack = steps$stack
    ),
    row.names = .set_row_names(length(rows)),
    class = c("rbc_trace", "data.frame"),
    finished = vm$ip > .Call(C_program_size, vm$program)
  )
}

#' @rdname trace_program
#' @param max The most rows to show.
#' @export
print.rbc_trace <- function(x, max = 100, ...) {
  check_count(max)
  shown <- as.data.frame(utils::head(x, max))
  if (is.list(shown[["stack"]])) {
    shown$stack <- vapply(shown$stack, function(values) toString(vapply(values, brief, "")), "")
    names(shown)[names(shown) == "stack"] <- "stack, top first"
  }
  columns <- Map(function(name, column) {
    # format() would copy a long string to the C stack.
    text <- if (is.character(column)) paste(column) else format(column, trim = TRUE)
    cells <- c(name, cut_lines(text, 40L))
    format(cells, justify = if (is.numeric(column)) "right" else "left")
  }, names(shown), shown)
  writeLines(cut_lines(trimws(do.call(paste, unname(columns)), "right")))
  if (nrow(x) > max) writeLines(paste("... and", counted(nrow(x) - max, "more step")))
  if (isFALSE(attr(x, "finished"))) writeLines("The trace stopped at `max_steps`.")
  invisible(x)
}

#' @rdname trace_program
#' @export
plot.rbc_trace <- function(x, main = NULL, ...) {
  if (!all(c("step", "instruction", "depth", "calls", "stack") %in% names(x)) || nrow(x) == 0L) {
    abort("type", "`x` must be a trace with all its columns and at least one step")
  }
  fits <- nrow(x) <= 40L && all(x$depth == lengths(x$stack))
  if (fits) plot_stack_values(x, main) else plot_stack_depth(x, main)
  invisible(x)
}

trace_colours <- c(value = "#DCE9F5", top = "#9CC3E6", depth = "#0072B2", calls = "#D55E00")

# A column of boxes for each step, above its instruction.
plot_stack_values <- function(steps, main) {
  labels <- cut_lines(steps$instruction, 24L)
  label_lines <- max(graphics::strwidth(labels, "inches", cex = 0.8)) / graphics::par("csi")
  old <- graphics::par(mar = c(label_lines + 1.5, 4, if (is.null(main)) 1 else 3, 1))
  on.exit(graphics::par(old))
  height <- max(steps$depth, 3L)
  graphics::plot.new()
  graphics::plot.window(c(0.5, nrow(steps) + 0.5), c(0.5, height + 0.5), xaxs = "i")
  graphics::title(main, ylab = "Stack after each instruction")
  graphics::axis(2L, seq_len(height), las = 1L, lwd = 0)
  size <- 0.8 * graphics::par("cex")
  graphics::mtext(labels, 1L, 0.3, at = seq_along(labels), las = 2L, cex = size)

  column <- rep(seq_along(labels), steps$depth)
  if (length(column) == 0L) {
    return()
  }
  level <- steps$depth[column] + 1L - sequence(steps$depth)
  fill <- trace_colours[ifelse(level == steps$depth[column], "top", "value")]
  graphics::rect(column - 0.46, level - 0.46, column + 0.46, level + 0.46, col = fill, border = NA)
  values <- cut_lines(vapply(unlist(steps$stack, recursive = FALSE), brief, ""), 12L)
  graphics::text(column, level, values, cex = pmin(1, 0.85 / graphics::strwidth(values)))
}

plot_stack_depth <- function(steps, main) {
  has_calls <- any(steps$calls > 0L)
  height <- max(steps$depth, steps$calls, 1L)
  graphics::plot(
    steps$step, steps$depth,
    type = "s", col = trace_colours[["depth"]], ylim = c(0, height * if (has_calls) 1.15 else 1),
    xlab = "Step", ylab = "Stack depth", main = main, bty = "n", yaxt = "n"
  )
  graphics::axis(2L, unique(round(pretty(c(0, height)))), las = 1L)
  if (has_calls) {
    graphics::lines(steps$step, steps$calls, type = "s", col = trace_colours[["calls"]], lwd = 2)
    graphics::legend(
      "top", c("values", "calls"),
      col = trace_colours[c("depth", "calls")], lwd = 1:2, bty = "n", horiz = TRUE
    )
  }
}

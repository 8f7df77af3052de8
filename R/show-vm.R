#' @export
print.rbc_vm <- function(x, ...) {
  writeLines(format(x))
  invisible(x)
}

#' @export
format.rbc_vm <- function(x, ...) {
  shown <- machine_parts(x, around = -2:3, most = 10L)
  section <- function(heading, lines) if (length(lines) > 0L) c(heading, paste0("  ", lines))
  cut_lines(c(
    sprintf("<rbc_vm: %s>", shown$state),
    shown$code,
    if (length(shown$stack) == 0L) "Stack: empty" else section("Stack, top first:", shown$stack),
    section(paste0(shown$variables_are, ":"), shown$variables),
    section("Frames, innermost first:", shown$frames)
  ))
}

#' @rdname init_vm
#' @export
plot.rbc_vm <- function(x, main = NULL, ...) {
  shown <- machine_parts(check_vm(x), around = -8:11, most = 12L)
  inches <- start_page(main)
  code <- cut_lines(shown$code, 32L)
  stack <- cut_lines(shown$stack, 24L)
  tables <- Filter(length, stats::setNames(
    list(cut_lines(shown$variables, 30L), cut_lines(shown$frames, 34L)),
    c(shown$variables_are, "Frames")
  ))
  # Sizes are in lines of text until `line`, the height of one in inches, is known.
  columns <- list(c(code, shown$state), c(stack, "Stack "), c(unlist(tables), names(tables)))
  widths <- vapply(columns, text_width, 0) + 1
  height <- 2.5 + max(length(code), 1.5 * length(stack), sum(lengths(tables) + 2))
  line <- min(graphics::par("csi"), inches / c(sum(widths) + 2.5, height))
  left <- (inches[[1L]] - (sum(widths) + 2) * line) / 2 + (cumsum(widths + 1) - widths - 1) * line
  right <- left + widths * line
  y <- function(lines) (inches[[2L]] - height * line) / 2 + lines * line
  write <- function(column, at, text, ...) {
    write_text(left[[column]] + line / 2, y(at), text, line, ...)
  }
  panel <- function(column, top, heading, lines) {
    write(column, top + 0.7, heading, font = 2L)
    draw_box(left[[column]], y(top + 1.5), right[[column]], y(top + 2 + length(lines)), "block")
    current <- top + 1.25 + which(startsWith(lines, "->"))
    draw_box(left[[column]], y(current - 0.5), right[[column]], y(current + 0.5), "top")
    write(column, top + 1.25 + seq_along(lines), lines)
  }
  panel(1L, 0, shown$state, code)

  write(2L, 0.7, "Stack", font = 2L)
  floor <- max(2 + length(code), 1.5 + 1.5 * length(stack))
  tops <- floor - 1.5 * rev(seq_along(stack))
  fill <- ifelse(seq_along(stack) == 1L, "top", "value")
  draw_box(left[[2L]], y(tops), right[[2L]], y(tops + 1.35), fill)
  write_text((left[[2L]] + right[[2L]]) / 2, y(tops + 0.675), stack, line, align = 0.5)
  graphics::segments(left[[2L]], y(floor), right[[2L]], y(floor), lwd = 2)

  tops <- cumsum(lengths(tables) + 2.3) - lengths(tables) - 2.3
  for (i in seq_along(tables)) panel(3L, tops[[i]], names(tables)[[i]], tables[[i]])
  invisible(x)
}

# A machine as lines of text: the instructions `around` the next, and `most` of everything else.
machine_parts <- function(vm, around, most) {
  if (!vm$.is_typed) refresh_variables(vm)
  size <- code_size(vm)
  numbers <- as.integer(vm$ip + around)
  numbers <- numbers[numbers >= 1L & numbers <= size]
  code <- describe_code(vm, numbers, c("text", "label"))
  labels <- ifelse(is.na(code$label), "", paste0(code$label, ": "))
  arrows <- ifelse(numbers == vm$ip, "->", "  ")
  frames <- Filter(function(it) !is.na(it$call) || length(it$locals) > 0L, vm$frames)
  hidden <- max(length(vm$calls), length(frames)) - 4L
  list(
    state = if (vm$ip > size) "finished" else sprintf("at instruction %d of %d", vm$ip, size),
    code = sprintf("%s %s  %s%s", arrows, format(numbers), labels, code$text),
    stack = first_briefs(unname(vm$stack), most, vm$.types),
    variables_are = if (vm$.is_typed) "Globals" else "Variables",
    variables = first_briefs(vm$variables, most),
    frames = c(
      unlist(lapply(utils::head(frames, 4L), format_frame, most %/% 2L)),
      if (hidden > 0L) sprintf("... and %d more", hidden)
    )
  )
}

format_frame <- function(frame, most) {
  called <- if (is.na(frame$call)) "" else sprintf(", called from %d", frame$call)
  c(paste0(frame$name, called), sprintf("  %s", first_briefs(frame$locals, most)))
}

first_briefs <- function(values, most, types = attr(values, "types")) {
  hidden <- length(values) - most
  c(briefs(utils::head(values, most), types), if (hidden > 0L) sprintf("... and %d more", hidden))
}

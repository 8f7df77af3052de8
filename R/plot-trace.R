#' @rdname trace_program
#' @export
plot.rbc_trace <- function(x, main = NULL, ...) {
  if (!all(c("step", "instruction", "depth", "calls", "stack") %in% names(x)) || nrow(x) == 0L) {
    abort("type", "`x` must be a trace with all its columns and at least one step")
  }
  room <- graphics::par("fin") - c(0.15, if (is.null(main)) 0.15 else 0.6)
  table <- if (nrow(x) <= 200L) fit_steps(x, room / graphics::par("csi"))
  if (is.null(table)) plot_stack_depth(x, main) else plot_steps(table, main)
  invisible(x)
}

step_height <- 1.15

# Lays the steps out as rows, in as many panels as gives the largest text. NULL if that is too
# small. `room` and all sizes are in lines of text.
fit_steps <- function(steps, room) {
  stacks <- lapply(stack_briefs(steps), function(text) rev(cut_lines(text, 18L)))
  is_cut <- steps$depth > lengths(stacks)
  stacks[is_cut] <- lapply(stacks[is_cut], function(text) c("...", text))
  indent <- strrep(" ", pmin(steps$calls - min(steps$calls), 8L))
  table <- list(
    labels = paste0(format(steps$step), " ", indent, cut_lines(steps$instruction, 22L)),
    stacks = stacks,
    error = attr(steps, "error")
  )
  table$cells <- lapply(stacks, function(text) nchar(text, "width") * character_width() + 0.7)
  changes <- variable_changes(steps, attr(steps, "before"))
  layouts <- lapply(c(60L, 40L, 24L), function(width) {
    in_panels(c(table, list(changes = cut_lines(changes, width))), room)
  })
  best <- layouts[[which.max(vapply(layouts, `[[`, 0, "size"))]]
  if (best$size >= smallest_text * 0.9) best
}

in_panels <- function(table, room) {
  table$widths <- c(
    text_width(table$labels), max(vapply(table$cells, sum, 0), text_width("stack")),
    if (any(nzchar(table$changes))) text_width(c(table$changes, "changed")) else 0
  ) + 0.8
  panels <- 1:4
  rows <- ceiling(length(table$labels) / panels)
  heights <- (rows + 1.2 + !is.null(table$error)) * step_height
  sizes <- pmin(1, room[[1L]] / (panels * sum(table$widths)), room[[2L]] / heights)
  best <- which.max(sizes)
  extent <- c(best * sum(table$widths), heights[[best]])
  c(table, list(rows = rows[[best]], extent = extent, size = sizes[[best]]))
}

# A row for each step: its instruction, the stack with its top at the right, and what changed.
plot_steps <- function(table, main) {
  inches <- start_page(main)
  line <- min(graphics::par("csi"), inches / table$extent)
  corner <- (inches - table$extent * line) / 2
  index <- seq_along(table$labels) - 1L
  left <- corner[[1L]] + index %/% table$rows * sum(table$widths) * line
  y <- corner[[2L]] + (index %% table$rows + 1.7) * step_height * line
  starts <- (cumsum(table$widths) - table$widths) * line
  headings <- c("step", "stack", if (any(nzchar(table$changes))) "changed" else "")
  for (panel in unique(left)) {
    write_text(panel + starts, corner[[2L]] + 0.6 * line, headings, line, font = 2L)
  }
  write_text(left, y, table$labels, line)
  write_text(left + starts[[3L]], y, table$changes, line, col = "#B24A00")

  row <- rep(seq_along(y), lengths(table$stacks))
  level <- sequence(lengths(table$stacks))
  right <- left[row] + starts[[2L]] + (unlist(lapply(table$cells, cumsum)) - 0.12) * line
  width <- (unlist(table$cells) - 0.12) * line
  fill <- ifelse(level == lengths(table$stacks)[row], "top", "value")
  draw_box(right - width, y[row] - 0.51 * line, right, y[row] + 0.51 * line, fill)
  write_text(right - width / 2, y[row], unlist(table$stacks), line, align = 0.5)
  if (!is.null(table$error)) {
    text <- paste("Error:", sub("\n.*", "", conditionMessage(table$error)))
    text <- cut_lines(text, floor(inches[[1L]] / line / character_width()))
    write_text(inches[[1L]] / 2, max(y) + step_height * line, text, line, 0.5, col = "#B00020")
  }
}

plot_stack_depth <- function(steps, main) {
  colours <- c(depth = "#0072B2", calls = "#D55E00")
  has_calls <- any(steps$calls > 0L)
  height <- max(steps$depth, steps$calls, 1L)
  graphics::plot(
    steps$step, steps$depth,
    type = "s", col = colours[["depth"]], ylim = c(0, height * if (has_calls) 1.15 else 1),
    xlab = "Step", ylab = "Stack depth", main = main, bty = "n", yaxt = "n"
  )
  graphics::axis(2L, unique(round(pretty(c(0, height)))), las = 1L)
  if (has_calls) {
    graphics::lines(steps$step, steps$calls, type = "s", col = colours[["calls"]], lwd = 2)
    graphics::legend("top", c("values", "calls"), col = colours, lwd = 1:2, bty = "n", horiz = TRUE)
  }
}

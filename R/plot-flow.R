# Draws instructions as columns of numbered basic blocks, with forward jumps on the right and
# backward jumps on the left. An arrow to another column ends in the number of its block. Each
# argument has an element for each instruction:
#   text           what to show
#   targets        a list of the instruction numbers that it jumps to; one past the last is the end
#   falls_through  whether control can go on to the next instruction
#   calls          like `targets`, for subroutines and nested code: dashed, and the block goes on
#   label          a heading for the block that starts here, or NA
#   is_entry       whether control can come here from outside, as it does to the first
# Returns the blocks and edges, invisibly.
plot_flow <- function(text, targets, falls_through, calls = list(), label = NA, main = NULL,
                      is_entry = FALSE) {
  label <- rep_len(label, length(text))
  graph <- flow_graph(text, targets, falls_through, calls, label, which(is_entry))
  inches <- start_page(main)
  room <- inches / (smallest_text * graphics::par("csi"))
  draw_flow(fit_flow(graph, room, character_width()), inches)
  invisible(graph)
}

edge_colours <- c(forward = "#0072B2", backward = "#D55E00", call = "#009E73")

draw_flow <- function(layout, inches) {
  line <- min(graphics::par("csi"), inches / layout$extent)
  corner <- (inches - layout$extent * line) / 2
  blocks <- layout$blocks
  blocks[c("left", "right")] <- corner[[1L]] + blocks[c("left", "right")] * line
  blocks[c("top", "bottom")] <- corner[[2L]] + blocks[c("top", "bottom")] * line
  draw_blocks(blocks, line)

  down <- layout$edges[layout$edges$kind == "next", ]
  middle <- (blocks$left + blocks$right)[down$from] / 2
  bottom <- blocks$bottom[down$from]
  draw_arrows(middle, bottom, middle, bottom + block_gap * line, "grey25", line)
  below <- bottom + (block_gap + 0.5) * line
  write_text(middle[down$is_far], below[down$is_far], down$to[down$is_far], line, 0.5, font = 2L)
  draw_jumps(layout$edges[layout$edges$kind != "next", ], blocks, line)
}

draw_jumps <- function(edges, blocks, line) {
  kind <- ifelse(edges$kind == "call", "call", ifelse(edges$to > edges$from, "forward", "backward"))
  colour <- edge_colours[kind]
  wall <- ifelse(edges$side > 0, blocks$right[edges$from], blocks$left[edges$from])
  lane <- wall + edges$side * edges$reach * line
  rows <- edges$row + (!is.na(blocks$label[edges$from]))
  leave <- blocks$top[edges$from] + (rows - 0.5 + block_padding / 2) * line
  arrive <- ifelse(edges$is_far, leave, blocks$top[edges$to] + 0.25 * line)
  graphics::segments(
    c(wall, lane), c(leave, leave), c(lane, lane), c(leave, arrive),
    col = colour, lty = ifelse(kind == "call", "22", "solid"), lwd = 1.3
  )
  near <- !edges$is_far
  draw_arrows(lane[near], arrive[near], wall[near], arrive[near], colour[near], line)
  # A switch may have several targets that are far, of which there is room to name one.
  far <- which(edges$is_far)
  places <- paste(lane, leave)[far]
  numbers <- paste0(edges$to[far], ifelse(duplicated(places, fromLast = TRUE), "+", ""))
  numbers <- numbers[!duplicated(places)]
  far <- far[!duplicated(places)]
  draw_arrows(lane[far] - 0.3 * line, leave[far], lane[far], leave[far], colour[far], line)
  write_text(lane[far] + 0.1 * line, leave[far], numbers, line, col = colour[far], font = 2L)
}

draw_blocks <- function(blocks, line) {
  ink <- ifelse(blocks$reached, "grey10", "grey55")
  fill <- ifelse(blocks$reached, fills[["block"]], NA)
  graphics::rect(
    blocks$left, blocks$bottom, blocks$right, blocks$top,
    col = fill, border = "grey45"
  )
  y <- function(i, rows) blocks$top[i] + (rows - 0.5 + block_padding / 2) * line
  for (i in seq_len(nrow(blocks))) {
    heading <- blocks$label[i][!is.na(blocks$label[[i]])]
    lines <- c(heading, blocks$text[[i]])
    write_text(
      blocks$left[[i]] + 0.3 * line, y(i, seq_along(lines)), lines, line,
      font = 1L + (seq_along(lines) <= length(heading)), col = ink[[i]]
    )
  }
  i <- which(blocks$is_numbered)
  write_text(blocks$right[i] - 0.2 * line, y(i, 1L), i, line, 1, font = 2L, col = "#7B3294")
}

draw_arrows <- function(x0, y0, x1, y1, colour, line) {
  if (length(x0) > 0L) {
    graphics::arrows(x0, y0, x1, y1, length = 0.33 * line, angle = 25, col = colour, lwd = 1.3)
  }
}

# Draws instructions as columns of numbered basic blocks, with forward jumps on the right and
# backward jumps on the left. An arrow to another column ends in the number of its block. Each
# argument has an element for each instruction:
#   text           what to show
#   targets        a list of the instruction numbers that it jumps to; one past the last is the end
#   falls_through  whether control can go on to the next instruction
#   calls          like `targets`, for subroutines and nested code: dashed, and the block goes on
#   label          a heading for the block that starts here, or NA
# Returns the blocks and edges, invisibly.
plot_flow <- function(text, targets, falls_through, calls = list(), label = NA, main = NULL) {
  graph <- flow_graph(text, targets, falls_through, calls, rep_len(label, length(text)))
  inches <- start_page(main)
  room <- inches / (smallest_text * graphics::par("csi"))
  draw_flow(fit_flow(graph, room, character_width()), inches)
  invisible(graph)
}

# The padding inside a block and the gap under it, and the width of a lane, in lines of text.
block_padding <- 0.3
block_gap <- 0.7
lane_width <- 0.45
edge_colours <- c(forward = "#0072B2", backward = "#D55E00", call = "#009E73")

flow_graph <- function(text, targets, falls_through, calls, label) {
  count <- length(text)
  if (count == 0L || falls_through[[count]] || any(unlist(c(targets, calls)) > count)) {
    text <- c(text, "(end)")
    falls_through <- c(falls_through, FALSE)
    count <- count + 1L
  }
  ends_block <- c(which(!falls_through), which(lengths(targets) > 0L))
  is_first <- seq_len(count) %in% c(1L, ends_block + 1L, unlist(targets), unlist(calls))
  block <- cumsum(is_first)
  first <- which(is_first)
  falling <- which(falls_through & c(is_first[-1L], FALSE))
  # An edge leaves its block at the instruction whose place in it is `row`.
  links <- function(kind, from, to) {
    distinct <- !duplicated(from + as.double(count) * to)
    from <- from[distinct]
    list(
      from = block[from], row = from - first[block[from]] + 1L, to = block[to[distinct]],
      kind = rep_len(kind, length(from))
    )
  }
  jumps <- function(kind, to) links(kind, rep(seq_along(to), lengths(to)), as.integer(unlist(to)))
  kinds <- list(links("next", falling, falling + 1L), jumps("jump", targets), jumps("call", calls))
  edges <- list2DF(do.call(Map, c(c, kinds)))
  blocks <- data.frame(first, label = as.character(label[first]))
  blocks$text <- grouped(block, text, length(first))
  blocks$reached <- reached_blocks(length(first), edges)
  list(blocks = blocks, edges = edges)
}

# For each group from 1 to `count`, its values but for NA. factor() would turn every number into
# text.
grouped <- function(group, values, count) {
  known <- !is.na(values)
  unname(split(values[known], structure(group[known], levels = character(count), class = "factor")))
}

reached_blocks <- function(count, edges) {
  successors <- grouped(edges$from, edges$to, count)
  reached <- logical(count)
  reached[[1L]] <- TRUE
  waiting <- rep_len(1L, count)
  top <- 1L
  while (top > 0L) {
    block <- waiting[[top]]
    top <- top - 1L
    for (successor in successors[[block]]) {
      if (reached[[successor]]) next
      reached[[successor]] <- TRUE
      top <- top + 1L
      waiting[[top]] <- successor
    }
  }
  reached
}

block_heights <- function(blocks) {
  lengths(blocks$text) + (!is.na(blocks$label)) + block_padding + block_gap
}

# Lays the graph out within `room`, its width and height in lines of the smallest text. If no number
# of columns will do, it cuts long lines, then the middles of long blocks, and then the last blocks.
fit_flow <- function(graph, room, character) {
  most_blocks <- max(2L, floor(prod(room) / 12))
  graph <- first_blocks(graph, most_blocks)
  longest <- min(max(lengths(graph$blocks$text)), floor(room[[2L]]) - 2L)
  lines <- unique(pmax(3L, c(longest, pmin(longest, c(24L, 16L, 12L, 9L, 7L, 5L, 4L, 3L)))))
  attempts <- data.frame(lines = c(longest, lines), width = c(44L, rep(24L, length(lines))))
  attempts <- rbind(attempts, list(3L, 18L))
  best <- function(graph, lines, width) {
    graph <- cut_blocks(graph, max(lines, 3L), width)
    counts <- seq_len(min(nrow(graph$blocks), max(1L, room[[1L]] %/% 8)))
    layouts <- lapply(counts, function(count) in_columns(graph, count, character))
    sizes <- vapply(layouts, function(layout) min(room / layout$extent), 0)
    # Arrows are easier to follow than numbers, so a further column must be worth its while.
    chosen <- which.max(pmin(sizes, 1 / smallest_text) * 0.87^counts * (1 + (sizes >= 1)))
    c(layouts[[chosen]], fits = sizes[[chosen]] >= 1)
  }
  for (i in seq_len(nrow(attempts))) {
    layout <- best(graph, attempts$lines[[i]], attempts$width[[i]])
    if (layout$fits) break
  }
  kept <- nrow(graph$blocks)
  while (!layout$fits && kept > 2L) {
    kept <- max(2L, floor(kept * 0.85))
    layout <- best(first_blocks(graph, kept), 3L, 18L)
  }
  layout
}

# The graph with `kept` blocks, the last of which stands for all the rest.
first_blocks <- function(graph, kept) {
  if (is.null(graph$count)) graph$count <- nrow(graph$blocks)
  if (kept < nrow(graph$blocks)) {
    graph$blocks <- graph$blocks[seq_len(kept), ]
    graph$blocks$text[[kept]] <- sprintf("+%d more blocks", graph$count - kept + 1L)
    graph$blocks$label[[kept]] <- NA
    graph$edges <- graph$edges[graph$edges$from < kept, ]
    graph$edges$to <- pmin(graph$edges$to, kept)
    graph$edges <- unique(graph$edges)
  }
  graph
}

cut_blocks <- function(graph, most, width) {
  kept <- most %/% 2L
  hidden <- pmax(lengths(graph$blocks$text) - most, 0L)
  graph$blocks$text <- Map(function(lines, hidden) {
    if (hidden > 0L) {
      cut <- kept + seq_len(hidden + 1L)
      lines <- append(lines[-cut], sprintf("... %d more", hidden + 1L), kept)
    }
    cut_lines(lines, width)
  }, graph$blocks$text, hidden)
  named <- !is.na(graph$blocks$label)
  graph$blocks$label[named] <- cut_lines(graph$blocks$label[named], width)
  row <- graph$edges$row
  graph$edges$row <- pmax(pmin(row, kept + 1L), row - hidden[graph$edges$from])
  graph
}

# Gives each block its place in one of `count` columns of about equal height, and each edge its
# lane.
in_columns <- function(graph, count, character) {
  blocks <- graph$blocks
  edges <- graph$edges
  heights <- block_heights(blocks)
  column <- balanced_columns(heights, count)
  blocks$top <- stats::ave(heights, column, FUN = cumsum) - heights + block_gap / 2
  blocks$bottom <- blocks$top + heights - block_gap

  edges$is_far <- column[edges$from] != column[edges$to]
  edges$side <- ifelse(edges$to > edges$from, 1, -1)
  edges$lane <- integer(nrow(edges))
  bent <- edges$kind != "next" & !edges$is_far
  edges$lane[bent] <- edge_lanes(edges[bent, ])
  blocks$is_numbered <- seq_len(nrow(blocks)) %in% edges$to[edges$is_far]
  # An edge to another column goes to the right, past the lanes, and ends in a number.
  edges$side[edges$is_far] <- 1
  lanes <- function(side) {
    own <- edges$side == side
    vapply(grouped(column[edges$from][own], edges$lane[own], max(column)), max, 0, 0) * lane_width
  }
  has_far <- seq_len(max(column)) %in% column[edges$from][edges$is_far & edges$kind != "next"]
  number <- (nchar(nrow(blocks)) + 0.5) * character
  characters <- mapply(function(...) max(nchar(c(...), "width")), blocks$text, blocks$label)
  widths <- vapply(split(characters, column), max, 0) * character + 0.6 + any(edges$is_far) * number
  margins <- list(left = lanes(-1) + 0.6, right = lanes(1) + 0.6 + has_far * (number + 0.3))
  spans <- margins$left + widths + margins$right
  blocks$left <- (cumsum(spans) - spans + margins$left)[column]
  blocks$right <- blocks$left + widths[column]
  edges$reach <- ifelse(edges$is_far, lanes(1)[column[edges$from]], edges$lane * lane_width) + 0.4
  edges$reach <- edges$reach + 0.3 * edges$is_far
  list(blocks = blocks, edges = edges, extent = c(sum(spans), max(blocks$bottom) + 1.5))
}

# The column of each block, for the least height at which `count` columns hold them all.
balanced_columns <- function(heights, count) {
  ends <- cumsum(heights)
  for (height in seq(max(sum(heights) / count, heights), length.out = max(heights) + 2)) {
    starts <- 1L
    while (length(starts) <= count) {
      top <- c(0, ends)[[starts[[length(starts)]]]]
      starts <- c(starts, findInterval(top + height + 1e-6, ends) + 1L)
    }
    if (starts[[count + 1L]] > length(heights)) break
  }
  findInterval(seq_along(heights), starts[seq_len(count)])
}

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

# Gives short edges the inner lanes, so that nested jumps do not cross. Edges with the same target
# may share a lane.
edge_lanes <- function(edges) {
  leave <- edges$from + 0.5
  low <- pmin(leave, edges$to)
  high <- pmax(leave, edges$to)
  lanes <- integer(nrow(edges))
  for (i in order(high - low)) {
    joins <- edges$to == edges$to[[i]] & edges$kind == edges$kind[[i]]
    crossed <- edges$side == edges$side[[i]] & low <= high[[i]] & high >= low[[i]] & !joins
    lanes[[i]] <- max(0L, lanes[crossed]) + 1L
  }
  lanes
}

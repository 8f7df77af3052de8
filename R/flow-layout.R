# Where each block and edge of a flow graph goes on the page.

# The padding inside a block and the gap under it, and the width of a lane, in lines of text.
block_padding <- 0.3
block_gap <- 0.7
lane_width <- 0.45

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

# Draws instructions as a column of basic blocks, with forward jumps on the right and backward jumps
# on the left. Each argument has an element for each instruction:
#   text           what to show
#   targets        a list of the instruction numbers that it jumps to; one past the last is the end
#   falls_through  whether control can go on to the next instruction
#   calls          like `targets`, for subroutines and nested code: dashed, and the block goes on
#   label          a heading for the block that starts here, or NA
# Returns the blocks and edges, invisibly.
plot_flow <- function(text, targets, falls_through, calls = list(), label = NA, main = NULL) {
  graph <- flow_graph(text, targets, falls_through, calls, rep_len(label, length(text)))
  old <- graphics::par(mar = c(0.5, 0.5, if (is.null(main)) 0.5 else 2.5, 0.5))
  on.exit(graphics::par(old))
  graphics::plot.new()
  inches <- graphics::par("pin")
  graphics::plot.window(c(0, inches[[1L]]), c(inches[[2L]], 0), xaxs = "i", yaxs = "i")
  graphics::title(main)
  draw_flow(fit_flow(graph, inches[[2L]] / (smallest_text * graphics::par("csi"))), inches)
  invisible(graph)
}

smallest_text <- 0.55
widest_line <- 44L
# The padding inside a block and the gap under it, in lines of text.
block_padding <- 0.5
block_gap <- 1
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
  links <- function(kind, from, to) {
    from <- block[from]
    to <- block[to]
    distinct <- !duplicated(from + as.double(count) * to)
    list(from = from[distinct], to = to[distinct], kind = rep_len(kind, sum(distinct)))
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

block_heights <- function(blocks, most_lines = Inf) {
  pmin(lengths(blocks$text), most_lines) + (!is.na(blocks$label)) + block_padding + block_gap
}

# Cuts the middle out of long blocks, and then the last blocks, until `room` lines are enough.
fit_flow <- function(graph, room) {
  blocks <- graph$blocks
  most <- max(3L, min(max(lengths(blocks$text)), floor(room)))
  if (sum(block_heights(blocks, 3L)) > room) most <- 3L
  while (most > 3L && sum(block_heights(blocks, most)) > room) most <- most - 1L
  kept <- max(1L, sum(cumsum(block_heights(blocks, most)) <= room))
  if (kept < nrow(blocks)) {
    rest <- sprintf("... %d more blocks", nrow(blocks) - kept + 1L)
    blocks <- blocks[seq_len(kept), ]
    blocks$text[[kept]] <- rest
    blocks$label[[kept]] <- NA
    edges <- graph$edges
    edges[c("from", "to")] <- lapply(edges[c("from", "to")], pmin, kept)
    graph$edges <- unique(edges[edges$from < kept | edges$to < kept, ])
  }
  blocks$text <- lapply(blocks$text, function(lines) {
    hidden <- length(lines) - most + 1L
    if (hidden > 1L) {
      cut <- most %/% 2L + seq_len(hidden)
      lines <- append(lines[-cut], sprintf("... %d more", hidden), cut[[1L]] - 1L)
    }
    cut_lines(lines, widest_line)
  })
  graph$blocks <- blocks
  graph
}

draw_flow <- function(graph, inches) {
  blocks <- graph$blocks
  heights <- block_heights(blocks)
  straight <- graph$edges$kind == "next"
  bent <- graph$edges[!straight, ]
  bent$side <- ifelse(bent$to > bent$from, 1, -1)
  bent$lane <- edge_lanes(bent)
  # Sizes are in lines of text until `line`, the height of one in inches, is known.
  widest <- max(graphics::strwidth(
    c(unlist(blocks$text), blocks$label[!is.na(blocks$label)]), "inches", family = "mono"
  ))
  # Small text is wider than its share, since devices round each letter up to whole pixels.
  width <- 1.1 * widest / graphics::par("csi") + 1.2
  margins <- vapply(c(-1, 1), function(side) 1.5 + 0.7 * max(0, bent$lane[bent$side == side]), 0)
  extent <- c(width + sum(margins), sum(heights))
  line <- min(graphics::par("csi"), inches / extent)
  corner <- (inches - extent * line) / 2
  left <- corner[[1L]] + margins[[1L]] * line
  right <- left + width * line
  top <- corner[[2L]] + (cumsum(heights) - heights + block_gap / 2) * line
  bottom <- top + (heights - block_gap) * line

  draw_blocks(blocks, left, right, top, bottom, line)
  from <- graph$edges$from[straight]
  middle <- rep_len((left + right) / 2, length(from))
  draw_arrows(middle, bottom[from], middle, top[from + 1L], "grey25", line)
  wall <- ifelse(bent$side > 0, right, left)
  lane <- wall + bent$side * (0.6 + 0.7 * bent$lane) * line
  leave <- bottom[bent$from] - ifelse(bent$kind == "call", 0.7, 0.4) * line
  arrive <- top[bent$to] + 0.4 * line
  kind <- ifelse(bent$kind == "call", "call", ifelse(bent$side > 0, "forward", "backward"))
  graphics::segments(
    c(wall, lane), c(leave, leave), c(lane, lane), c(leave, arrive),
    col = edge_colours[kind], lty = ifelse(kind == "call", "22", "solid"), lwd = 1.5
  )
  draw_arrows(lane, arrive, wall, arrive, edge_colours[kind], line)
}

draw_blocks <- function(blocks, left, right, top, bottom, line) {
  ink <- ifelse(blocks$reached, "grey10", "grey55")
  fill <- ifelse(blocks$reached, "#F1F4F8", NA)
  graphics::rect(left, bottom, right, top, col = fill, border = ink)
  for (i in seq_len(nrow(blocks))) {
    heading <- blocks$label[i][!is.na(blocks$label[[i]])]
    lines <- c(heading, blocks$text[[i]])
    graphics::text(
      left + 0.6 * line, top[[i]] + (seq_along(lines) - 0.5 + block_padding / 2) * line, lines,
      adj = c(0, 0.5), family = "mono", font = 1L + (seq_along(lines) <= length(heading)),
      cex = line / graphics::par("csi"), col = ink[[i]]
    )
  }
}

draw_arrows <- function(x0, y0, x1, y1, colour, line) {
  if (length(x0) > 0L) {
    graphics::arrows(x0, y0, x1, y1, length = 0.4 * line, angle = 25, col = colour, lwd = 1.5)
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

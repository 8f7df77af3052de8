# Groups instructions into basic blocks, with the edges between them. plot_flow() describes the
# arguments.
flow_graph <- function(text, targets, falls_through, calls, label, entries = integer()) {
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
  blocks$reached <- reached_blocks(length(first), edges, unique(c(1L, block[entries])))
  list(blocks = blocks, edges = edges)
}

# For each group from 1 to `count`, its values but for NA. factor() would turn every number into
# text.
grouped <- function(group, values, count) {
  known <- !is.na(values)
  unname(split(values[known], structure(group[known], levels = character(count), class = "factor")))
}

reached_blocks <- function(count, edges, entries) {
  successors <- grouped(edges$from, edges$to, count)
  reached <- logical(count)
  reached[entries] <- TRUE
  waiting <- rep_len(entries, count)
  top <- length(entries)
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

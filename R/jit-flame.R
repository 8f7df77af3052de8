#' @param main A title.
#' @rdname jit_profile
#' @export
plot.rbc_jit_profile <- function(x, main = NULL, ...) {
  stacks <- attr(x, "stacks")
  if (length(stacks$stack) == 0L) abort("type", "`x` has no samples to draw")
  boxes <- flame_boxes(stacks, seq_along(stacks$stack))
  page <- start_page(main)
  line <- 0.8 * graphics::par("csi")
  bottom <- page[[2L]] - 2 * line
  height <- max(0.8 * line, min(2 * line, bottom / max(boxes$depth)))
  shown <- boxes[boxes$depth * height <= bottom + 1e-6, ]
  left <- shown$left * page[[1L]]
  width <- shown$share * page[[1L]]
  top <- bottom - shown$depth * height
  fill <- flame_fills[shown$activity]
  graphics::rect(left, top + height, left + width, top, col = fill, border = "white")
  size <- min(line, 0.95 * height)
  room <- width / (size * character_width()) - 1
  labels <- flame_labels(shown$name, shown$share, floor(room))
  is_cut <- shown$activity != "caller" & nchar(shown$name) > room
  brief <- brief_activities[shown$activity[is_cut]]
  labels[is_cut] <- ifelse(nchar(brief) <= room[is_cut], brief, "")
  write_text(left + size * character_width() / 2, top + height / 2, labels, size)
  draw_flame_key(stacks, page, line)
  invisible(boxes)
}

brief_activities <- c(native = "native", vm = "VM", r = "R", c = "C", gc = "GC", compiling = "")

flame_fills <- c(
  native = "#7FCBA4", vm = "#9CC3E6", r = "#F2A477", c = "#F0DC82", gc = "#D5A6CF",
  compiling = "#B5A58F", caller = "#E3E7EC"
)

# A box for each call at this depth among the samples `at`, with those above it. A call's own time
# is on top of it, in a box for each activity.
flame_boxes <- function(stacks, at, depth = 1L, left = 0) {
  called <- vapply(stacks$stack[at], `[`, "", depth)
  groups <- split(at, paste(is.na(called), ifelse(is.na(called), stacks$activity[at], called)))
  shares <- vapply(groups, function(group) sum(stacks$seconds[group]), 0) / sum(stacks$seconds)
  by_size <- order(-shares)
  lefts <- left + cumsum(shares[by_size]) - shares[by_size]
  boxes <- Map(groups[by_size], shares[by_size], lefts, f = function(group, share, left) {
    name <- stacks$stack[[group[[1L]]]][depth]
    activity <- if (is.na(name)) stacks$activity[[group[[1L]]]] else "caller"
    label <- if (is.na(name)) activities[[activity]] else name
    box <- data.frame(name = label, activity, depth, left, share)
    if (is.na(name)) {
      return(box)
    }
    is_thin <- share < 0.01 || depth == deepest_flame
    if (is_thin) stacks$stack[group] <- lapply(stacks$stack[group], `[`, seq_len(depth))
    rbind(box, flame_boxes(stacks, group, depth + 1L, left))
  })
  do.call(rbind, unname(boxes))
}

deepest_flame <- 24L

flame_labels <- function(names, shares, room) {
  full <- sprintf("%s %.0f%%", names, 100 * shares)
  short <- ifelse(nchar(names) <= room, names, paste0(substr(names, 1L, room - 1L), "~"))
  ifelse(nchar(full) <= room, full, ifelse(room < 4L, "", short))
}

draw_flame_key <- function(stacks, page, line) {
  used <- intersect(names(activities), stacks$activity)
  widths <- (nchar(activities[used]) + 4) * character_width()
  size <- min(line, page[[1L]] / sum(widths))
  left <- (cumsum(widths) - widths) * size
  y <- page[[2L]] - 0.7 * line
  half <- 0.35 * size
  graphics::rect(left, y + half, left + 2 * half, y - half, col = flame_fills[used], border = NA)
  write_text(left + size, y, activities[used], size)
}

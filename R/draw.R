# What the plots share. They lay out monospaced text, and measure it in the height of one line.

# Text is never drawn smaller than this share of the device's own size.
smallest_text <- 0.55
fills <- c(block = "#F1F4F8", value = "#DCE9F5", top = "#9CC3E6")

# Starts a plot whose coordinates are inches from its top left corner, and gives its size. The
# margins are put back when the caller returns.
start_page <- function(main, caller = parent.frame()) {
  old <- graphics::par(mar = c(0.3, 0.3, if (is.null(main)) 0.3 else 2.5, 0.3))
  do.call(on.exit, list(as.call(list(graphics::par, old)), add = TRUE), envir = caller)
  graphics::plot.new()
  inches <- graphics::par("pin")
  graphics::plot.window(c(0, inches[[1L]]), c(inches[[2L]], 0), xaxs = "i", yaxs = "i")
  graphics::title(main)
  inches
}

# The width of one character. Small text is wider than its share, since devices round each letter up
# to whole pixels.
character_width <- function() {
  1.08 * graphics::strwidth("0123456789", "inches", family = "mono") / 10 / graphics::par("csi")
}

text_width <- function(text) {
  max(0L, nchar(text, "width")) * character_width()
}

write_text <- function(x, y, text, line, align = 0, ...) {
  if (length(text) > 0L) {
    size <- line / graphics::par("csi")
    graphics::text(x, y, text, adj = c(align, 0.5), family = "mono", cex = size, ...)
  }
}

draw_box <- function(left, top, right, bottom, fill) {
  if (length(top) > 0L) graphics::rect(left, bottom, right, top, col = fills[fill], border = NA)
}

# Shortens lines that are wider than `width`, marking the cut.
cut_lines <- function(lines, width = getOption("width")) {
  long <- nchar(lines, "width") > width
  lines[long] <- paste0(strtrim(lines[long], max(width - 3L, 0L)), "...")
  lines
}

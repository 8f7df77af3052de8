# Shortens lines that are wider than `width`, marking the cut.
cut_lines <- function(lines, width = getOption("width")) {
  long <- nchar(lines, "width") > width
  lines[long] <- paste0(strtrim(lines[long], max(width - 3L, 0L)), "...")
  lines
}

# For the arguments that say how much to print.
check_count <- function(count) {
  if (!is.numeric(count) || !isTRUE(count >= 0 & count == trunc(count))) {
    abort("type", "`", substitute(count), "` must be one whole number, 0 or more")
  }
}

counted <- function(count, noun) {
  paste0(format(count, big.mark = ","), " ", noun, if (count != 1L) "s")
}

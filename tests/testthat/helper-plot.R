# Each piece of text that plot() puts on a page of 7 by 5 inches, with its size.
drawn_text <- function(x) {
  grDevices::pdf(NULL, 7, 5)
  on.exit(grDevices::dev.off())
  drawn <- new.env()
  note <- function(text, line) {
    points <- 12 * line / graphics::par("csi")
    if (length(text) > 0L) drawn$rows <- rbind(drawn$rows, data.frame(text, points))
  }
  tracer <- as.call(c(note, alist(text, line)))
  suppressMessages(trace("write_text", tracer, print = FALSE, where = asNamespace("rbc")))
  on.exit(suppressMessages(untrace("write_text", where = asNamespace("rbc"))), add = TRUE)
  plot(x)
  drawn$rows
}

# A script with three blocks for each branch.
branching_script <- function(branches) {
  tests <- sprintf("if (n %% %1$d == 0) t += %1$d; else t -= n;", seq_len(branches) + 1L)
  compile_script(c("int n, t;", tests, "return t;"))
}

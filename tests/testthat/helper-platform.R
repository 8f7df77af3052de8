# Where R's C compiler may fuse the steps of a complex product or quotient, native code
# leaves it to R.
is_left_to_r <- function(call) {
  products <- "\\b[zh]( \\* |\\^)|\\* [zh]\\b|1i[)]? \\*"
  quotients <- "\\b[zh]/|/[zh]\\b"
  R.version$arch != "x86_64" && grepl(paste0(products, "|", quotients), deparse1(call))
}

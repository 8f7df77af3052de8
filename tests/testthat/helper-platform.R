# Where R's C compiler may fuse the steps of a complex product, native code leaves it to R.
is_left_to_r <- function(call) {
  products <- "\\b[zh]( \\* |\\^)|\\* [zh]\\b|1i[)]? \\*"
  R.version$arch != "x86_64" && grepl(products, deparse1(call))
}

# Where R's C compiler may fuse the steps of a complex product, native code leaves it to R.
is_left_to_r <- function(call) {
  R.version$arch != "x86_64" && grepl("\\b[zh]( \\* |\\^)|\\* [zh]\\b|1i \\*", deparse1(call))
}

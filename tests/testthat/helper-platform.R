# Where R's C compiler may fuse the steps of a complex product, native code leaves it to R.
is_left_to_r <- function(call) {
  R.version$arch != "x86_64" && deparse1(call) %in% c("z * z", "z^2", "z^5")
}

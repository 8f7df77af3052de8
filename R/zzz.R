.onLoad <- function(libname, pkgname) {
  # R bytecode.

  # jit().

  invisible()
}

.onLoad <- function(libname, pkgname) {
  # R bytecode.
  load_instruction_set(topenv())

  # jit().

  invisible()
}

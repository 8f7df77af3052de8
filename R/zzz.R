.onLoad <- function(libname, pkgname) {
  # R bytecode.
  load_instruction_set(topenv())

  # jit().
  start_jit(topenv())

  offer_knitr_engines()
  invisible()
}

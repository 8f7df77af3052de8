.onLoad <- function(libname, pkgname) {
  load_instruction_set(topenv())
  start_jit(topenv())
  offer_knitr_engines()
  invisible()
}

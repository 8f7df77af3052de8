.onLoad <- function(libname, pkgname) {
  load_instruction_set(topenv())
  start_threads()
  start_jit(topenv())
  offer_knitr_engines()
  if (is.null(jit_problem())) swap_print_method(base::print.function, print_function)
  enable_jit_if_asked()
  invisible()
}

.onUnload <- function(libpath) {
  disable_jit()
  swap_print_method(print_function, base::print.function)
}

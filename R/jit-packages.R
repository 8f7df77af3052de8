# What jit()'s VM needs from R to run the functions of other packages.

# A call by which purrr's own loop converts one result for a vector like `template`, or fails. Only
# the first result of a loop can warn.
coercion_in_purrr <- function(result, template, is_first) {
  purrr <- asNamespace("purrr")
  type <- typeof(template)
  results <- c(if (!is_first) list(vector(type, 1L)), list(result))
  frame <- (function(.x, .f, i, ...) environment())(results, identity, integer(1L))
  loop <- pairlist(purrr$map_impl, frame, type, FALSE, length(results), NULL, frame$i)
  call(".subset2", call(".Call", purrr$cleancall_call, loop, frame), length(results))
}

# The closure that rlang makes of a primitive, or NULL if it refuses.
closure_for_primitive <- function(primitive) {
  tryCatch(asNamespace("purrr")$as_mapper.default(primitive), error = function(error) NULL)
}

#' Tell whether a function is jitted, or undo it
#'
#' `is_jit()` says whether calling `f` enters rbc, because of [jit()], [jit_package()] or
#' [enable_jit()]. A plain function that a jitted one calls is run by rbc too. `unjit()` gives the
#' plain byte-compiled function back. Neither looks at the option `rbc.jit`.
#'
#' A function that you have given to `jit()` or `jit_package()` prints with a last line of
#' `<jitted by rbc>`, unless it has a class with a method of its own. For this rbc registers a
#' `print()` method for functions, which calls R's. `enable_jit()` changes no program's output, so
#' a function that it has taken over prints as any byte-compiled one does.
#'
#' @param f A function. `unjit()` also takes a list, or an environment, which it changes in place.
#' @return `is_jit()` returns `TRUE` or `FALSE`. `unjit()` returns what it was given, in plain R.
#' @examples
#' fast <- jit(function(x) for (value in x) print(value))
#' fast
#' is_jit(fast)
#' is_jit(unjit(fast))
#' @export
is_jit <- function(f) {
  if (!is.function(f)) abort("type", "`f` must be a function, not ", class(f)[[1L]])
  typeof(f) == "closure" && is.null(jit_problem()) && unwrap(.Call(C_jit_is_jitted, body_code(f)))
}

#' @rdname is_jit
#' @export
unjit <- function(f) {
  need_functions(f)
  if (is.function(f)) {
    return(with_new_bodies(list(f), original_bodies)[[1L]])
  }
  if (!is.environment(f) || !isNamespace(f)) {
    return(with_new_bodies(f, original_bodies))
  }
  closures <- Filter(is_jit, package_closures(f))
  replace_bodies(closures, original_bodies(closures))
  invisible(f)
}

need_functions <- function(f) {
  if (!is.function(f) && !typeof(f) %in% c("list", "environment")) {
    abort("type", "`f` must be a function, a list or an environment, not ", class(f)[[1L]])
  }
}

# A jitted function keeps its attributes, so it has no class to dispatch on.
print_function <- function(x, ...) {
  base::print.function(x, ...)
  is_marked <- typeof(x) == "closure" && unwrap(.Call(C_jit_is_asked_for, body_code(x)))
  if (is_marked) writeLines("<jitted by rbc>")
  invisible(x)
}

# Another package's method is left in place.
swap_print_method <- function(old, new) {
  table <- baseenv()[[".__S3MethodsTable__."]]
  current <- table[["print.function"]]
  if (is.null(current) || identical(current, old)) table[["print.function"]] <- new
}

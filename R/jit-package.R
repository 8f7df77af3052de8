#' Speed up a package
#'
#' `jit_package()` does what [jit()] does to the functions of a loaded package: exported or not, and
#' S3 and S4 methods too. They change in place, so other packages that have imported them gain as
#' well. Nothing changes on disk. `unjit(asNamespace(name))` undoes it.
#'
#' Functions that call C code themselves are left as they are. Do not use this on a package whose C
#' code changes its arguments in place, as data.table's does: rbc copies scalars freely.
#'
#' @section In your own package:
#' Put rbc in `Suggests`, and this line in `.onLoad()`:
#'
#' ```r
#' if (requireNamespace("rbc", quietly = TRUE)) rbc::jit_package(pkgname)
#' ```
#'
#' @param name The name of a loaded package.
#' @param strict See [jit()].
#' @return The names of the functions, invisibly.
#' @examples
#' loadNamespace("tools")
#' jit_package("tools")
#' is_jit(tools::file_ext)
#' unjit(asNamespace("tools"))
#' @export
jit_package <- function(name, strict = FALSE) {
  if (!is.character(name) || length(name) != 1L || is.na(name) || !nzchar(name)) {
    abort("type", "`name` must be the name of a package")
  }
  if (!isNamespaceLoaded(name)) abort("type", "the package ", name, " is not loaded")
  if (name %in% c("base", "compiler", "methods", "rbc")) {
    abort("type", "rbc itself runs on the package ", name, ", and cannot change it")
  }
  closures <- Filter(Negate(calls_c), package_closures(asNamespace(name)))
  replace_bodies(closures, entries_for(closures, strict))
  invisible(as.character(names(closures)))
}

calls_c <- function(f) {
  any(c(".Call", ".External", ".External2", ".C", ".Fortran") %in% all.names(body(f)))
}

replace_bodies <- function(closures, bodies) {
  for (i in seq_along(closures)) unwrap(.Call(C_jit_replace_body, closures[[i]], bodies[[i]]))
}

# The functions that a package has defined, by name. Its S3 methods are among its variables.
package_closures <- function(namespace) {
  methods <- unlist(lapply(method_tables(namespace), closures_in), recursive = FALSE)
  is_own <- function(f) {
    identical(topenv(environment(f)), namespace) && !inherits(f, "genericFunction")
  }
  Filter(is_own, c(closures_in(namespace), methods))
}

# A package's own tables of S4 methods, and those that the generics dispatch from.
method_tables <- function(namespace) {
  names <- grep("^[.]__T__", names(namespace), value = TRUE)
  in_use <- lapply(sub("^[.]__T__(.*):[^:]*$", "\\1", names), function(name) {
    generic <- methods::getGeneric(name, where = namespace)
    if (!is.null(generic)) environment(generic)$.AllMTable
  })
  Filter(is.environment, c(unname(mget(names, namespace)), in_use))
}

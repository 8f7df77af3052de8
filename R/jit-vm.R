# What jit()'s VM needs from R: objects that it keeps, and functions that it calls.

vm_parts <- function() {
  # An entry for R's list of handlers.
  handler <- list("condition", baseenv(), function(condition) .Call(C_jit_expose), NULL, NULL)
  list(
    every_instruction = every_instruction(),
    handler = handler,
    # A list of handlers that R never has.
    unknown_handlers = pairlist(handler),
    mapping_call = quote(FUN(X[[i]], ...)),
    formula_class = "formula",
    # What rlang makes of a formula and purrr of a path, but for their bodies.
    lambda = structure(
      as.function(alist(... = , .x = ..1, .y = ..2, . = ..1, NULL)),
      class = c("rlang_lambda_function", "function")
    ),
    plucker = as.function(alist(x = , ... = , NULL)),
    references_table = location_table("srcrefsIndex", 1L),
    range = seq_len(9L),
    implicit_classes = implicit_classes(),
    array_classes = list(class(matrix()), class(array())),
    syntax_classes = list("if", "while", "for", "=", "<-", "(", "{"),
    inert_routines = routines_of_stats()
  )
}

# Bytecode that is never run, from which the VM learns how R encodes each instruction.
every_instruction <- function() {
  argc <- r_instruction_set()$argc
  words <- integer(sum(argc + 1L))
  words[cumsum(argc + 1L) - argc] <- seq_along(argc) - 1L
  make_bytecode(c(bytecode_version(), words), list(NULL))
}

# Gives every word of a snippet of bytecode the constant with this index.
location_table <- function(class, index) {
  structure(rep(index, 2048L), class = class)
}

# By the number of a type, the classes that it dispatches on alone, as a matrix and as an array.
implicit_classes <- function() {
  by_shape <- function(x) lapply(list(x, array(x, c(1L, 1L)), array(x, 1L)), .class2)
  vectors <- list(NA, 0L, 0, 0i, "", list(0), raw(1L))
  others <- list(NULL, quote(x), pairlist(0), by_shape, baseenv(), quote(f()), expression())
  classes <- vector("list", 25L)
  classes[1L + c(10L, 13:16, 19L, 24L)] <- lapply(vectors, by_shape)
  classes[1L + c(0:4, 6L, 20L)] <- lapply(others, function(x) list(.class2(x)))
  classes
}

# Given only numbers and strings, these run no R code.
routines_of_stats <- function() {
  stats <- asNamespace("stats")
  mget(names(stats)[startsWith(names(stats), "C_")], stats)
}

# The VM runs all of a namespace's functions (2), those that call no C code (1), or none (0).
# Where it is none, it asks about each function.
trust_in <- function(home) {
  if (is.function(home)) {
    return(as.integer(!may_reach_c(home)))
  }
  if (!isNamespace(home)) {
    return(1L)
  }
  if (getNamespaceName(home) %in% standard_packages) {
    return(2L)
  }
  as.integer(length(.getNamespaceInfo(home, "DLLs")) == 0L)
}

# Whether a package's function, or one that it names, could lead to a package's C code.
may_reach_c <- function(f, most = 20L) {
  doors <- c(
    ".Call", ".External", ".External2", "UseMethod", "standardGeneric",
    setdiff(loadedNamespaces(), standard_packages)
  )
  found <- list(f)
  for (k in seq_len(most)) {
    home <- topenv(environment(found[[k]]))
    used <- unique(all.names(as.call(c(quote(list), formals(found[[k]]), body(found[[k]])))))
    if (any(used %in% doors)) break
    callees <- c(stored_closures(home, used), stored_closures(parent.env(home), used))
    is_foreign <- function(callee) trust_in(topenv(environment(callee))) == 0L
    callees <- Filter(is_foreign, callees[!names(callees) %in% names(found)])
    found <- c(found, callees)
    if (k == length(found)) {
      return(FALSE)
    }
  }
  TRUE
}

stored_closures <- function(env, names) {
  is_stored <- function(name) exists(name, env, inherits = FALSE) && !bindingIsActive(name, env)
  Filter(function(x) typeof(x) == "closure", mget(Filter(is_stored, names[nzchar(names)]), env))
}

# Their C code leaves its arguments as they are.
standard_packages <- c(
  "base", "compiler", "graphics", "grDevices", "grid", "methods", "parallel", "splines", "stats",
  "stats4", "tools", "utils", "boot", "class", "cluster", "codetools", "foreign", "KernSmooth",
  "lattice", "MASS", "Matrix", "mgcv", "nlme", "nnet", "rpart", "spatial", "survival"
)

# R would compile `return()` as the end of this code alone, and `local()` as a function with other
# frames. So those give NULL.
compile_for_eval <- function(expr, envir) {
  if (!any(c("return", "local") %in% all.names(expr))) compile_as_interpreted(expr, envir)
}

# Bytecode that has R interpret `expr`.
interpreting <- function(expr, envir) {
  words <- c(bytecode_version(), ops$CALLSPECIAL$code, 0L, ops$RETURN$code)
  make_bytecode(words, list(call("{", expr)))
}

abort_running <- function(kind, message) {
  fields <- list(kind = kind, message = message, line = NA_integer_, column = NA_integer_)
  stop(new_error(fields, sys.call(-1L)))
}

abort_damaged <- function() {
  abort("verify", "this function was saved by a newer version of rbc, or is damaged")
}

# Raises whichever error R has for a recursion that is too deep.
overflow <- function() {
  overflow()
}

# The elements that `for` takes from a factor, a call or a pairlist.
loop_elements <- function(x) {
  if (inherits(x, "factor")) as.character.factor(x) else as.vector(unclass(x), "list")
}

# An environment in which the work of vapply() only checks and shapes `X`.
# nolint start: object_name_linter.
mapping_frame <- function(X, FUN.VALUE, USE.NAMES, ..., FUN = identity) environment()
# nolint end

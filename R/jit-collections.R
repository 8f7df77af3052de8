# The functions of a list or an environment, taken together.

# `bodies_for` gives a new body for each of a list of closures. An environment changes in place.
with_new_bodies <- function(x, bodies_for) {
  if (is.environment(x)) {
    closures <- closures_in(x)
    copies <- Map(with_body, closures, bodies_for(closures))
    for (name in names(copies)) rebind(name, copies[[name]], x)
    return(invisible(x))
  }
  items <- unclass(x)
  is_closure <- vapply(items, typeof, "") == "closure"
  items[is_closure] <- Map(with_body, items[is_closure], bodies_for(items[is_closure]))
  oldClass(items) <- oldClass(x)
  items
}

# Active bindings are not run, and an argument that was left out is passed by.
closures_in <- function(envir) {
  names <- Filter(function(name) !bindingIsActive(name, envir), ls(envir, all.names = TRUE))
  values <- mget(setdiff(names, "..."), envir)
  values[vapply(values, typeof, "") == "closure"]
}

entries_for <- function(closures, strict) {
  if (!is.null(jit_problem())) {
    warn_of_plain_r()
    return(lapply(closures, body_code))
  }
  names <- if (is.null(names(closures))) character(length(closures)) else names(closures)
  names[is.na(names) | !nzchar(names)] <- "<anonymous>"
  unwrap(.Call(C_jit_patch_all, as.list(closures), as.list(names), strict))
}

original_bodies <- function(closures) {
  lapply(closures, function(f) without_hooks(body_code(f)))
}

with_body <- function(f, code) {
  if (typeof(code) != "bytecode") {
    return(f)
  }
  copy <- make_closure(formals(f), code, environment(f))
  attributes(copy) <- attributes(f)
  asS4(copy, isS4(f), complete = FALSE)
}

rebind <- function(name, value, envir) {
  if (bindingIsLocked(name, envir)) {
    unlockBinding(name, envir)
    on.exit(lockBinding(name, envir))
  }
  assign(name, value, envir = envir)
}

# What a script's globals ask of R, on their way from an environment and back.

# For each name, a list that holds `envir`'s own variable, or nothing if there is none.
own_variables <- function(names, envir) {
  lapply(names, function(name) if (exists(name, envir, inherits = FALSE)) mget(name, envir))
}

# A new environment with those of `envir`'s own variables that have these names.
copy_variables <- function(names, envir) {
  found <- own_variables(c(names, ".rbc_made"), envir)
  list2env(as.list(unlist(found, recursive = FALSE)), parent = emptyenv())
}

# `.rbc_made` lists the arrays that scripts made at a size of their own choosing.
note_made <- function(names, envir) {
  made <- as.list(envir[[".rbc_made"]])
  made[names] <- mget(names, envir, ifnotfound = list(NULL))
  if (!environmentIsLocked(envir)) envir$.rbc_made <- made[names(made) %in% names(envir)]
}

was_made <- function(name, envir) {
  made <- as.list(envir[[".rbc_made"]])[[name]]
  !is.null(made) && identical(made, envir[[name]])
}

# A data frame that a script did not change keeps its types and attributes.
updated_frame <- function(frame, columns) {
  columns <- columns[names(frame)]
  is_same <- function(old, new) {
    if (is.numeric(new)) new <- as.double(new)
    identical(as.vector(unclass(old), typeof(new)), new)
  }
  if (all(mapply(is_same, frame, columns))) frame else list2DF(columns)
}

# How a machine and a trace write their values.

# Stands in a machine's stack or variables for what is no R value, or is too large to list.
placeholder <- function(text, ...) {
  structure(list(text = text, ...), class = "rbc_placeholder")
}

#' @export
print.rbc_placeholder <- function(x, ...) {
  writeLines(brief(x))
  invisible(x)
}

# A value in a few characters. One that has a script's `type` is written as the script would.
brief <- function(value, type = NULL) {
  if (is.name(value)) {
    return(if (nzchar(as.character(value))) deparse(call("quote", value)) else "<empty>")
  }
  if (inherits(value, "rbc_placeholder")) {
    return(paste0("<", value$text, ">"))
  }
  if (!is.null(type)) {
    return(brief_typed(value, type))
  }
  if (is_short_and_plain(value)) {
    return(deparse(if (is.double(value)) signif(value, 7L) else value, nlines = 1L))
  }
  size <- if (is.null(dim(value))) length(value) else dim(value)
  kind <- class(value)[[1L]]
  if (is.function(value)) "<function>" else sprintf("<%s[%s]>", kind, paste(size, collapse = "x"))
}

is_short_and_plain <- function(value) {
  is.null(value) || is.atomic(value) && length(value) <= 5L && is.null(attributes(value))
}

brief_typed <- function(value, type) {
  element <- sub("[[].*", "", type)
  text <- if (is.atomic(value) && length(value) <= 8L && is.null(dim(value))) {
    real <- function() sub("^(-?[0-9]+)$", "\\1.0", sprintf("%.7g", value))
    switch(element,
      bool = tolower(value),
      int = sprintf("%.0f", value),
      long = sprintf(if (is.character(value)) "%sL" else "%.0fL", value),
      float = sprintf("%sf", real()),
      double = real(),
      string = encodeString(cut_lines(value, 60L), quote = '"')
    )
  }
  if (is.null(value)) {
    "nullptr"
  } else if (!is.null(text)) {
    if (element == type) text else paste0("{", toString(text), "}")
  } else if (element == type) {
    paste0("<", type, ">")
  } else {
    size <- if (is.null(dim(value))) length(value) else dim(value)
    paste0("<", element, paste0("[", size, "]", collapse = ""), ">")
  }
}

# The same for each of a list, as `name = value` if they have names.
briefs <- function(values, types = attr(values, "types")) {
  text <- vapply(seq_along(values), function(i) brief(values[[i]], types[i]), "")
  if (is.null(names(values))) text else paste(names(values), "=", text, recycle0 = TRUE)
}

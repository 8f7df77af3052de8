#' @rdname bcdf
#' @export
rbind.bcdf <- function(...) {
  envir <- parent.frame()
  # R passes on its own `deparse.level`, if the caller gave it.
  parts <- list(...)
  parts$deparse.level <- NULL
  parts <- with_own_labels(lapply(Filter(Negate(is.null), parts), as_rows), envir)
  column <- function(name, absent) {
    values <- function(part) if (is.null(part[[name]])) rep(absent, nrow(part)) else part[[name]]
    if (any(vapply(parts, function(part) name %in% names(part), NA))) {
      do.call(c, lapply(unname(parts), values), quote = TRUE)
    }
  }
  rows <- list(op = column("op"), args = column("args"), expr = column("expr", list(NULL)))
  flow <- unwrap(.Call(C_bcdf_flow, rows, envir))
  opcode <- match(toupper(rows$op), names(ops)) - 1L
  rows <- c(list(line = column("line", NA_integer_)), flow[c("depth", "pc")], rows)
  rows <- append(rows, list(opcode = opcode), 3L)
  structure(list2DF(Filter(Negate(is.null), rows)), class = c("bcdf", "data.frame"))
}

as_rows <- function(part) {
  if (!is.data.frame(part) || !is.character(part[["op"]])) {
    abort("type", "each part must be a bcdf, or a data frame with the character column `op`")
  }
  part$args <- if (is.null(part[["args"]])) vector("list", nrow(part)) else as.list(part$args)
  part
}

# Renames each label that an earlier part defines too.
with_own_labels <- function(parts, envir) {
  taken <- unique(unlist(lapply(parts, `[[`, "op")))
  defined <- character()
  for (i in seq_along(parts)) {
    part <- parts[[i]]
    is_outermost <- unwrap(.Call(C_bcdf_flow, part, envir))$depth == 0L
    own <- unique(part$op[startsWith(part$op, "@") & is_outermost])
    clashes <- intersect(own, defined)
    fresh <- make.unique(c(taken, clashes), "_")[length(taken) + seq_along(clashes)]
    parts[[i]] <- rename_labels(part, clashes, fresh)
    defined <- c(defined, own)
    taken <- c(taken, fresh)
  }
  parts
}

rename_labels <- function(rows, old, new) {
  rename <- function(labels) {
    found <- match(labels, old)
    if (is.character(labels)) ifelse(is.na(found), labels, new[found]) else labels
  }
  rows$op <- rename(rows$op)
  has_labels <- function(op) any(c("label", "labels") %in% ops[[toupper(op)]]$args)
  for (i in which(length(old) > 0L & vapply(rows$op, has_labels, NA))) {
    args <- as.list(rows$args[[i]])
    # A label is the last operand, and SWITCH's are the last two.
    labels <- seq_along(args) > length(args) - 1L - (toupper(rows$op[[i]]) == "SWITCH")
    args[labels] <- lapply(args[labels], rename)
    rows$args[[i]] <- args
  }
  rows
}

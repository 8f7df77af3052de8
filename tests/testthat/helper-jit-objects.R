# Generates loops over data frames, factors, dates and objects, under handlers.

object_steps <- alist(
  x <- x[i, , drop = FALSE], x <- rbind(x, y), x <- rbind(y[1L, , drop = FALSE], x), y <- x,
  x[i, j] <- v[1L], x[nrow(x) + 1L, ] <- y[1L, ], x$a[k] <- x$a[1L], x$b <- v, x[[j]] <- v[k],
  x[k, "z"] <- k, x$z <- NULL, x[k, ]$a <- y$a[1L], v <- x[, j], v <- x[[1L]][i], v[k] <- v[1L],
  v <- c(v, v[k]), v <- rev(v), v <- sort(v), v <- v + k, v <- v[v == v[1L]], v <- unique(v),
  v <- factor(v), v <- max(v, na.rm = TRUE), v <- paste(v, k), v <- format(v), v <- table(v),
  y <- data.frame(a = v, b = k), y <- subset(x, !is.na(a)), y <- transform(x, z = k),
  y <- within(x, b <- a), v <- with(x, a[k]), y <- merge(x, y, by = "a"), y <- unique(x),
  y <- do.call(rbind, split(x, x$a)), y <- utils::tail(x, 2L), y <- cbind(x, w = k),
  x <- x[order(x$a), , drop = FALSE], rownames(x) <- NULL, names(x)[1L] <- "a",
  class(x) <- c("noisy", "data.frame"), class(v) <- c("noisy", oldClass(v)), warning("pass ", k),
  class(x) <- "data.frame", v <- tapply(seq_len(nrow(x)), x$a, sum), stopifnot(nrow(x) > k),
  assign("length.factor", function(x) note(NextMethod()), globalenv()),
  suppressWarnings(rm("length.factor", envir = globalenv()))
)

under_handlers <- function(step) {
  either(
    bquote(try(.(step), silent = TRUE)),
    bquote(tryCatch(.(step), error = note, warning = note)),
    bquote(tryCatch(suppressWarnings(.(step)), error = note, finally = note(k))),
    bquote(tryCatch(withCallingHandlers(.(step), warning = note), error = note))
  )
}

object_program <- function() {
  steps <- lapply(some(object_steps, 5L), under_handlers)
  eval(envir = globalenv(), bquote(splice = TRUE, function(x, y, v, i, j) {
    notes <- list()
    note <- function(seen) {
      is_condition <- inherits(seen, "condition")
      kept <- if (is_condition) c(conditionMessage(seen), deparse(conditionCall(seen))) else seen
      notes[[length(notes) + 1L]] <<- kept
      seen
    }
    `[.noisy` <- function(x, ...) note(NextMethod())
    Ops.noisy <- function(e1, e2) note(NextMethod())
    on.exit(suppressWarnings(rm("length.factor", envir = globalenv())))
    for (k in 1:3) {
      ..(steps)
      note(list(x, v))
    }
    list(x, y, v, notes)
  }))
}

draw_objects <- function() {
  kinds <- some(column_kinds, 2L)
  x <- draw_frame(kinds = kinds)
  n <- .row_names_info(x, 2L)
  v <- draw_column(either(1L, n), kinds[1L])
  list(x, draw_frame(kinds = kinds), v, draw_subscript(n), draw_subscript(2L, names(x)))
}

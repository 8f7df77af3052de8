#' See what ran natively
#'
#' After a function from [jit()] has been called, `jit_report()` lists each loop and function that
#' it reached, and says what R had to do itself.
#'
#' @param f A function from [jit()]. Leave it out for the latest block that [with_jit()] ran, or
#'   the latest R bytecode that [run_program()] did.
#' @return A data frame with a row for each loop and function:
#'
#' | Column | Meaning |
#' |---|---|
#' | `fun` | The function that the code is in. |
#' | `line` | Its line, if R has kept the source. |
#' | `code` | How the loop or the function starts. |
#' | `native` | Whether native code ran it. For a function, that may be only its loops. |
#' | `types` | The variables' types in the latest native code. |
#' | `exits` | How often native code handed over to R in the middle. |
#' | `reason` | What R had to do, and why. It is empty if R did nothing. |
#' @examples
#' fast <- jit(function(x) {
#'   total <- 0
#'   for (value in x) {
#'     if (value < 0) message("skipping ", value) else total <- total + sqrt(value)
#'   }
#'   total
#' })
#' fast(c(1:1000, -1, 1:1000))
#' jit_report(fast)
#' @export
jit_report <- function(f) {
  rows <- jit_counts(f)[c("fun", "line", "code", "native", "types", "exits", "reason")]
  structure(rows, class = c("rbc_jit_report", "data.frame"), row.names = seq_along(rows$fun))
}

# The report's columns as a list, with the counts that tests need.
jit_counts <- function(f) {
  if (!is.null(jit_problem())) abort("runtime", "no native code runs here: ", jit_problem())
  code <- if (missing(f)) running_r$latest_block else if (typeof(f) == "closure") body_code(f)
  rows <- .Call(C_jit_report, code)
  if (is.null(rows)) abort("type", "`f` must be a function that `jit()` has returned")
  rows$code <- as.character(Map(opening_words, rows$code, rows$formals))
  rows
}

#' @export
print.rbc_jit_report <- function(x, ...) {
  if (!all(c("fun", "line", "code", "native", "types", "exits", "reason") %in% names(x))) {
    return(NextMethod())
  }
  if (nrow(x) == 0L) writeLines("No loops or functions to report.")
  for (i in seq_len(nrow(x))) writeLines(report_lines(x[i, ]))
  invisible(x)
}

report_lines <- function(row) {
  place <- if (is.na(row$line)) row$fun else paste0(row$fun, ":", row$line)
  details <- c(
    if (nzchar(row$types)) paste("types:", row$types),
    if (row$exits > 0) paste("exits to R:", format(row$exits, big.mark = ",", scientific = FALSE)),
    if (nzchar(row$reason)) paste("why R:", row$reason)
  )
  c(
    cut_lines(paste(if (row$native) "native" else "R     ", place, row$code, sep = "  ")),
    strwrap(details, indent = 8L, exdent = 10L)
  )
}

# A loop without its body, or a function's signature if `code` is NULL.
opening_words <- function(code, formals) {
  if (is.null(code)) {
    return(paste0("function(", toString(names(formals)), ")"))
  }
  is_loop <- is.call(code) && as.character(code[[1L]])[[1L]] %in% c("for", "while", "repeat")
  if (is_loop) code[[length(code)]] <- quote(...)
  text <- sub(" ...$", "", deparse(code, width.cutoff = 500L)[[1L]], fixed = !is_loop)
  if (nchar(text) > 60L) paste0(substr(text, 1L, 57L), "...") else text
}

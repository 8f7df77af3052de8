#' See what became machine code
#'
#' After a function from [jit()] has been called, `jit_report()` lists the loops and functions that
#' it reached. [jit_profile()] says which of them took the time.
#'
#' Printing leads with what could not be compiled, and folds away code that has run too little. Each
#' row starts with `R` if R ran the code, `VM` if rbc's VM did, `mixed` if machine code ran only
#' part, and `native` if machine code ran it alone. `as.data.frame()` shows every row.
#'
#' A parallel worker compiles its own copy of a function, so ask for that report on the worker.
#'
#' @param f A function for which [is_jit()] is true. Leave it out for the latest code that
#'   [with_jit()], [jit_profile()] or [run_program()] ran, or for what [enable_jit()] has taken
#'   over.
#' @return A data frame with a row for each loop and function:
#'
#' | Column | Meaning |
#' |---|---|
#' | `fun` | The function that the code is in. |
#' | `line` | Its line, if R has kept the source. |
#' | `code` | How the loop or the function starts. |
#' | `native` | Whether it has machine code that has run. For a function, that may be its loops. |
#' | `types` | The variables' types in the latest machine code. |
#' | `exits` | How often machine code handed over to R in the middle. |
#' | `reason` | Why it is not all machine code. It is empty if it is. |
#' | `threads` | Whether a loop's passes ran on several threads, or why not. See [jit()]. |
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
  rows <- jit_counts(f)
  rows$native <- rows$native & !(rows$refused & nzchar(rows$reason))
  rows <- rows[report_columns]
  rows$reason[!rows$native & !nzchar(rows$reason)] <- too_brief
  names <- all.names(source_of(if (missing(f)) running_r$latest_block else body_code(f)))
  names <- unique(names)
  structure(
    rows,
    class = c("rbc_jit_report", "data.frame"),
    row.names = seq_along(rows$fun),
    has_workers = if (any(grepl(parallel_functions, names))) TRUE
  )
}

report_columns <- c("fun", "line", "code", "native", "types", "exits", "reason", "threads")
too_brief <- "it has taken too little time to repay compiling"
parallel_functions <- paste0(
  "\\b(mclapply|mcmapply|mcparallel|par[LS]apply|cluster(Apply|Map|Call)|future)(LB|_\\w+)?\\b",
  "|%dopar%"
)

source_of <- function(bytecode) {
  body(make_closure(NULL, bytecode, baseenv()))
}

# The report's columns as a list, with the counts that tests need.
jit_counts <- function(f) {
  if (!is.null(jit_problem())) abort("runtime", "no native code runs here: ", jit_problem())
  code <- if (missing(f)) running_r$latest_block else if (typeof(f) == "closure") body_code(f)
  rows <- unwrap(.Call(C_jit_report, code))
  if (is.null(rows)) abort("type", "`f` must be a function that `jit()` has returned")
  rows$code <- as.character(Map(opening_words, rows$code, rows$formals))
  rows
}

#' @export
print.rbc_jit_report <- function(x, ...) {
  if (!all(report_columns %in% names(x))) {
    return(NextMethod())
  }
  is_cold <- x$reason == too_brief
  # A function that is native only in its loops says nothing that their rows do not.
  is_shell <- x$native & startsWith(x$code, "function(") & !nzchar(x$types) & !nzchar(x$reason) &
    x$fun %in% x$fun[duplicated(x$fun)]
  rows <- order(!nzchar(x$reason), startsWith(x$code, "function("), x$native, -x$exits)
  rows <- rows[!is_cold[rows] & !is_shell[rows]]
  for (i in utils::head(rows, most_report_rows)) writeLines(report_lines(x[i, ]))
  writeLines(strwrap(report_notes(x, length(rows) - most_report_rows, sum(is_cold))))
  invisible(x)
}

most_report_rows <- 12L

report_notes <- function(x, left_out, cold) {
  if (nrow(x) == 0L && isFALSE(getOption("rbc.jit"))) {
    return("R runs everything, since the option `rbc.jit` is FALSE.")
  }
  as.character(c(
    if (left_out > 0L) paste0("as.data.frame() shows ", counted(left_out, "more row"), "."),
    if (cold > 0L) paste0("Left to rbc's VM, as too brief to compile: ", counted(cold, "row"), "."),
    if (nrow(x) == 0L) "No loops or functions have run in this process.",
    if (nrow(x) == 0L || isTRUE(attr(x, "has_workers"))) {
      "A parallel worker compiles its own copy: call jit_report() in the code that it runs."
    }
  ))
}

report_lines <- function(row) {
  details <- c(
    if (nzchar(row$reason)) paste("why:", row$reason),
    if (row$native && row$exits > 0) {
      paste("exits to R:", format(row$exits, big.mark = ",", scientific = FALSE))
    },
    if (grepl("passes ran", row$threads, fixed = TRUE)) paste("threads:", row$threads),
    if (row$native && nzchar(row$types)) paste("types:", row$types)
  )
  c(
    cut_lines(paste(format(engine_of(row), width = 6L), place_name(row), row$code, sep = "  ")),
    strwrap(details, indent = 8L, exdent = 10L)
  )
}

engine_of <- function(row) {
  if (row$native) {
    return(if (nzchar(row$reason)) "mixed" else "native")
  }
  if (startsWith(row$reason, "R runs its quick calls")) "R" else "VM"
}

place_name <- function(row) {
  if (is.na(row$line)) row$fun else paste0(row$fun, ":", row$line)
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

#' See where the time goes
#'
#' `jit_profile()` runs code as [with_jit()] does, and says which of your lines took the time, what
#' was running, and what to change. Its `plot()` is a flame graph: each call stands on its caller,
#' and is as wide as its share of the time.
#'
#' It samples about once a millisecond by the clock, so give it a tenth of a second's work or more.
#' Time in base R and in packages goes to your line that called them. A loop or a function in
#' machine code is one place, which includes the functions that were compiled into it, and its row
#' names them. What parallel workers do shows as the time spent waiting for them.
#'
#' @section Rprof() and profvis:
#' They see each of your functions that rbc calls, because code runs as with `inline = FALSE` while
#' [Rprof()] is on. Time in machine code goes to the line on which its loop or function starts.
#'
#' @param expr Code to run. Its value is dropped.
#' @param inline With `FALSE`, no function is compiled into its caller, so each has rows of its own.
#'   The VM then makes every call, and short functions look dearer than they otherwise are.
#' @return A data frame with a row for each line, costliest first. Where R has not kept the source,
#'   there is a row for each call in a function.
#'
#' | Column | Meaning |
#' |---|---|
#' | `fun`, `line` | The function and the line. |
#' | `code` | What took longest there. |
#' | `seconds` | The time, which is the sum of the next six. |
#' | `native` | In machine code. |
#' | `vm` | In rbc's VM. |
#' | `r` | In R's interpreter, and in the C code that it called. |
#' | `c` | In R's or a package's C code that rbc called, and the R code that it called back. |
#' | `gc` | In the garbage collector. |
#' | `compiling` | In rbc's compilers. |
#' | `advice` | What keeps it slow, and what to change. It is empty if rbc knows of nothing. |
#' | `threads` | Whether the passes of a loop there ran on several threads, or why not. |
#' @seealso [jit_report()]
#' @examples
#' restock <- function(days) {
#'   for (i in 2:nrow(days)) {
#'     days <- rbind(days, data.frame(sold = mean(days$sold)))
#'   }
#'   days
#' }
#' profile <- jit_profile(restock(data.frame(sold = 1:10000)))
#' profile
#' plot(profile)
#' @export
jit_profile <- function(expr, inline = TRUE) {
  if (missing(expr)) abort("type", "`expr` must be code to run")
  if (!is.null(jit_problem())) abort("runtime", "no native code runs here: ", jit_problem())
  take_block(environment(), FALSE)
  start <- unclass(Sys.time())
  has_started <- unwrap(.Call(C_jit_start_profile, inline))
  if (!has_started) abort("runtime", "a profile is being taken already")
  on.exit(unwrap(.Call(C_jit_stop_profile)))
  expr
  end <- unclass(Sys.time())
  raw <- unwrap(.Call(C_jit_stop_profile))
  samples <- read_samples(raw, end - start)
  structure(
    profile_rows(samples),
    class = c("rbc_jit_profile", "data.frame"),
    stacks = samples[c("stack", "activity", "seconds")]
  )
}

activities <- c(
  native = "native code", vm = "rbc's VM", r = "R's interpreter", c = "C code", gc = "collector",
  compiling = "compiling"
)

# For each sample: its calls, the user's innermost place, and the function that was called there.
read_samples <- function(raw, seconds) {
  samples <- seq_along(raw$depth)
  steps <- split(seq_along(raw$fun), factor(rep(samples, raw$depth), samples))
  last_of <- function(is_wanted, otherwise) {
    as.integer(mapply(function(at, other) rev(c(other, at[is_wanted[at]]))[[1L]], steps, otherwise))
  }
  own <- last_of(raw$is_users, vapply(steps, `[`, 0L, 1L))
  # Code that with() or the like evaluates is part of the function that has it.
  owner <- last_of(raw$is_users & raw$fun != "<top level>", own)
  inside <- function(step) as.integer(ifelse(step < cumsum(raw$depth), step + 1L, NA))
  callee <- inside(own)
  callee <- callee + (raw$code[callee] %in% "UseMethod()" & !is.na(inside(callee)))
  or <- function(x, otherwise) replace(x, is.na(x), otherwise)
  code <- or(raw$code[own], "its own code")
  is_bare <- is.na(callee) & grepl("^(a constant|`[[:alpha:].][[:alnum:]._]*`)$", code)
  code[is_bare & code != "`function`"] <- "its own code"
  calls <- function(at) rle(c("<top level>", raw$fun[at][!raw$fun[at] %in% hidden_calls]))$values
  list(
    stack = unname(lapply(steps, calls)),
    activity = c("r", "vm", "native", "c", "compiling", "gc")[raw$activity + 1L],
    seconds = seconds * raw$ticks / sum(raw$ticks),
    fun = or(raw$fun[owner], "<top level>"),
    line = raw$line[owner],
    code = code,
    obstacle = or(raw$obstacle[own], ""),
    inlined = or(raw$inlined[own], ""),
    threads = or(raw$threads[own], ""),
    operand = or(raw$operand[own], ""),
    operand_class = or(raw$operand_class[own], ""),
    operand_length = or(raw$operand_length[own], 0),
    calls_users = or(raw$calls_users[own], FALSE),
    callee = or(raw$fun[callee], ""),
    class = or(raw$class[callee], "")
  )
}

hidden_calls <- c("<top level>", "tryCatchList", "tryCatchOne", "doTryCatch")

profile_rows <- function(samples) {
  place <- paste(samples$fun, ifelse(is.na(samples$line), samples$code, samples$line))
  groups <- unname(split(seq_along(samples$fun), place))
  groups <- groups[order(-vapply(groups, function(at) sum(samples$seconds[at]), 0))]
  times <- sapply(names(activities), simplify = FALSE, function(activity) {
    vapply(groups, function(at) sum(samples$seconds[at][samples$activity[at] == activity]), 0)
  })
  typical <- vapply(groups, typical_sample, 0L, samples)
  advice <- function(at, group) {
    advise(c(lapply(samples, `[[`, at), list(others = other_calls(group, at, samples))))
  }
  data.frame(
    fun = samples$fun[typical], line = samples$line[typical], code = samples$code[typical],
    seconds = Reduce(`+`, times), times,
    advice = as.character(Map(advice, typical, groups)),
    threads = samples$threads[typical]
  )
}

# One of the samples `at`, from the code, callee and activity that took longest among them.
typical_sample <- function(at, samples) {
  is_compiling <- samples$activity[at] == "compiling"
  is_mostly <- sum(samples$seconds[at][is_compiling]) > sum(samples$seconds[at]) / 2
  at <- at[is_compiling == is_mostly]
  for (field in samples[c("code", "callee", "activity")]) {
    totals <- rowsum(samples$seconds[at], field[at])
    at <- at[field[at] == rownames(totals)[[which.max(totals)]]]
  }
  at[[which.max(samples$seconds[at])]]
}

# The calls besides the typical sample's that each took a fifth of the time of the samples `at`.
other_calls <- function(at, typical, samples) {
  totals <- rowsum(samples$seconds[at], samples$code[at])
  costly <- rownames(totals)[totals >= sum(totals) / 5]
  setdiff(costly[endsWith(costly, "()")], samples$code[[typical]])
}

#' @param x A profile.
#' @param n The most rows to show.
#' @param ... Not used.
#' @rdname jit_profile
#' @export
print.rbc_jit_profile <- function(x, n = 6L, ...) {
  if (!all(c("fun", "line", "code", "seconds", names(activities), "advice") %in% names(x))) {
    return(NextMethod())
  }
  check_count(n)
  total <- sum(x$seconds)
  if (total == 0) {
    writeLines("The code ended before the first sample.")
    return(invisible(x))
  }
  writeLines(strwrap(sprintf("%.3g s: %s", total, shares_in_words(x, 0.005)), exdent = 2L))
  is_shown <- seq_len(nrow(x)) <= n & x$seconds >= 0.02 * total
  for (i in which(is_shown)) writeLines(profile_lines(x[i, ], total))
  rest <- x$seconds[!is_shown]
  if (length(rest) > 0L) {
    places <- counted(length(rest), "other place")
    writeLines(sprintf("%3.0f%%  in %s", 100 * sum(rest) / total, places))
  }
  invisible(x)
}

profile_lines <- function(row, total) {
  share <- 100 * row$seconds / total
  running <- shares_in_words(row, 0.2)
  heading <- sprintf("%3.0f%%  %s  %s  (%s)", share, place_name(row), row$code, running)
  # Threads can help only where the time is in machine code.
  threads <- if (row$native >= row$seconds / 2) sub("^(.)", "Threads: \\1", row$threads)
  notes <- c(row$advice, threads)
  c(cut_lines(heading), strwrap(notes[nzchar(notes)], indent = 6L, exdent = 6L))
}

shares_in_words <- function(rows, least) {
  seconds <- vapply(unclass(rows)[names(activities)], sum, 0)
  shares <- sort(seconds, decreasing = TRUE) / sum(seconds)
  shares <- shares[shares >= min(least, shares[[1L]])]
  toString(sprintf("%.0f%% %s", 100 * shares, activities[names(shares)]))
}

# Runs the examples of installed packages with and without jit(), and prints the topics that differ.
# Usage: Rscript tools/try-examples.R PACKAGE[:TOPIC]...
# With RBC_TRIAL set, hot code is compiled at once and guards fail on a schedule.
# With RBC_SWITCH set, each example runs as a script, and enable_jit() takes the place of jit().

library(rbc)

# These reach outside R, look at its own state, or take long.
left_out <- paste0(
  "^(Sys[.]|file|dir|gz|url|socket|curl|system|stdin|browser|debug|gc|[mM]em|quit|proc|date$|",
  "setTimeLimit|dyn|.*[cC]allback|timezones|tracemem|Rprof|install|download|zip|tar|untar|Cstack)"
)

# So does an example that names one of these, or has a URL.
outside_functions <- paste0(
  "[sS]ocket|^nsl$|CRAN|[mM]irror|^url$|curlGet|download|browse|^make.*[cC]luster$|DynamicHelp|",
  "^(available|install|update|old|new)[.]packages$|packageStatus|RSiteSearch|^system2?$|pskill"
)

run_example <- function(code, prepare) {
  # Each call is compiled as part of a function, so that none is left to eval().
  shown <- lapply(code, function(call) bquote(.show(withVisible(.(call)))))
  example <- as.function(list(as.call(c(quote(`{`), shown))), globalenv())
  assign(".show", function(result) if (result$visible) print(result$value), globalenv())
  note <- function(condition) {
    cat("<", class(condition)[[1L]], ">", conditionMessage(condition), "in ")
    cat(deparse(conditionCall(condition), nlines = 1L), "\n")
    tryInvokeRestart(if (inherits(condition, "warning")) "muffleWarning" else "muffleMessage")
  }
  example <- prepare(example)
  grDevices::pdf(NULL)
  set.seed(1L)
  output <- utils::capture.output(invisible(
    try(withCallingHandlers(example(), warning = note, message = note, error = note), silent = TRUE)
  ))
  gsub("0x[0-9a-f]+|Rtmp[[:alnum:]/]+", "", output[!startsWith(output, "<bytecode")])
}

# In a process of its own, so that examples neither disturb each other nor stop the rest.
in_fork <- function(code, prepare) {
  job <- parallel::mcparallel(run_example(code, prepare), silent = TRUE)
  output <- parallel::mccollect(job, wait = FALSE, timeout = 30)
  if (is.null(output)) tools::pskill(job$pid, tools::SIGKILL)
  output[[1L]]
}

plain <- function(f) compiler::cmpfun(f, list(suppressAll = TRUE))
fast <- if (nzchar(Sys.getenv("RBC_TRIAL"))) function(f) rbc:::jit_trial(f, 1L, 50L) else jit
if (nzchar(Sys.getenv("RBC_SWITCH"))) {
  plain <- function(f) {
    compiler::enableJIT(3L)
    as.function(list(call("eval", call("quote", body(f)), globalenv())), baseenv())
  }
  fast <- function(f) {
    script <- plain(f)
    enable_jit(workers = FALSE)
    script
  }
}

# TRUE if the outputs agree, and NA if the example cannot be compared.
try_topic <- function(page, topic) {
  # An example that crashes R takes the temporary directory with it.
  setwd(tempdir(check = TRUE))
  file <- tempfile()
  tools::Rd2ex(page, file, commentDonttest = TRUE)
  code <- if (file.exists(file)) parse(file, keep.source = FALSE, encoding = "UTF-8")
  stays_inside <- length(code) > 0L &&
    !any(grepl(outside_functions, all.names(code)), grepl("://", as.character(code), fixed = TRUE))
  expected <- if (stays_inside) in_fork(code, plain)
  if (is.null(expected)) {
    return(NA)
  }
  seen <- in_fork(code, fast)
  if (identical(seen, expected) || !identical(in_fork(code, plain), expected)) {
    return(identical(seen, expected) || NA)
  }
  first <- which(is.na(seen[seq_along(expected)]) | seen[seq_along(expected)] != expected)[1L]
  if (is.na(first)) first <- length(expected) + 1L
  cat(topic, "differs\n  R:  ", expected[first], "\n  jit:", seen[first], "\n")
  FALSE
}

outcomes <- unlist(lapply(strsplit(commandArgs(trailingOnly = TRUE), ":"), function(parts) {
  suppressPackageStartupMessages(library(parts[[1L]], character.only = TRUE))
  pages <- tools::Rd_db(parts[[1L]])
  topics <- sub("[.]Rd$", "", basename(names(pages)))
  chosen <- if (length(parts) > 1L) topics == parts[[2L]] else !grepl(left_out, topics)
  unlist(Map(try_topic, pages[chosen], paste0(parts[[1L]], ":", topics[chosen])))
}))
cat(sum(outcomes, na.rm = TRUE), "topics agree and", sum(!outcomes, na.rm = TRUE), "differ\n")
quit(status = as.integer(!all(outcomes, na.rm = TRUE)))

# What the suites share: timing, checking that results agree, and recording.

recorded <- new.env()
recorded$rows <- list()

# Seconds for one call of each function: the best of several batches, each long enough for the
# clock. The functions take turns, so that all meet the same noise and the same state of R's heap.
seconds_per_call <- function(..., budget = 0.5) {
  runs <- c(...)
  batch <- function(run, calls) {
    start <- Sys.time()
    for (i in seq_len(calls)) run()
    as.numeric(Sys.time() - start, units = "secs")
  }
  sizes <- vapply(runs, FUN.VALUE = c(calls = 0, taken = 0), function(run) {
    calls <- 1
    while ((taken <- batch(run, calls)) < budget / 50) calls <- calls * 4
    c(calls, taken)
  })
  calls <- sizes["calls", ]
  best <- sizes["taken", ]
  turns <- pmin(20, pmax(best < 4 * budget, floor(budget / best)))
  for (turn in seq_len(max(turns))) {
    playing <- which(turns >= turn)
    for (i in if (turn %% 2 == 0) playing else rev(playing)) {
      best[[i]] <- min(best[[i]], batch(runs[[i]], calls[[i]]))
    }
  }
  stats::setNames(best / calls, names(runs))
}

# Whether the command line asked for this case.
wanted <- function(case) {
  grepl(recorded$pattern, case)
}

# Notes the seconds that each contender took. `held_out` marks a case that nobody tuned to.
record <- function(table, case, seconds, held_out = FALSE) {
  times <- paste(names(seconds), format_seconds(seconds), collapse = ", ")
  message(sprintf("  %-24s %s", case, times))
  recorded$rows[[length(recorded$rows) + 1L]] <- data.frame(
    table, case, held_out,
    contender = names(seconds), seconds = unname(seconds)
  )
}

# Times functions of no arguments, and stops unless their results agree. NULL stands for a peer
# that is not installed.
compare <- function(table, case, contenders, agree = identical, held_out = FALSE) {
  if (!wanted(case)) {
    return(invisible())
  }
  contenders <- Filter(Negate(is.null), contenders)
  results <- lapply(contenders, function(run) run())
  for (name in names(results)[-1L]) {
    if (!isTRUE(agree(results[[1L]], results[[name]]))) {
      stop(case, ": ", name, " disagrees with ", names(results)[[1L]])
    }
  }
  record(table, case, seconds_per_call(contenders), held_out)
}

# A contender that lets rbc use this many threads.
on_threads <- function(threads, run) {
  force(run)
  function() {
    old <- options(rbc.threads = threads)
    on.exit(options(old))
    run()
  }
}

# Times `shared` on two threads beside `alone` on one and beside `peers`, if it has any use for the
# second. Also notes how much of its time then is not shared, which bounds what more cores can give.
compare_threads <- function(table, case, shared, alone, peers, agree = identical,
                            held_out = FALSE) {
  shared <- on_threads(2L, shared)
  run_for <- function(seconds) {
    before <- c(rbc:::thread_counts(), calls = 0, now = as.numeric(Sys.time()))
    calls <- 0
    while (calls < 3 || Sys.time() < before[["now"]] + seconds) {
      shared()
      calls <- calls + 1
    }
    c(rbc:::thread_counts(), calls = calls, now = as.numeric(Sys.time())) - before
  }
  if (wanted(case) && run_for(0.15)[["passes"]] > 0) {
    stopifnot(identical(shared(), alone()))
    compare(table, case, c(list(rbc = shared, `one thread` = alone), peers), agree, held_out)
    taken <- run_for(0.15)
    serial <- (taken[["now"]] - taken[["seconds"]]) / taken[["calls"]]
    record(table, case, c(`serial part` = serial), held_out)
  }
}

# A contender that calls `f` with `args`. NULL if `f` is.
with_arguments <- function(f, args) {
  if (!is.null(f)) {
    call <- as.call(c(f, args))
    function() eval(call)
  }
}

# The same, where each call draws the same random numbers.
seeded <- function(f, args) {
  if (!is.null(f)) {
    function() {
      set.seed(2)
      do.call(f, args)
    }
  }
}

has_package <- function(name) requireNamespace(name, quietly = TRUE)

has_program <- function(name) nzchar(Sys.which(name))

format_seconds <- function(seconds) {
  unit <- findInterval(seconds, c(1e-6, 1e-3, 1)) + 1L
  paste(signif(seconds * c(1e9, 1e6, 1e3, 1)[unit], 3), c("ns", "us", "ms", "s")[unit])
}

# A row for each case: the first contender's time, then how many times as long each other took.
print_table <- function(rows) {
  cases <- unique(rows$case)
  contenders <- unique(rows$contender)
  seconds <- tapply(rows$seconds, rows[c("case", "contender")], min)
  seconds <- seconds[cases, contenders, drop = FALSE]
  ratios <- seconds[, -1L, drop = FALSE] / seconds[, 1L]
  held_out <- rows$held_out[match(cases, rows$case)]
  groups <- list("geometric mean" = rep(TRUE, length(cases)))
  if (any(held_out)) groups <- c(groups, list("  tuned" = !held_out, "  held out" = held_out))
  means <- lapply(groups, function(rows) exp(colMeans(log(ratios[rows, , drop = FALSE]), TRUE)))
  ratios <- rbind(ratios, do.call(rbind, means))
  shown <- cbind(
    c(format_seconds(seconds[, 1L]), character(length(groups))),
    ifelse(is.na(ratios), "", paste0(signif(ratios, 3), "x"))
  )
  dimnames(shown) <- list(c(paste0(cases, ifelse(held_out, " *", "")), names(groups)), contenders)
  cat("\n", rows$table[[1L]], "\n", sep = "")
  print(shown, quote = FALSE, right = TRUE)
}

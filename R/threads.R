# The most threads that a loop uses unless the option `rbc.threads` is set.
most_threads <- function(arguments = commandArgs()) {
  is_socket_worker <- any(grepl("workRSOCK|RSOCKnode|^MASTER=", arguments))
  is_forked <- .Platform$OS.type == "unix" && isNamespaceLoaded("parallel") &&
    asNamespace("parallel")$isChild()
  is_checked <- !tolower(Sys.getenv("_R_CHECK_LIMIT_CORES_")) %in% c("", "false")
  limit <- suppressWarnings(as.integer(Sys.getenv("OMP_THREAD_LIMIT")))
  limits <- c(if (is_socket_worker || is_forked) 1L, if (is_checked) 2L, limit[limit >= 1L])
  min(.Machine$integer.max, limits, na.rm = TRUE)
}

start_threads <- function() unwrap(.Call(C_start_threads, quote(rbc.threads), most_threads()))

thread_counts <- function() {
  counts <- unwrap(.Call(C_thread_counts))
  c(threads = counts[[1L]], passes = counts[[2L]], seconds = counts[[3L]])
}

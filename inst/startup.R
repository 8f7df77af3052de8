# enable_jit() makes this the user profile of the R processes that it leads to. It reads the profile
# that R would have read, and then loads rbc, which turns the switch on.
local({
  ours <- Sys.getenv("R_PROFILE_USER")
  theirs <- Sys.getenv("RBC_PROFILE_USER")
  profiles <- if (nzchar(theirs)) theirs else c(".Rprofile", "~/.Rprofile")
  profiles <- profiles[file.exists(profiles)]
  if (length(profiles) > 0L) source(profiles[[1L]], print.eval = TRUE)
  requireNamespace("rbc", lib.loc = c(dirname(dirname(ours)), .libPaths()), quietly = TRUE)
  invisible()
})

# What the machine asks of R. Each `try_` function gives its value in a list, or R's message if R
# refuses. An error with a class of its own passes through.

# Forcing `leave` returns from this frame, at a fraction of the cost of tryCatch().
try_simply <- function(code, leave = return(refusal)) {
  refusal <- NULL
  withCallingHandlers(list(code), simpleError = function(failure) {
    refusal <<- conditionMessage(failure)
    if (!grepl("time limit", refusal, fixed = TRUE)) leave
  })
}

# The call is made from `envir`, whose S3 methods count, but which cannot hide the function.
try_base <- function(name, arguments, envir) {
  scope <- new.env(FALSE, envir)
  scope[[as.character(name)]] <- baseenv()[[as.character(name)]]
  for (i in seq_along(arguments)) {
    if (is.language(arguments[[i]])) arguments[[i]] <- enquote(arguments[[i]])
  }
  try_simply(eval(as.call(c(name, arguments)), scope))
}

try_condition <- function(condition) {
  try_simply(if (condition) TRUE else FALSE)
}

try_assign <- function(name, value, envir) {
  try_simply(assign(as.character(name), value, envir))
}

# The variables that a misspelt name may have meant.
visible_names <- function(envir) {
  found <- "pi"
  while (!identical(envir, emptyenv())) {
    found <- c(found, names(envir))
    envir <- if (identical(envir, topenv(envir))) emptyenv() else parent.env(envir)
  }
  found
}

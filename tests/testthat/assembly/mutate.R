# Usage: Rscript mutate.R SEED COUNT
# Changes valid assembly at random and runs whatever the verifier accepts. A crash ends the process.

library(rbc)

sources <- expression( # nolint: cyclocomp_linter.
  for (i in 1:3) x[i] <- x[i] * 2 + i,
  for (e in items) if (is.null(e)) next else n <- c(n, length(e)),
  for (i in x) f(if (i > 1) break),
  repeat eval(quote(break)),
  while (n < 3 && !FALSE || n == -1) n <- n + 1,
  m[1, ] + m[[2, 2]] - sum(m[, 1], ...),
  cube[1, 2, 1] <- cube[[1, 1, 1]],
  f(items$a[[2]] <- names(items)[1] <- "z"),
  n <<- levels(groups)[2] <<- "y",
  switch(n, a = , b = 1, f(2)) + switch("b", a = 1, b = floor(2.5)),
  (function(a, b = 2) a^b)(sqrt(n), b = log(4, 2)),
  list(groups[2], table[1, "a"], table$a, day + 1, -day),
  table[2, ] <- seq_along(x)[[n]]
)
programs <- do.call(c, lapply(c(FALSE, TRUE), function(incl_expr) {
  lapply(sources, function(source) {
    code <- compiler::compile(source, options = list(suppressAll = TRUE))
    strsplit(as.character(dis(code, incl_expr), incl_expr), "\n")[[1]]
  })
}))
bare <- names(Filter(function(op) op$syntax == op$name, ops))
spares <- c(unlist(programs), rep(bare, 4), "DECLNK_N 1", "STARTC @label1", "GETSYMFUN pi")
# What is behind .Internal() is beyond proof.
spares <- spares[!grepl("GETINTLBUILTIN", spares)]
stored <- c("f()", "f(x)", "f(x, )", "f(, x)", "f(...)", "f(x, ...)", "f(x, n, value = 1)", "x")

mutate <- function(lines) {
  at <- sample(length(lines), 1)
  other <- sample(length(lines), 1)
  switch(sample(7, 1),
    lines[-at],
    append(lines, sample(spares, 1), at),
    append(lines, sample(spares, 2), at),
    replace(lines, at, sample(spares, 1)),
    replace(lines, c(at, other), lines[c(other, at)]),
    append(lines[-at], lines[[at]], other - 1L),
    replace(lines, at, paste(sub(" [$][$].*", "", lines[[at]]), "$$", sample(stored, 1)))
  )
}

# R looks at the clock only at GOTO, BRIFNOT and the like, so nothing stops a loop of these.
may_spin <- function(lines) {
  jumps <- grep("^ *(AND1ST|OR1ST|SWITCH|STARTLOOPCNTXT)", lines)
  goes_back <- function(at) {
    any(strsplit(trimws(lines[[at]]), "[ ,;]+")[[1]][-1] %in% trimws(lines[seq_len(at)]))
  }
  any(vapply(jumps, goes_back, NA)) ||
    any(grepl("DOLOOPNEXT|CALLSPECIAL next", lines)) && any(grepl("STARTLOOPCNTXT", lines))
}

run <- function(code) {
  data <- list2env(list(
    x = c(1, 2, 3), n = 1, m = diag(2), cube = array(1:8, c(2, 2, 2)), f = function(a) a,
    items = list(a = list(1, 2), b = NULL), groups = factor(c("a", "b")),
    day = as.Date("2020-01-01"), table = data.frame(a = 1:2)
  ))
  mutant <- as.function(c(alist(... = ), code), list2env(as.list(data), parent = data)) # nolint
  on.exit(setTimeLimit())
  setTimeLimit(elapsed = 0.02)
  twice(mutant)
}

# Bytecode around the mutant depends on its leaving the stack in order.
twice <- compiler::cmpfun(function(mutant) {
  for (i in 1:2) stopifnot(i + length(list(mutant(1))) > 1)
})

arguments <- as.numeric(commandArgs(TRUE))
set.seed(arguments[[1]])
ran <- 0
sink(nullfile())
for (attempt in seq_len(arguments[[2]])) {
  lines <- sample(programs, 1)[[1]]
  for (change in seq_len(sample(3, 1, prob = 3:1))) lines <- mutate(lines)
  code <- tryCatch(asm(lines, dialect = "r"), rbc_error = function(failure) {
    if (inherits(failure, "rbc_internal_error")) stop(failure)
  })
  if (is.null(code) || may_spin(lines)) next
  ran <- ran + 1
  try(suppressWarnings(try(run(code), silent = TRUE)), silent = TRUE)
  if (ran %% 200 == 0) gc()
}
sink()
cat("ran", ran, "\n")

# The examples of each help page of base and stats, by the functions that the page documents. Those
# that reach outside R, or that look at R's own state, are left out.
example_topics <- function() {
  left_out <- paste0(
    "^(Sys[.]|sys[.]|file|dir|gz|url|socket|curl|system|sink|stdin|open|close|seek|read|write|",
    "scan|source|library|attach|detach|browser|debug|trace|gc|mem|quit|q$|options|.*Callback|",
    "proc|date$|setTimeLimit|warnings|traceback|dyn|.*[nN]amespace|.*Handlers|autoload|",
    "RNG|set.seed|",
    "make.unique)"
  )
  pages <- lapply(c("base", "stats"), function(package) {
    aliases <- readRDS(system.file("help", "aliases.rds", package = package))
    is_closure <- function(name) typeof(get0(name, asNamespace(package))) == "closure"
    aliases <- aliases[names(aliases) %in% getNamespaceExports(package)]
    aliases <- aliases[vapply(names(aliases), is_closure, NA)]
    unname(split(names(aliases), aliases))
  })
  Filter(function(names) !any(grepl(left_out, names)), do.call(c, pages))
}

run_example <- function(lines, names, prepare) {
  scope <- new.env(parent = globalenv())
  for (name in names) scope[[name]] <- prepare(get(name, asNamespace("stats")))
  code <- parse(text = lines, keep.source = FALSE)
  old <- options()
  on.exit(options(old))
  seen <- observe(function() source(exprs = code, local = scope, print.eval = TRUE)$visible)
  seen$output <- grep("<(bytecode|environment)", seen$output, value = TRUE, invert = TRUE)
  seen
}

test_that("the examples of R's own functions give the same output", {
  topics <- example_topics()
  if (scaled(1) == 1) {
    usual <- c(
      "outer", "Reduce", "mapply", "sapply", "rle", "cut", "apply", "merge", "toString", "sweep",
      "ecdf", "cutree", "poly", "mahalanobis", "fivenum", "p.adjust", "embed", "cmdscale"
    )
    topics <- Filter(function(names) any(names %in% usual), topics)
  }
  grDevices::pdf(NULL)
  folder <- setwd(tempdir())
  on.exit({
    grDevices::dev.off()
    setwd(folder)
  })
  compared <- 0L
  for (names in topics) {
    lines <- suppressWarnings(
      utils::example(names[[1L]], c("base", "stats"), character.only = TRUE, give.lines = TRUE)
    )
    if (is.null(lines)) next
    plain <- run_example(lines, names, identity)
    fast <- run_example(lines, names, jit)
    # An example that shows the time, say, differs from itself.
    if (!identical(fast, plain) && !identical(run_example(lines, names, identity), plain)) next
    expect_identical(fast, plain, info = names[[1L]])
    compared <- compared + 1L
  }
  skip_if(compared == 0L, "R's help is not installed")
  expect_gt(compared, 0.8 * length(topics))
})

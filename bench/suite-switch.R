# enable_jit() beside jit() on the everyday programs, and beside R on code with nothing to gain. The
# switch is for a whole process, so each run has its own, and is timed by its processor time.

# The least seconds and megabytes that `work` takes in a new R, once `setup` has run there.
in_new_r <- function(setup, work, runs = 3L) {
  script <- tempfile(fileext = ".R")
  on.exit(unlink(script))
  report <- quote({
    status <- if (file.exists("/proc/self/status")) readLines("/proc/self/status")
    peak <- as.numeric(gsub("\\D", "", grep("^VmHWM", status, value = TRUE))) / 1024
    cat("\n", sum((proc.time() - .start)[1:2]), c(peak, NA)[[1L]], "\n")
  })
  writeLines(unlist(lapply(c(setup, quote(.start <- proc.time()), work, report), deparse)), script)
  figures <- replicate(runs, {
    output <- system2(file.path(R.home("bin"), "Rscript"), shQuote(script), stdout = TRUE)
    scan(text = utils::tail(output, 1L), quiet = TRUE)
  })
  c(seconds = min(figures[1L, ]), megabytes = min(figures[2L, ]))
}

switch_on <- quote(rbc::enable_jit(workers = FALSE))

for (path in Sys.glob("bench/everyday/*.R")) {
  name <- sub("[.]R$", "", basename(path))
  if (!wanted(name)) next
  load <- bquote({
    suppressMessages(source(.(path)))
    args <- inputs()
    set.seed(2)
  })
  first_call <- function(setup, work) in_new_r(setup, work)[["seconds"]]
  record("enable_jit(), first call of the everyday programs", name, c(
    rbc = first_call(c(switch_on, load), quote(x <- do.call(run, args))),
    `jit()` = first_call(c(quote(library(rbc)), load), quote(x <- do.call(jit(run), args)))
  ))
}

report <- c(
  "```{r}", "fit <- lm(mpg ~ wt + hp, mtcars)", "summary(fit)",
  "means <- sapply(split(iris$Sepal.Length, iris$Species), mean)", "knitr::kable(head(iris))",
  "for (name in names(means)) cat(name, means[[name]], '\\n')", "```"
)
tests <- quote(for (case in 1:3) {
  test_that("arithmetic holds", expect_equal(sapply(1:3, function(i) i * case), case * 1:3))
})
idle_work <- list(
  "loading packages" = quote(for (name in c("Matrix", "survival", "mgcv")) loadNamespace(name)),
  "knitting a report" = bquote(text <- knitr::knit(text = rep(.(report), 60L), quiet = TRUE)),
  "a test suite" = bquote({
    writeLines(rep(.(deparse(tests)), 60L), path <- tempfile("test-", fileext = ".R"))
    testthat::test_file(path, reporter = "silent", env = new.env())
    NULL
  }),
  "a dplyr pipeline" = quote({
    library(dplyr, warn.conflicts = FALSE)
    spread <- function(x) max(x) - min(x)
    summary_of <- function(data) {
      data %>% filter(x > 0.1) %>% group_by(g) %>% summarise(m = mean(x), s = spread(x))
    }
    for (i in 1:60) result <- summary_of(data.frame(g = rep(1:100, 100L), x = stats::runif(10000L)))
  })
)
needs <- c("mgcv", "knitr", "testthat", "dplyr")
for (name in Filter(wanted, names(idle_work)[vapply(needs, has_package, NA)])) {
  work <- idle_work[[name]]
  figures <- cbind(rbc = in_new_r(NULL, c(switch_on, work), 7L), R = in_new_r(NULL, work, 7L))
  record("enable_jit(), with nothing to gain", name, figures["seconds", ])
  message(sprintf("  %-24s %+.0f MB", "", -diff(figures["megabytes", ])))
}

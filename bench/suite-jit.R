# jit() beside byte-compiled R, and beside Rcpp where a workload has a twin. Each workload defines
# `f` and `make_args()`. `core-` loops are scalar; `wide-` ones use slices, lists and strings.

folder <- "bench/jit"
options(rbc.threads = 1L)

load_workload <- function(name) {
  workload <- new.env(parent = globalenv())
  sys.source(file.path(folder, paste0(name, ".R")), workload)
  for (object in ls(workload)) {
    if (is.function(workload[[object]])) workload[[object]] <- compiler::cmpfun(workload[[object]])
  }
  workload
}

rcpp_twin <- function(name) {
  path <- file.path(folder, paste0(name, ".cpp"))
  if (file.exists(path) && requireNamespace("Rcpp", quietly = TRUE)) {
    compiled <- new.env()
    Rcpp::sourceCpp(path, env = compiled)
    compiled[[paste0("cpp_", chartr("-", "_", name))]]
  }
}

# The same twin with its `#pragma omp` in force, if it has one, on two threads.
openmp_twin <- function(name) {
  path <- file.path(folder, paste0(name, ".cpp"))
  code <- if (file.exists(path) && has_package("Rcpp")) readLines(path)
  if (any(startsWith(as.character(code), "#pragma omp"))) {
    code <- c("// [[Rcpp::plugins(openmp)]]", sub("^(#pragma omp.*)", "\\1 num_threads(2)", code))
    compiled <- new.env()
    Rcpp::sourceCpp(code = paste(code, collapse = "\n"), env = compiled)
    compiled[[paste0("cpp_", chartr("-", "_", name))]]
  }
}

compiling <- numeric()
for (name in Filter(wanted, sub("[.]R$", "", list.files(folder, "^(core|wide)-.*[.]R$")))) {
  workload <- load_workload(name)
  set.seed(1)
  args <- workload$make_args()
  runs <- lapply(list(rbc = jit(workload$f), R = workload$f, Rcpp = rcpp_twin(name)), seeded, args)
  # C++ rounds differently, but R and jit() must agree to the bit.
  stopifnot(identical(runs$rbc(), runs$R()))
  is_close <- function(ours, theirs) all.equal(ours, theirs, check.attributes = FALSE)
  held_out <- startsWith(readLines(file.path(folder, paste0(name, ".R")), 1L), "# Held out")
  compare(paste0("jit(), ", sub("-.*", "", name), " workloads"), name, runs, is_close, held_out)
  shared <- seeded(jit(workload$f), args)
  compare_threads(
    "jit(), workloads on two threads", name, shared, runs$rbc,
    list(Rcpp = runs$Rcpp, OpenMP = seeded(openmp_twin(name), args)), is_close, held_out
  )
  if (startsWith(name, "core-")) {
    afresh <- on_threads(2L, function() seeded(jit(workload$f), args)())
    compiling[[name]] <- diff(seconds_per_call(on_threads(2L, shared), afresh, budget = 0.1))
  }
}

for (summary in if (length(compiling) > 0L) c("median", "max")) {
  added <- c(rbc = match.fun(summary)(compiling))
  record("jit(), what a first call adds", paste(summary, "of the core workloads"), added)
}

# Code that native code cannot help must not be slowed by it.
options(rbc.threads = NULL)
unhelped <- list(
  vectorised = function(n = 40) {
    x <- seq_len(1e5) / 7
    for (i in seq_len(n)) x <- sort(x + i, decreasing = i %% 2 == 0)
    x
  },
  strings = function(n = 5000) {
    out <- character(n)
    for (i in seq_len(n)) out[i] <- toupper(gsub("1", "-", format(i, width = 6)))
    out
  },
  `calls into R` = function(n = 1e5) {
    for (i in seq_len(n)) found <- nargs() + environmentName(emptyenv()) %in% "x" + interactive()
    found
  },
  objects = function(n = 5000) {
    day <- as.Date("2020-01-01")
    for (i in seq_len(n)) day <- day + 1
    day
  },
  `tiny calls` = function(n = 1e5) {
    inner <- function(x) is.environment(x)
    unlist(lapply(as.list(seq_len(n)), inner))
  }
)

# The same where that shows only as the code runs.
unlucky <- list(
  `a cheap call on a branch` = function(n = 1e6) {
    for (i in seq_len(n)) found <- if (i > 0) nargs() + interactive() else 0
    found
  },
  `frequent warnings` = function(n = 1e5) {
    x <- rep_len(c(1:19, -1), n)
    suppressWarnings(for (i in seq_len(n)) x[i] <- sqrt(x[i]))
    x
  },
  `writes to index 0` = function(n = 3e5) {
    x <- numeric(10)
    for (i in seq_len(n)) x[i %% 10] <- i
    x
  },
  `long integer sorts` = function(n = 100) {
    x <- (seq_len(5e4) * 7919L) %% 50021L
    for (i in seq_len(n)) x <- order(x)
    x
  }
)
for (name in names(c(unhelped, unlucky))) {
  f <- compiler::cmpfun(c(unhelped, unlucky)[[name]])
  compare("jit(), where it cannot help", name, list(rbc = jit(f), R = f))
}

# The same for functions that R calls with too little for them to do.
starved <- list(
  `a loop of one pass` = function(n) {
    total <- 0
    for (i in seq_len(n)) total <- total + i
    total
  },
  `a single draw` = function(n) runif(1, n, n)
)
call_often <- compiler::cmpfun(function(f) {
  for (i in 1:200000) result <- f(1)
  result
})
for (name in names(starved)) {
  f <- compiler::cmpfun(starved[[name]])
  runs <- lapply(list(rbc = jit(f), R = f), function(f) with_arguments(call_often, list(f)))
  compare("jit(), where it cannot help", name, runs)
}

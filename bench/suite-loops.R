# jit() on loops that can use vector instructions, beside Rcpp and byte-compiled R.

options(rbc.threads = 1L)
set.seed(1)
x <- rnorm(5000)
y <- rnorm(5000)
tuned <- list(
  axpy = list(x, y, 0.5, 1000L),
  smooth = list(x, 500L),
  laplace = list(matrix(rnorm(14400), 120), 100L),
  clamp = list(x, -0.5, 0.5, 500L),
  fir = list(rnorm(50000), y[1:50])
)
held_out <- list(
  horner = list(x, 500L),
  wave = list(x, 0.1, 300L),
  distances = list(x[1:700], y[1:700]),
  blend = list(x, y, runif(5000), 500L),
  gradient = list(matrix(runif(14400), 120), 100L)
)
cases <- c(tuned, held_out)
cases <- cases[wanted(names(cases))]

in_r <- new.env()
in_cpp <- new.env()
source("bench/loops/kernels.R", local = in_r)
if (length(cases) > 0L && has_package("Rcpp")) {
  Rcpp::sourceCpp("bench/loops/kernels.cpp", env = in_cpp)
}

for (name in names(cases)) {
  f <- in_r[[name]]
  versions <- list(rbc = jit(f), Rcpp = in_cpp[[name]], R = compiler::cmpfun(f))
  contenders <- lapply(versions, with_arguments, cases[[name]])
  compare("jit(), loops that vectorise", name, contenders, held_out = name %in% names(held_out))
}

# jit() on the four kernels that quickr is known for and four like them, and the time from source to
# a first result. quickr gets the same functions, with the declarations that it needs.

options(rbc.threads = 1L)

kernel <- function(name) {
  workload <- new.env(parent = globalenv())
  sys.source(file.path("bench/jit", paste0("kernel-", name, ".R")), workload)
  workload
}

with_quickr <- function(f, types) {
  if (has_package("quickr")) {
    each <- lapply(names(types), function(name) as.call(c(quote(type), types[name])))
    body(f) <- as.call(c(quote(`{`), as.call(c(quote(declare), each)), as.list(body(f))[-1L]))
    quickr::quick(f)
  }
}

is_close <- function(ours, theirs) all.equal(ours, theirs, check.attributes = FALSE)

time_kernel <- function(name, f, args, types, held_out = FALSE) {
  if (wanted(name)) {
    versions <- list(rbc = jit(f), quickr = with_quickr(f, types), R = compiler::cmpfun(f))
    runs <- lapply(versions, with_arguments, args)
    compare("jit(), quickr's kernels", name, runs, is_close, held_out)
    compare_threads(
      "jit(), quickr's kernels on two threads", name, with_arguments(jit(f), args), runs$rbc,
      runs["quickr"], is_close, held_out
    )
  }
}

set.seed(1)
convolution <- kernel("convolution")
two_vectors <- alist(signal = double(NA), taps = double(NA))
time_kernel("convolution", convolution$f, convolution$make_args(), two_vectors)

viterbi <- kernel("viterbi")
model <- viterbi$make_args()
time_kernel(
  "viterbi", viterbi$decode, c(list(seen = model$sequences[, 1L]), model[-1L]),
  alist(seen = integer(NA), start = double(m), move = double(m, m), emit = double(m, NA))
)

heat <- kernel("heat")
time_kernel(
  "heat", heat$f, utils::modifyList(heat$make_args(), list(steps = 500L)),
  alist(
    rows = integer(1), columns = integer(1), dx = integer(1), dy = integer(1), dt = double(1),
    diffusivity = double(1), steps = integer(1)
  )
)

rolling <- kernel("rolling-mean")
time_kernel(
  "rolling mean", rolling$f, rolling$make_args(), alist(series = double(NA), weights = double(NA))
)

others <- list(
  `moving-variance` = alist(series = double(NA), width = integer(1)),
  product = alist(a = double(n, m), b = double(m, NA)),
  forward = alist(seen = integer(NA), start = double(m), move = double(m, m), emit = double(m, NA)),
  advection = alist(initial = double(NA), speed = double(1), steps = integer(1))
)
for (name in names(others)) {
  other <- kernel(name)
  time_kernel(name, other$f, other$make_args(), others[[name]], held_out = TRUE)
}

options(rbc.threads = NULL)
time_first_result <- function(name, args, types, in_cpp, held_out = FALSE) {
  f <- kernel(name)$f
  from_source <- function() eval(call("function", formals(f), body(f)))
  runs <- list(
    rbc = function() do.call(jit(from_source()), args),
    quickr = if (has_package("quickr")) function() do.call(with_quickr(from_source(), types), args),
    Rcpp = if (has_package("Rcpp")) {
      function() do.call(Rcpp::cppFunction(in_cpp, rebuild = TRUE, env = new.env()), args)
    }
  )
  compare("From source to first result", paste("first", name), runs, is_close, held_out)
}

time_first_result(
  "convolution", list(signal = runif(1000), taps = runif(20)), two_vectors,
  "NumericVector convolve(NumericVector signal, NumericVector taps) {
    NumericVector result(signal.size() + taps.size() - 1);
    for (int s = 0; s < signal.size(); s++)
      for (int t = 0; t < taps.size(); t++) result[s + t] += signal[s] * taps[t];
    return result;
  }"
)
time_first_result(
  "product", kernel("product")$make_args(0.005), others$product,
  "NumericMatrix multiply(NumericMatrix a, NumericMatrix b) {
    NumericMatrix product(a.nrow(), b.ncol());
    for (int j = 0; j < b.ncol(); j++)
      for (int k = 0; k < a.ncol(); k++)
        for (int i = 0; i < a.nrow(); i++) product(i, j) += a(i, k) * b(k, j);
    return product;
  }",
  held_out = TRUE
)

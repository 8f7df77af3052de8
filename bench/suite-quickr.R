# jit() on the kernels that quickr is known for, and the time from source to a first result. quickr
# gets the same functions, with the declarations that it needs.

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

time_kernel <- function(name, f, args, types) {
  if (wanted(name)) {
    versions <- list(rbc = jit(f), quickr = with_quickr(f, types), R = compiler::cmpfun(f))
    compare("jit(), quickr's kernels", name, lapply(versions, with_arguments, args), is_close)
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

in_cpp <- "NumericVector convolve(NumericVector signal, NumericVector taps) {
  NumericVector result(signal.size() + taps.size() - 1);
  for (int s = 0; s < signal.size(); s++)
    for (int t = 0; t < taps.size(); t++) result[s + t] += signal[s] * taps[t];
  return result;
}"
small <- list(signal = runif(1000), taps = runif(20))
from_source <- function() eval(call("function", formals(convolution$f), body(convolution$f)))
compare("From source to first result", "first convolution", agree = is_close, list(
  rbc = function() do.call(jit(from_source()), small),
  quickr = if (has_package("quickr")) {
    function() do.call(with_quickr(from_source(), two_vectors), small)
  },
  Rcpp = if (has_package("Rcpp")) {
    function() do.call(Rcpp::cppFunction(in_cpp, rebuild = TRUE, env = new.env()), small)
  }
))

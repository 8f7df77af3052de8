#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericVector cpp_core_logistic(NumericMatrix x, NumericVector y, int epochs, double rate = 0.01) {
  int n = x.nrow(), p = x.ncol();
  NumericVector beta(p);
  for (int epoch = 0; epoch < epochs; epoch++)
    for (int i = 0; i < n; i++) {
      double z = 0;
      for (int j = 0; j < p; j++) z += beta[j] * x(i, j);
      double error = y[i] - 1 / (1 + std::exp(-z));
      for (int j = 0; j < p; j++) beta[j] += rate * error * x(i, j);
    }
  return beta;
}

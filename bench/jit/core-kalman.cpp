#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericVector cpp_core_kalman(NumericVector y, NumericVector noise_ratios) {
  int n = y.size(), m = noise_ratios.size();
  NumericVector loglik(m);
  for (int k = 0; k < m; k++) {
    double level = 0, variance = 1e4;
    for (int t = 0; t < n; t++) {
      variance += noise_ratios[k];
      if (std::isnan(y[t])) continue;
      double total = variance + 1, error = y[t] - level;
      level += variance / total * error;
      variance /= total;
      loglik[k] -= 0.5 * (std::log(total) + error * error / total);
    }
  }
  return loglik;
}

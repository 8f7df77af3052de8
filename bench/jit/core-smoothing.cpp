#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericVector cpp_core_smoothing(NumericVector y, int period, NumericVector alphas) {
  const double beta = 0.05, gamma = 0.2;
  int n = y.size(), count = alphas.size();
  NumericVector errors(count);
  for (int a = 0; a < count; a++) {
    double alpha = alphas[a], level = y[0], trend = 0, error = 0;
    std::vector<double> season(period);
    for (int t = 1; t < n; t++) {
      int k = t % period;
      double miss = y[t] - level - trend - season[k], previous = level;
      error += miss * miss;
      level = alpha * (y[t] - season[k]) + (1 - alpha) * (level + trend);
      trend = beta * (level - previous) + (1 - beta) * trend;
      season[k] = gamma * (y[t] - level) + (1 - gamma) * season[k];
    }
    errors[a] = error;
  }
  return errors;
}

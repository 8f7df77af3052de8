#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericVector cpp_core_ripley(NumericVector x, NumericVector y, NumericVector radii) {
  int n = x.size();
  NumericVector pairs(radii.size());
  for (int r = 0; r < radii.size(); r++) {
    double count = 0;
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) {
        double dx = x[i] - x[j], dy = y[i] - y[j];
        if (i != j && std::sqrt(dx * dx + dy * dy) <= radii[r]) count++;
      }
    pairs[r] = count;
  }
  return pairs;
}

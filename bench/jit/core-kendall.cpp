#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
double cpp_core_kendall(NumericVector x, NumericVector y) {
  int n = x.size();
  double concordant = 0, discordant = 0;
  for (int i = 0; i < n - 1; i++)
    for (int j = i + 1; j < n; j++) {
      double product = (x[i] - x[j]) * (y[i] - y[j]);
      if (product > 0) concordant++;
      else if (product < 0) discordant++;
    }
  return (concordant - discordant) / (n * (n - 1.0) / 2);
}

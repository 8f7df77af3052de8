#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericVector cpp_core_autocorrelation(NumericVector x, int lags) {
  int n = x.size();
  double centre = sum(x) / n;
  NumericVector acf(lags);
  for (int lag = 1; lag <= lags; lag++) {
    double s = 0;
    for (int t = lag; t < n; t++) s += (x[t] - centre) * (x[t - lag] - centre);
    acf[lag - 1] = s / n;
  }
  return acf;
}

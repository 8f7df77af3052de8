#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericMatrix cpp_core_cholesky(NumericMatrix a) {
  int n = a.nrow();
  NumericMatrix lower(n, n);
  for (int j = 0; j < n; j++)
    for (int i = j; i < n; i++) {
      double s = a(i, j);
      for (int k = 0; k < j; k++) s -= lower(i, k) * lower(j, k);
      lower(i, j) = i == j ? std::sqrt(s) : s / lower(j, j);
    }
  return lower;
}

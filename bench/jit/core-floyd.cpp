#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericMatrix cpp_core_floyd(NumericMatrix d) {
  NumericMatrix out = clone(d);
  int n = out.nrow();
  for (int k = 0; k < n; k++)
    for (int j = 0; j < n; j++)
      for (int i = 0; i < n; i++)
        if (out(i, k) + out(k, j) < out(i, j)) out(i, j) = out(i, k) + out(k, j);
  return out;
}

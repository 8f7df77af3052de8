#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericVector cpp_core_shellsort(NumericVector x) {
  NumericVector v = clone(x);
  int n = v.size();
  for (int gap = n / 2; gap > 0; gap /= 2)
    for (int i = gap; i < n; i++) {
      double held = v[i];
      int j = i;
      for (; j >= gap && v[j - gap] > held; j -= gap) v[j] = v[j - gap];
      v[j] = held;
    }
  return v;
}

#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
IntegerVector cpp_core_bisect(NumericVector x, NumericVector breaks) {
  int bins = breaks.size() - 1;
  IntegerVector counts(bins);
  for (double value : x) {
    int low = 0, high = bins;
    while (high - low > 1) {
      int middle = (low + high) / 2;
      if (value < breaks[middle]) high = middle;
      else low = middle;
    }
    counts[low]++;
  }
  return counts;
}

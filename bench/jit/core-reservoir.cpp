#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericVector cpp_core_reservoir(NumericVector inflow, NumericVector demand, double capacity) {
  int n = inflow.size(), short_days = 0;
  NumericVector stored(n);
  double level = capacity / 2, spilled = 0;
  for (int day = 0; day < n; day++) {
    level = level + inflow[day] - 0.001 * level;
    if (level < demand[day]) {
      short_days++;
      level = 0;
    } else {
      level -= demand[day];
    }
    if (level > capacity) {
      spilled = spilled + level - capacity;
      level = capacity;
    }
    stored[day] = level;
  }
  return NumericVector::create(spilled, short_days, stored[n - 1]);
}

#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericVector cpp_core_density(NumericVector x, NumericVector grid, double bandwidth) {
  int n = x.size(), points = grid.size();
  NumericVector estimate(points);
#pragma omp parallel for
  for (int g = 0; g < points; g++) {
    double total = 0;
    for (int i = 0; i < n; i++) {
      double u = (grid[g] - x[i]) / bandwidth;
      total += std::fabs(u) < 1 ? 0.75 * (1 - u * u) : 0;
    }
    estimate[g] = total / (n * bandwidth);
  }
  return estimate;
}

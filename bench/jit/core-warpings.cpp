#include <Rcpp.h>
using namespace Rcpp;

static double warping(const NumericVector& a, const NumericVector& b) {
  int n = a.size(), m = b.size();
  NumericMatrix cost(n + 1, m + 1);
  cost.fill(R_PosInf);
  cost(0, 0) = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      cost(i + 1, j + 1) =
        (a[i] - b[j]) * (a[i] - b[j]) + std::min({cost(i, j + 1), cost(i + 1, j), cost(i, j)});
  return std::sqrt(cost(n, m));
}

// [[Rcpp::export]]
NumericVector cpp_core_warpings(NumericVector query, List series) {
  NumericVector distances(series.size());
  for (int s = 0; s < series.size(); s++) distances[s] = warping(query, series[s]);
  return distances;
}

#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
double cpp_core_warping(NumericVector a, NumericVector b, int band = 150) {
  int n = a.size(), m = b.size();
  NumericMatrix cost(n + 1, m + 1);
  cost.fill(R_PosInf);
  cost(0, 0) = 0;
  for (int i = 1; i <= n; i++)
    for (int j = std::max(1, i - band); j <= std::min(m, i + band); j++)
      cost(i, j) = std::fabs(a[i - 1] - b[j - 1]) +
                   std::min({cost(i - 1, j), cost(i, j - 1), cost(i - 1, j - 1)});
  return cost(n, m);
}

#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
int cpp_core_lcs(IntegerVector a, IntegerVector b) {
  int n = a.size(), m = b.size();
  std::vector<int> previous(m + 1), current(m + 1);
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++)
      current[j + 1] = a[i] == b[j] ? previous[j] + 1 : std::max(previous[j + 1], current[j]);
    previous = current;
  }
  return previous[m];
}

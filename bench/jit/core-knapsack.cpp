// The 0/1 knapsack by dynamic programming, with the chosen items traced back.
#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
List cpp_core_knapsack(IntegerVector weight, NumericVector value, int capacity) {
  int n = weight.size();
  NumericMatrix best(n + 1, capacity + 1);
  for (int i = 0; i < n; i++)
    for (int w = 0; w <= capacity; w++)
      best(i + 1, w) =
          weight[i] > w ? best(i, w) : std::max(best(i, w), best(i, w - weight[i]) + value[i]);
  LogicalVector chosen(n);
  for (int i = n - 1, w = capacity; i >= 0; i--) {
    if (best(i + 1, w) != best(i, w)) {
      chosen[i] = true;
      w -= weight[i];
    }
  }
  return List::create(_["value"] = best(n, capacity), _["chosen"] = chosen);
}

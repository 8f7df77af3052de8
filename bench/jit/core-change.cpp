#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericVector cpp_core_change(IntegerVector coins, int amount) {
  NumericVector fewest(amount + 1, R_PosInf);
  fewest[0] = 0;
  for (int target = 1; target <= amount; target++)
    for (int coin : coins)
      if (coin <= target && fewest[target - coin] + 1 < fewest[target])
        fewest[target] = fewest[target - coin] + 1;
  return fewest;
}

#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
double cpp_core_ruin(int paths, double reserve = 10, double premium = 1.1, double horizon = 100) {
  double ruined = 0;
  for (int path = 0; path < paths; path++) {
    double time = 0, claims = 0;
    while ((time += R::rexp(1)) <= horizon) {
      claims += R::rexp(1);
      if (claims > reserve + premium * time) {
        ruined++;
        break;
      }
    }
  }
  return ruined / paths;
}

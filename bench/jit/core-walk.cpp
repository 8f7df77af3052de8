#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
IntegerVector cpp_core_walk(int walks, int width, double p = 0.5) {
  IntegerVector steps(walks);
  for (int w = 0; w < walks; w++)
    for (int position = 0; std::abs(position) < width; steps[w]++)
      position += R::runif(0, 1) < p ? 1 : -1;
  return steps;
}

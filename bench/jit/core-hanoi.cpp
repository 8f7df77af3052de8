#include <Rcpp.h>
using namespace Rcpp;

static void move(NumericVector& arrivals, int n, int from, int to, int spare) {
  if (n > 1) move(arrivals, n - 1, from, spare, to);
  arrivals[to] += 1;
  if (n > 1) move(arrivals, n - 1, spare, to, from);
}

// [[Rcpp::export]]
NumericVector cpp_core_hanoi(int discs) {
  NumericVector arrivals(3);
  move(arrivals, discs, 0, 2, 1);
  return arrivals;
}

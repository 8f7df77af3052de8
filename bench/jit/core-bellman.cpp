#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericVector cpp_core_bellman(IntegerVector from, IntegerVector to, NumericVector weight, int n) {
  NumericVector distance(n, R_PosInf);
  distance[0] = 0;
  int edges = from.size();
  for (bool changed = true; changed;) {
    changed = false;
    for (int e = 0; e < edges; e++) {
      double through = distance[from[e] - 1] + weight[e];
      if (through < distance[to[e] - 1]) {
        distance[to[e] - 1] = through;
        changed = true;
      }
    }
  }
  return distance;
}

#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericVector cpp_core_pagerank(IntegerVector from, IntegerVector to, int n, int rounds = 30,
                                double damping = 0.85) {
  int links = from.size();
  IntegerVector degree(n);
  for (int page : from) degree[page - 1]++;
  NumericVector rank(n, 1.0 / n);
  for (int round = 0; round < rounds; round++) {
    NumericVector gained(n);
    for (int link = 0; link < links; link++)
      gained[to[link] - 1] += rank[from[link] - 1] / degree[from[link] - 1];
    for (int page = 0; page < n; page++) rank[page] = (1 - damping) / n + damping * gained[page];
  }
  return rank;
}

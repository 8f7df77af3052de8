#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericMatrix cpp_core_kmeans(NumericMatrix x, NumericMatrix centres, int passes) {
  centres = clone(centres);
  int n = x.nrow(), d = x.ncol(), k = centres.nrow();
  IntegerVector cluster(n);
  for (int pass = 0; pass < passes; pass++) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
      double best = R_PosInf;
      for (int c = 0; c < k; c++) {
        double distance = 0;
        for (int j = 0; j < d; j++) distance += (x(i, j) - centres(c, j)) * (x(i, j) - centres(c, j));
        if (distance < best) {
          best = distance;
          cluster[i] = c;
        }
      }
    }
    NumericMatrix sums(k, d);
    NumericVector sizes(k);
    for (int i = 0; i < n; i++) {
      int c = cluster[i];
      sizes[c] += 1;
      for (int j = 0; j < d; j++) sums(c, j) += x(i, j);
    }
    for (int c = 0; c < k; c++)
      if (sizes[c] > 0)
        for (int j = 0; j < d; j++) centres(c, j) = sums(c, j) / sizes[c];
  }
  return centres;
}

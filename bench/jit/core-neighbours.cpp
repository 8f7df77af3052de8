#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
IntegerVector cpp_core_neighbours(NumericMatrix points) {
  int n = points.nrow(), columns = points.ncol();
  IntegerVector nearest(n);
#pragma omp parallel for schedule(dynamic, 4)
  for (int i = 0; i < n; i++) {
    double best = R_PosInf;
    for (int j = 0; j < n; j++) {
      if (i == j) continue;
      double distance = 0;
      for (int k = 0; k < columns; k++) {
        double gap = points(i, k) - points(j, k);
        distance += gap * gap;
      }
      if (distance < best) {
        best = distance;
        nearest[i] = j + 1;
      }
    }
  }
  return nearest;
}

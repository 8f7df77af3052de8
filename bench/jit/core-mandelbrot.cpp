// Escape times of the Mandelbrot set on a grid.
#include <Rcpp.h>
using namespace Rcpp;

static int escape_time(double cx, double cy, int limit) {
  double x = 0, y = 0;
  for (int k = 1; k <= limit; k++) {
    if (x * x + y * y > 4) return k;
    double next_x = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next_x;
  }
  return limit;
}

// [[Rcpp::export]]
IntegerMatrix cpp_core_mandelbrot(NumericVector xs, NumericVector ys, int limit = 200) {
  IntegerMatrix times(xs.size(), ys.size());
#pragma omp parallel for schedule(dynamic, 4)
  for (int i = 0; i < xs.size(); i++)
    for (int j = 0; j < ys.size(); j++) times(i, j) = escape_time(xs[i], ys[j], limit);
  return times;
}

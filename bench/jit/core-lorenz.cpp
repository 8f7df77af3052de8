#include <Rcpp.h>
using namespace Rcpp;

static double dx(double x, double y) { return 10 * (y - x); }
static double dy(double x, double y, double z) { return x * (28 - z) - y; }
static double dz(double x, double y, double z) { return x * y - 8.0 / 3 * z; }

// [[Rcpp::export]]
NumericVector cpp_core_lorenz(int steps, double h) {
  double x = 1, y = 1, z = 1;
  NumericVector height(steps);
  for (int s = 0; s < steps; s++) {
    double mx = x + h / 2 * dx(x, y), my = y + h / 2 * dy(x, y, z), mz = z + h / 2 * dz(x, y, z);
    x += h * dx(mx, my);
    y += h * dy(mx, my, mz);
    z += h * dz(mx, my, mz);
    height[s] = z;
  }
  return height;
}

#include <Rcpp.h>
using namespace Rcpp;

static long long power_mod(long long base, long long exponent, long long modulus) {
  long long result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = result * base % modulus;
    base = base * base % modulus;
  }
  return result;
}

// [[Rcpp::export]]
double cpp_core_powers(int limit) {
  double passed = 0;
  for (int n = 3; n <= limit; n++)
    if (power_mod(2, n - 1, n) == 1) passed++;
  return passed;
}

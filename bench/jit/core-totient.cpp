#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
double cpp_core_totient(int n) {
  double count = 0;
  for (int i = 1; i <= n; i++)
    for (int j = 1; j <= i; j++) {
      int a = i, b = j;
      while (b != 0) {
        int rest = a % b;
        a = b;
        b = rest;
      }
      if (a == 1) count++;
    }
  return count;
}

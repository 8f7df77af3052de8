#include <Rcpp.h>

static double count_partitions(int n, int largest) {
  if (n == 0) return 1;
  if (n < 0 || largest == 0) return 0;
  return count_partitions(n - largest, largest) + count_partitions(n, largest - 1);
}

// [[Rcpp::export]]
double cpp_core_partitions(int n) { return count_partitions(n, n); }

// The sieve of Eratosthenes, then the digit sums of the primes.
#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
double cpp_core_sieve(int n) {
  LogicalVector is_prime(n + 1, true);
  for (int p = 2; p * p <= n; p++)
    if (is_prime[p])
      for (int multiple = p * p; multiple <= n; multiple += p) is_prime[multiple] = false;
  double total = 0;
  for (int k = 2; k <= n; k++)
    if (is_prime[k])
      for (int rest = k; rest > 0; rest /= 10) total += rest % 10;
  return total;
}

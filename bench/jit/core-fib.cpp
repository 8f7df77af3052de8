// Fibonacci numbers by plain recursion.
#include <Rcpp.h>

// [[Rcpp::export]]
double cpp_core_fib(double n) { return n < 2 ? n : cpp_core_fib(n - 1) + cpp_core_fib(n - 2); }

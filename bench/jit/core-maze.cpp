#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericMatrix cpp_core_maze(LogicalMatrix wall) {
  int n = wall.nrow(), down[] = {1, -1, 0, 0}, across[] = {0, 0, 1, -1};
  NumericMatrix distance(n, n);
  distance.fill(-1);
  distance(0, 0) = 0;
  std::vector<int> rows(n * n), columns(n * n);
  for (int head = 0, tail = 1; head < tail; head++) {
    int i = rows[head], j = columns[head];
    for (int way = 0; way < 4; way++) {
      int a = i + down[way], b = j + across[way];
      if (a < 0 || a >= n || b < 0 || b >= n) continue;
      if (!wall(a, b) && distance(a, b) < 0) {
        distance(a, b) = distance(i, j) + 1;
        rows[tail] = a;
        columns[tail++] = b;
      }
    }
  }
  return distance;
}

#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericVector cpp_core_dijkstra(NumericMatrix roads, int source) {
  int n = roads.nrow();
  NumericVector dist(n, R_PosInf);
  LogicalVector done(n);
  dist[source - 1] = 0;
  for (int step = 0; step < n; step++) {
    int u = -1;
    double best = R_PosInf;
    for (int v = 0; v < n; v++) {
      if (!done[v] && dist[v] < best) {
        best = dist[v];
        u = v;
      }
    }
    if (u < 0) break;
    done[u] = true;
    for (int v = 0; v < n; v++)
      if (roads(v, u) > 0 && !done[v] && dist[u] + roads(v, u) < dist[v]) dist[v] = dist[u] + roads(v, u);
  }
  return dist;
}

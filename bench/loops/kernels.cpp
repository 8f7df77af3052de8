#include <Rcpp.h>
using namespace Rcpp;

// [[Rcpp::export]]
NumericVector axpy(NumericVector x, NumericVector start, double a, int rounds) {
  NumericVector y = clone(start);
  int n = x.size();
  for (int round = 0; round < rounds; round++)
    for (int i = 0; i < n; i++) y[i] = y[i] + a * x[i];
  return y;
}

// [[Rcpp::export]]
NumericVector smooth(NumericVector x, int rounds) {
  int n = x.size();
  NumericVector out(n);
  for (int round = 0; round < rounds; round++)
    for (int i = 1; i < n - 1; i++) out[i] = (x[i - 1] + 2 * x[i] + x[i + 1]) / 4 + out[i] / 8;
  return out;
}

// [[Rcpp::export]]
NumericMatrix laplace(NumericMatrix grid, int rounds) {
  int rows = grid.nrow(), columns = grid.ncol();
  NumericMatrix out(rows, columns);
  for (int round = 0; round < rounds; round++)
    for (int j = 1; j < columns - 1; j++)
      for (int i = 1; i < rows - 1; i++)
        out(i, j) = out(i, j) + grid(i - 1, j) + grid(i + 1, j) + grid(i, j - 1) + grid(i, j + 1) -
                    4 * grid(i, j);
  return out;
}

// [[Rcpp::export]]
NumericVector clamp(NumericVector x, double low, double high, int rounds) {
  int n = x.size();
  NumericVector out(n);
  for (int round = 1; round <= rounds; round++)
    for (int i = 0; i < n; i++) {
      double value = x[i] * round / rounds;
      if (value < low) value = low;
      if (value > high) value = high;
      out[i] = out[i] + value;
    }
  return out;
}

// [[Rcpp::export]]
NumericVector horner(NumericVector x, int rounds) {
  int n = x.size();
  NumericVector out(n);
  for (int round = 1; round <= rounds; round++)
    for (int k = 0; k < n; k++) {
      double z = x[k] + round;
      out[k] = out[k] + (((0.2 * z - 1.5) * z + 3) * z - 7) * z + 1;
    }
  return out;
}

// [[Rcpp::export]]
NumericVector wave(NumericVector start, double speed, int rounds) {
  NumericVector now = clone(start);
  int n = now.size();
  NumericVector velocity(n);
  for (int round = 0; round < rounds; round++) {
    for (int i = 1; i < n - 1; i++)
      velocity[i] = velocity[i] + speed * (now[i + 1] - 2 * now[i] + now[i - 1]);
    for (int i = 0; i < n; i++) now[i] = now[i] + velocity[i];
  }
  return now;
}

// [[Rcpp::export]]
NumericMatrix distances(NumericVector x, NumericVector y) {
  int n = x.size();
  NumericMatrix out(n, n);
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      double dx = x[i] - x[j], dy = y[i] - y[j];
      out(i, j) = std::sqrt(dx * dx + dy * dy);
    }
  return out;
}

// [[Rcpp::export]]
NumericVector fir(NumericVector x, NumericVector taps) {
  int width = taps.size(), n = x.size() - width + 1;
  NumericVector out(n);
  for (int i = 0; i < n; i++) {
    double total = 0;
    for (int k = 0; k < width; k++) total = total + taps[k] * x[i + k];
    out[i] = total;
  }
  return out;
}

// [[Rcpp::export]]
NumericVector blend(NumericVector front, NumericVector start, NumericVector opacity, int rounds) {
  NumericVector back = clone(start);
  int n = back.size();
  for (int round = 0; round < rounds; round++)
    for (int i = 0; i < n; i++) back[i] = opacity[i] * front[i] + (1 - opacity[i]) * back[i];
  return back;
}

// [[Rcpp::export]]
NumericMatrix gradient(NumericMatrix image, int rounds) {
  int rows = image.nrow(), columns = image.ncol();
  NumericMatrix edge(rows, columns);
  for (int round = 0; round < rounds; round++)
    for (int j = 1; j < columns - 1; j++)
      for (int i = 1; i < rows - 1; i++)
        edge(i, j) = edge(i, j) / 2 + std::fabs(image(i + 1, j) - image(i - 1, j)) +
                     std::fabs(image(i, j + 1) - image(i, j - 1));
  return edge;
}

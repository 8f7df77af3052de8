/* Statistics that R accumulates in long double, which Rust does not have. The order of the steps,
   and where they are rounded to double, decide the last bit. NaN means that R must do it. */

#include <math.h>
#include <stddef.h>
#include <stdint.h>

double rbc_mean(const double *x, int64_t n);

void rbc_running_sums(const double *x, size_t n, double *out)
{
    long double total = 0;
    for (size_t i = 0; i < n; i++)
        out[i] = (double) (total += x[i]);
}

void rbc_running_products(const double *x, size_t n, double *out)
{
    long double total = 1;
    for (size_t i = 0; i < n; i++)
        out[i] = (double) (total *= x[i]);
}

static long double comoment(const double *x, long double x_mean, const double *y,
                            long double y_mean, size_t n)
{
    long double total = 0;
    for (size_t i = 0; i < n; i++)
        total += (x[i] - x_mean) * (y[i] - y_mean);
    return total / (n - 1);
}

double rbc_comoment(const double *x, double x_mean, const double *y, double y_mean, size_t n)
{
    return (double) comoment(x, x_mean, y, y_mean, n);
}

double rbc_covariance(const double *x, const double *y, size_t n)
{
    double x_mean = rbc_mean(x, n);
    return rbc_comoment(x, x_mean, y, y == x ? x_mean : rbc_mean(y, n), n);
}

double rbc_correlation(const double *x, const double *y, size_t n)
{
    double x_mean = rbc_mean(x, n), y_mean = rbc_mean(y, n);
    double x_spread = (double) sqrtl(comoment(x, x_mean, x, x_mean, n));
    double y_spread = (double) sqrtl(comoment(y, y_mean, y, y_mean, n));
    double r = (double) comoment(x, x_mean, y, y_mean, n) / (x_spread * y_spread);
    return isfinite(r) ? fmax(-1, fmin(r, 1)) : NAN;
}

double rbc_weighted_mean(const double *x, const double *w, size_t n)
{
    long double total = 0, weight = 0;
    for (size_t i = 0; i < n; i++) {
        /* R stores each product, so it must not be fused with the sum. */
        volatile double product = x[i] * w[i];
        total += product;
        weight += w[i];
    }
    return fabsl(total) + fabsl(weight) < 1e300 ? (double) total / (double) weight : NAN;
}

/* The sum or the mean of a row or a column. With `skips`, missing values are left out. */
double rbc_margin(const double *x, size_t n, size_t stride, int is_mean, int skips)
{
    long double total = 0;
    size_t count = 0;
    for (size_t i = 0; i < n; i++)
        if (!skips || !isnan(x[i * stride])) {
            total += x[i * stride];
            count++;
        }
    return (double) (is_mean ? total / count : total);
}

/* Sums, products and means in long double, as R takes them. Rust has no such type. */

#include <float.h>
#include <math.h>
#include <stdint.h>

/* A long run of numbers comes in pieces, and `carry` keeps the total between them. */
static double suspend(long double *carry, long double total)
{
    *carry = total;
    return total > DBL_MAX ? INFINITY : total < -DBL_MAX ? -INFINITY : (double) total;
}

double rbc_sum(long double *carry, int64_t done, const double *x, int64_t n)
{
    long double total = done > 0 ? *carry : 0;
    for (int64_t i = 0; i < n; i++)
        total += x[i];
    return suspend(carry, total);
}

/* R starts from zero, which shows only in the sign of a total of zero. A total that rounds to the
   largest double may have been above it, so that is NaN, for R to work out. */
static double of_few(long double total)
{
    double result = (double) total + 0.0;
    return fabs(result) == DBL_MAX ? NAN : result;
}

double rbc_sum_of_three(double a, double b, double c)
{
    return of_few((long double) a + b + c);
}

double rbc_sum_of_six(double a, double b, double c, double d, double e, double f)
{
    return of_few((long double) a + b + c + d + e + f);
}

double rbc_product(long double *carry, int64_t done, const double *x, int64_t n)
{
    long double total = done > 0 ? *carry : 1;
    for (int64_t i = 0; i < n; i++)
        total *= x[i];
    return suspend(carry, total);
}

double rbc_mean_of_integers(int64_t total, int64_t n)
{
    return (double) ((long double) total / n);
}

/* The first estimate is corrected by the mean of what it leaves over. Finite numbers whose sum
   overflows give an infinite result, for the caller to leave to R. */
double rbc_mean(const double *x, int64_t n)
{
    long double mean = 0, rest = 0;
    for (int64_t i = 0; i < n; i++)
        mean += x[i];
    if (!isfinite((double) mean))
        return (double) mean;
    mean /= n;
    for (int64_t i = 0; i < n; i++)
        rest += x[i] - mean;
    return n > 0 ? (double) (mean + rest / n) : (double) mean;
}

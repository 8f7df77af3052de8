/* R's %% and %/% on doubles, which R does not export. The divisor and the quotient are below
   2^52, where R has no special cases. The steps in long double decide the last bit. */

#include <math.h>

/* What is left of x once y has been taken away about as often as it fits. */
static long double left_over(double x, double y)
{
    return x - (long double) y * floor(x / y);
}

/* Whether x / y is so far from a whole number that rounding cannot have carried it past one. What
   is left over is then less than y, and the slow steps would take nothing more away. */
static int is_clear(double x, double y)
{
    double ratio = x / y, fraction = ratio - floor(ratio);
    return fabs(ratio) < 0x1p28 && fabs(y) > 1e-280 && fraction > 1e-6 && fraction < 1 - 1e-6;
}

double rbc_modulo(double x, double y)
{
    long double rest = left_over(x, y);
    if (is_clear(x, y))
        return (double) rest;
    return (double) (rest - y * floorl(rest / y));
}

double rbc_quotient(double x, double y)
{
    if (is_clear(x, y))
        return floor(x / y);
    if (fabs(x) < fabs(y) && fabs(x / y) < 1)
        return x != 0 && (x < 0) != (y < 0) ? -1 : 0;
    return (double) (floor(x / y) + floorl(left_over(x, y) / y));
}

/* Calls of R's BLAS and LAPACK. Only R's headers know how Fortran takes its arguments here. */

#define USE_FC_LEN_T
#include <Rconfig.h>
#include <R_ext/BLAS.h>
#include <R_ext/Lapack.h>

typedef struct {
    const double *elements;
    int rows, columns, is_transposed;
} factor;

static const double one = 1, zero = 0;
static const int step = 1;

static void times_vector(const factor *matrix, int is_transposed, const factor *vector, double *out)
{
    F77_CALL(dgemv)(is_transposed ? "T" : "N", &matrix->rows, &matrix->columns, &one,
                    matrix->elements, &matrix->rows, vector->elements, &step, &zero, out,
                    &step FCONE);
}

/* A BLAS may round differently in each routine, so the choice between them is R's. */
void rbc_matrix_product(const factor *x, const factor *y, double *out)
{
    int rows = x->is_transposed ? x->columns : x->rows;
    int inner = x->is_transposed ? x->rows : x->columns;
    int columns = y->is_transposed ? y->rows : y->columns;
    if (columns == 1)
        times_vector(x, x->is_transposed, y, out);
    else if (rows == 1)
        times_vector(y, !y->is_transposed, x, out);
    else
        F77_CALL(dgemm)(x->is_transposed ? "T" : "N", y->is_transposed ? "T" : "N", &rows, &columns,
                        &inner, &one, x->elements, &x->rows, y->elements, &y->rows, &zero, out,
                        &rows FCONE FCONE);
}

static void mirror_upper_triangle(double *a, size_t order)
{
    for (size_t column = 0; column < order; column++)
        for (size_t row = column + 1; row < order; row++)
            a[row + column * order] = a[column + row * order];
}

/* The product of a factor and its transpose. */
void rbc_symmetric_product(const factor *x, double *out)
{
    int order = x->is_transposed ? x->columns : x->rows;
    int inner = x->is_transposed ? x->rows : x->columns;
    F77_CALL(dsyrk)("U", x->is_transposed ? "T" : "N", &order, &inner, &one, x->elements, &x->rows,
                    &zero, out, &order FCONE FCONE);
    mirror_upper_triangle(out, order);
}

void rbc_substitute(const factor *a, int is_upper, double *b, int columns)
{
    F77_CALL(dtrsm)("L", is_upper ? "U" : "L", a->is_transposed ? "T" : "N", "N", &a->rows,
                    &columns, &one, a->elements, &a->rows, b, &a->rows FCONE FCONE FCONE FCONE);
}

/* These four give zero if they succeed. */
int rbc_solve(double *a, int order, int *pivots, double *b, int columns)
{
    int status;
    F77_CALL(dgesv)(&order, &columns, a, &order, pivots, b, &order, &status);
    return status;
}

int rbc_lu(double *a, int order, int *pivots)
{
    int status;
    F77_CALL(dgetrf)(&order, &order, a, &order, pivots, &status);
    return status;
}

int rbc_cholesky(double *a, int order)
{
    int status;
    F77_CALL(dpotrf)("U", &order, a, &order, &status FCONE);
    return status;
}

int rbc_invert_cholesky(double *a, int order)
{
    int status;
    F77_CALL(dpotri)("U", &order, a, &order, &status FCONE);
    mirror_upper_triangle(a, order);
    return status;
}

/* An estimate of the reciprocal condition number, from a matrix's factors and its 1-norm. */
double rbc_condition(const double *lu, int order, double norm, double *work, int *more_work)
{
    int status;
    double estimate = 0;
    F77_CALL(dgecon)("1", &order, lu, &order, &norm, &estimate, work, more_work, &status FCONE);
    return estimate;
}

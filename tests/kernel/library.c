/* A shared library of kernels, which the test in arguments.c links. */
#include "library.h"

/* clang-format off */
#define DEFINE_AXPY(name, T) WEFT_EXTERN_KERNEL(name, (i), AXPY_PARAMETERS(T), { y[i] += a * x[i]; })

DEFINE_AXPY(axpy_int, int32_t)
DEFINE_AXPY(axpy_double, double)

WEFT_EXTERN_TEAM_KERNEL(row_sums, (i), ROW_SUM_PARAMETERS,
{
    WEFT_TEAM_SUM(int32_t, sum, j, 0, WEFT_EXTENT(x, 1), x[i][j]);
    WEFT_TEAM_SINGLE
        sums[i] = sum;
})
/* clang-format on */

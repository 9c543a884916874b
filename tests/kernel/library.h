/* The header of a library of kernels, with one kernel for each of two element types. */
#ifndef TESTS_KERNEL_LIBRARY_H
#define TESTS_KERNEL_LIBRARY_H

#include <weft.h>

#define AXPY_PARAMETERS(T) (WEFT_VALUE(T, a), WEFT_IN(T, x, i), WEFT_INOUT(T, y, i))
#define ROW_SUM_PARAMETERS (WEFT_IN(int32_t, x, i, WEFT_ALL), WEFT_OUT(int32_t, sums, i))

WEFT_DECLARE_KERNEL(axpy_int, AXPY_PARAMETERS(int32_t));
WEFT_DECLARE_KERNEL(axpy_double, AXPY_PARAMETERS(double));
WEFT_DECLARE_KERNEL(row_sums, ROW_SUM_PARAMETERS);

#endif

/* The tasks' bodies with BLAS and LAPACK. */
#include <cblas.h>
#include <lapacke.h>

#include "cholesky.h"

int cholesky_potrf_cpu(const weft_frame *frame)
{
    const weft_view a = frame->view[0];
    *(int32_t *)frame->view[1].ptr =
        LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', CHOLESKY_ROWS(a), CHOLESKY_MATRIX(a));
    return 0;
}

int cholesky_trsm_cpu(const weft_frame *frame)
{
    const weft_view l = frame->view[0], b = frame->view[1];
    cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, CHOLESKY_ROWS(b),
                CHOLESKY_COLUMNS(b), 1, CHOLESKY_MATRIX(l), CHOLESKY_MATRIX(b));
    return 0;
}

int cholesky_syrk_cpu(const weft_frame *frame)
{
    const weft_view a = frame->view[0], c = frame->view[1];
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, CHOLESKY_ROWS(c), CHOLESKY_COLUMNS(a), -1,
                CHOLESKY_MATRIX(a), 1, CHOLESKY_MATRIX(c));
    return 0;
}

int cholesky_gemm_cpu(const weft_frame *frame)
{
    const weft_view a = frame->view[0], b = frame->view[1], c = frame->view[2];
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, CHOLESKY_ROWS(c), CHOLESKY_COLUMNS(c),
                CHOLESKY_COLUMNS(a), -1, CHOLESKY_MATRIX(a), CHOLESKY_MATRIX(b), 1,
                CHOLESKY_MATRIX(c));
    return 0;
}

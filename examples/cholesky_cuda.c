/* The tasks' bodies with cuBLAS and cuSOLVER, each with one handle for each stream. */
#include <cublas_v2.h>
#include <cusolverDn.h>

#include "cholesky.h"

static const double one = 1, minus_one = -1;

static void *create_blas(void *stream)
{
    cublasHandle_t handle = NULL;
    if (cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS)
        return NULL;
    cublasSetStream(handle, stream);
    return handle;
}

static void destroy_blas(void *handle)
{
    cublasDestroy(handle);
}

static void *create_solver(void *stream)
{
    cusolverDnHandle_t handle = NULL;
    if (cusolverDnCreate(&handle) != CUSOLVER_STATUS_SUCCESS)
        return NULL;
    cusolverDnSetStream(handle, stream);
    return handle;
}

static void destroy_solver(void *handle)
{
    cusolverDnDestroy(handle);
}

static const weft_state blas = {create_blas, destroy_blas};
static const weft_state solver = {create_solver, destroy_solver};

/* If a handle could not be created, the library refuses the NULL, and its status fails the task. */

int cholesky_potrf_cuda(const weft_frame *frame)
{
    const weft_view a = frame->view[0], workspace = frame->view[2];
    return (int)cusolverDnDpotrf(weft_stream_state(frame, &solver), CUBLAS_FILL_MODE_LOWER,
                                 CHOLESKY_ROWS(a), CHOLESKY_MATRIX(a), workspace.ptr,
                                 (int)(workspace.extent[0] / (int64_t)sizeof(double)),
                                 frame->view[1].ptr);
}

int cholesky_trsm_cuda(const weft_frame *frame)
{
    const weft_view l = frame->view[0], b = frame->view[1];
    return (int)cublasDtrsm(weft_stream_state(frame, &blas), CUBLAS_SIDE_RIGHT,
                            CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT,
                            CHOLESKY_ROWS(b), CHOLESKY_COLUMNS(b), &one, CHOLESKY_MATRIX(l),
                            CHOLESKY_MATRIX(b));
}

int cholesky_syrk_cuda(const weft_frame *frame)
{
    const weft_view a = frame->view[0], c = frame->view[1];
    return (int)cublasDsyrk(weft_stream_state(frame, &blas), CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N,
                            CHOLESKY_ROWS(c), CHOLESKY_COLUMNS(a), &minus_one, CHOLESKY_MATRIX(a),
                            &one, CHOLESKY_MATRIX(c));
}

int cholesky_gemm_cuda(const weft_frame *frame)
{
    const weft_view a = frame->view[0], b = frame->view[1], c = frame->view[2];
    return (int)cublasDgemm(weft_stream_state(frame, &blas), CUBLAS_OP_N, CUBLAS_OP_T,
                            CHOLESKY_ROWS(c), CHOLESKY_COLUMNS(c), CHOLESKY_COLUMNS(a), &minus_one,
                            CHOLESKY_MATRIX(a), CHOLESKY_MATRIX(b), &one, CHOLESKY_MATRIX(c));
}

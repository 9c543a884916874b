/* A tiled Cholesky factorisation, A = L L', of the lower triangle of a column-major matrix.
 *
 * The libraries are column-major and views are row-major, so a buffer's first index is the column.
 */
#ifndef CHOLESKY_H
#define CHOLESKY_H

#include <weft.h>

/* Returns the slice of the tile in tile row `i` and tile column `j`. */
weft_buffer cholesky_tile(weft_buffer a, int64_t side, int64_t i, int64_t j);

/* Submits the factorisation. `statuses` has an int32_t for each column of tiles, which stays 0
 * unless the matrix is not positive definite. If `flushes` is set, each tile is copied to the host
 * as soon as it is final. */
void cholesky(weft_queue *q, weft_buffer a, weft_buffer statuses, int64_t side, bool flushes);

/* The first function writes the lower tiles of a dense matrix whose factor is known. The second
 * returns the largest difference between `a` and that factor. */
void cholesky_make_example(weft_queue *q, weft_buffer a, int64_t side);
double cholesky_error(weft_context *ctx, weft_queue *q, weft_buffer a, int64_t side);

/* The tasks' bodies. The last view is the tile that is updated. potrf is the exception: its views
 * are the tile, its status, and scratch memory. */
weft_body cholesky_potrf_cpu, cholesky_trsm_cpu, cholesky_syrk_cpu, cholesky_gemm_cpu;
weft_body cholesky_potrf_cuda, cholesky_trsm_cuda, cholesky_syrk_cuda, cholesky_gemm_cuda;

/* These convert a view to the arguments that the libraries take. */
#define CHOLESKY_ROWS(view) ((int)(view).extent[1])
#define CHOLESKY_COLUMNS(view) ((int)(view).extent[0])
#define CHOLESKY_MATRIX(view) (double *)(view).ptr, (int)(view).stride[0]

#endif

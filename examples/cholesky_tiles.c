/* The algorithm: four kinds of task on slices of one matrix. Weft finds what can run at once. */
#include "cholesky.h"

#ifdef HAVE_CUSOLVER
#define ON_CUDA(body) body
#else
#define ON_CUDA(body) NULL
#endif

static const weft_task potrf = {
    .name = "potrf", .cpu = cholesky_potrf_cpu, .cuda = ON_CUDA(cholesky_potrf_cuda)};
static const weft_task trsm = {
    .name = "trsm", .cpu = cholesky_trsm_cpu, .cuda = ON_CUDA(cholesky_trsm_cuda)};
static const weft_task syrk = {
    .name = "syrk", .cpu = cholesky_syrk_cpu, .cuda = ON_CUDA(cholesky_syrk_cuda)};
static const weft_task gemm = {
    .name = "gemm", .cpu = cholesky_gemm_cpu, .cuda = ON_CUDA(cholesky_gemm_cuda)};

enum { WORKSPACE_BYTES = 8 << 20 };

/* One gemm task covers several small tiles, since a BLAS repacks its operands in every call. */
enum { GEMM_ROWS = 1536 };

static weft_box tile_box(weft_buffer a, int64_t side, int64_t i, int64_t j)
{
    const int64_t n = weft_buffer_shape(a).dim[0].hi;
    return weft_span(j * side, (j + 1) * side < n ? (j + 1) * side : n, i * side,
                     (i + 1) * side < n ? (i + 1) * side : n);
}

weft_buffer cholesky_tile(weft_buffer a, int64_t side, int64_t i, int64_t j)
{
    return weft_slice(a, tile_box(a, side, i, j));
}

/* Returns the slice of the tiles of column `j` in the tile rows [i, end). */
static weft_buffer stack(weft_buffer a, int64_t side, int64_t i, int64_t end, int64_t j)
{
    weft_box box = tile_box(a, side, i, j);
    box.dim[1].hi = tile_box(a, side, end - 1, j).dim[1].hi;
    return weft_slice(a, box);
}

static int64_t tile_count(weft_buffer a, int64_t side)
{
    return (weft_buffer_shape(a).dim[0].hi + side - 1) / side;
}

/* All later work waits for the last steps of a column, so those get a higher priority. */
static weft_queue *urgent_if(bool is_urgent, weft_queue *q)
{
    return weft_with(q, (weft_policy){.priority = is_urgent});
}

/* The algorithm goes column by column, so the first tiles are final before the last have been
 * uploaded. */
void cholesky(weft_queue *q, weft_buffer a, weft_buffer statuses, int64_t side, bool flushes)
{
    const int64_t count = tile_count(a, side), height = (GEMM_ROWS + side - 1) / side;
    for (int64_t j = 0; j < count; j++) {
        const weft_buffer diagonal = cholesky_tile(a, side, j, j);
        for (int64_t k = 0; k < j; k++) {
            const weft_buffer left = cholesky_tile(a, side, j, k);
            weft_submit(urgent_if(k == j - 1, q), &syrk, NULL, 0, weft_read(left),
                        weft_update(diagonal));
            for (int64_t i = j + 1, end; i < count; i = end) {
                end = (i / height + 1) * height;
                weft_submit(q, &gemm, NULL, 0, weft_read(stack(a, side, i, end, k)),
                            weft_read(left), weft_update(stack(a, side, i, end, j)));
            }
        }
        weft_submit(urgent_if(true, q), &potrf, NULL, 0, weft_update(diagonal),
                    weft_write(weft_slice(statuses, weft_span(j, j + 1))),
                    weft_scratch(WORKSPACE_BYTES));
        for (int64_t i = j + 1; i < count; i++)
            weft_submit(urgent_if(true, q), &trsm, NULL, 0, weft_read(diagonal),
                        weft_update(cholesky_tile(a, side, i, j)));
        for (int64_t i = j; i < count && flushes; i++)
            weft_flush(q, cholesky_tile(a, side, i, j));
    }
}

/* The matrix A[i][j] = r^|i - j| has the factor L[i][j] = r^(i - j), multiplied by sqrt(1 - r^2) in
 * all columns but the first. */
#define DECAY(a) (10.0 / (double)WEFT_EXTENT(a, 0))

/* clang-format off */
WEFT_KERNEL(make_tiles, (column, row), (WEFT_OUT(double, a, column, row)),
{
    a[column][row] = exp(-DECAY(a) * fabs((double)(row - column)));
})

WEFT_KERNEL(compare_tiles, (column, row), (WEFT_IN(double, a, column, row), WEFT_MAX(double, error)),
{
    const double scale = column ? sqrt(-expm1(-2 * DECAY(a))) : 1;
    const double own = row < column ? 0 : fabs(a[column][row] - scale * exp(-DECAY(a) * (double)(row - column)));
    if (!(own <= *error) && !isnan(*error))
        *error = own;
})
/* clang-format on */

/* The tiles of a column, from the diagonal down. */
static weft_box column_box(weft_buffer a, int64_t side, int64_t j)
{
    weft_box box = tile_box(a, side, j, j);
    box.dim[1].hi = weft_buffer_shape(a).dim[1].hi;
    return box;
}

void cholesky_make_example(weft_queue *q, weft_buffer a, int64_t side)
{
    for (int64_t j = 0; j < tile_count(a, side); j++)
        make_tiles(q, column_box(a, side, j), a);
}

double cholesky_error(weft_context *ctx, weft_queue *q, weft_buffer a, int64_t side)
{
    const weft_buffer error = weft_buffer_create(ctx, "error", WEFT_TYPE(double), weft_shape(1));
    double largest = 0;
    for (int64_t j = 0; j < tile_count(a, side) && !isnan(largest); j++) {
        double own = NAN;
        compare_tiles(q, column_box(a, side, j), a, error);
        weft_get(error, &own);
        largest = own <= largest ? largest : own;
    }
    weft_buffer_release(error);
    return largest;
}

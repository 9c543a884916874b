/* Cases that depend on the number of lanes in a warp or wavefront, beyond the tests of each
 * feature. */
#include "../../support/numbers.h"

/* There are more tiles than two wavefronts of 64 lanes can look back over. */
enum { TILES = 150, SCAN_TILE = 6144, SORT_TILE = 6144 };

TEST_GPUS(a_scan_looks_back_over_many_tiles)
{
    enum { COUNT = TILES * SCAN_TILE };
    int64_t *const values = scratch(COUNT * sizeof *values);
    int64_t *const wanted = scratch(COUNT * sizeof *wanted);
    uint64_t state = 1;
    for (int64_t k = 0, total = 0; k < COUNT; k++)
        wanted[k] = total += values[k] = (int64_t)(next_random(&state) % 1000);
    const weft_buffer x = holding(WEFT_TYPE(int64_t), values, COUNT);
    weft_inclusive_scan(q, x, x, WEFT_ADD);
    CHECK_BITS(x, wanted, sizeof *wanted);
}

TEST_GPUS(a_sort_looks_back_over_many_tiles)
{
    enum { COUNT = TILES * SORT_TILE };
    uint8_t *const keys = scratch(COUNT);
    uint8_t *const wanted = scratch(COUNT);
    int64_t counts[256] = {0};
    uint64_t state = 2;
    for (int64_t k = 0; k < COUNT; k++)
        counts[keys[k] = (uint8_t)next_random(&state)]++;
    for (int64_t key = 0, at = 0; key < 256; at += counts[key++])
        memset(wanted + at, (int)key, (size_t)counts[key]);
    const weft_buffer x = holding(WEFT_TYPE(uint8_t), keys, COUNT);
    weft_sort(q, x);
    CHECK_BITS(x, wanted, 1);
}

WEFT_KERNEL(sum_of_reals, (i), (WEFT_IN(double, x, i), WEFT_SUM(double, sum)), { *sum += x[i]; })

/* A block of 32 threads is half a wavefront of 64. */
TEST_GPUS(a_sum_has_the_same_bits_on_every_gpu_for_any_size_of_block)
{
    enum { COUNT = 20011 };
    double *const values = scratch(COUNT * sizeof *values);
    double plain = 0;
    for (int64_t k = 0; k < COUNT; k++)
        plain += values[k] = 1.0 / (double)(k + 1);
    const weft_buffer x = holding(WEFT_TYPE(double), values, COUNT);
    const weft_buffer sum = HOLDING(double, 0);
    weft_queue *const queues[] = {q, weft_queue_create(ctx, first_gpu, 0)};
    const int32_t sizes[] = {32, 64, 1024};
    for (size_t size = 0; size < COUNT_OF(sizes); size++) {
        double got[2] = {0};
        for (size_t k = 0; k < COUNT_OF(queues); k++) {
            sum_of_reals(weft_with(queues[k], (weft_policy){.threads = sizes[size]}),
                         weft_shape(COUNT), x, sum);
            CHECK_OK(weft_get(sum, &got[k]));
        }
        CHECK(fabs(got[0] - plain) < 1e-11);
        CHECK_REAL(got[0], got[1]);
    }
}

/* clang-format off */
WEFT_TEAM_KERNEL(subtract_row_sums, (i), (WEFT_INOUT(int32_t, x, i, WEFT_ALL)),
{
    WEFT_TEAM_SUM(int32_t, sum, j, 0, WEFT_EXTENT(x, 1), x[i][j]);
    WEFT_TEAM_MAX(int32_t, most, j, 0, WEFT_EXTENT(x, 1), x[i][j]);
    WEFT_TEAM_FOR(j, 0, WEFT_EXTENT(x, 1))
        x[i][j] = most - sum;
})
/* clang-format on */

TEST_GPUS(a_team_of_any_size_reduces_across_its_wavefronts)
{
    enum { COLUMNS = 1500, FIRST_SUM = COLUMNS * (COLUMNS - 1) / 2 };
    for (int32_t threads = 32; threads <= 1024; threads *= 2) {
        const weft_buffer x = ramp(weft_shape(2, COLUMNS));
        subtract_row_sums(weft_with(q, (weft_policy){.threads = threads}), weft_shape(2), x);
        CHECK_ALL(weft_slice(x, weft_span(0, 1, 0, COLUMNS)), COLUMNS - 1 - FIRST_SUM);
        CHECK_ALL(weft_slice(x, weft_span(1, 2, 0, COLUMNS)),
                  2 * COLUMNS - 1 - FIRST_SUM - COLUMNS * COLUMNS);
    }
}

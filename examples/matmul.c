/* A matrix product, written twice: one iteration for each element, and one team for each tile. */
#include "common.h"

static const char usage[] = "Usage: matmul [N]\nMultiplies two N x N matrices (500) in two ways.\n";

#define TILE 32
#define TILE_OF(t) WEFT_SPAN(TILE *(t), TILE *(t) + TILE)

/* clang-format off */
WEFT_KERNEL(by_element, (i, j),
            (WEFT_OUT(float, c, i, j), WEFT_IN(float, a, i, WEFT_ALL), WEFT_IN(float, b, WEFT_ALL, j)),
{
    float sum = 0;
    for (int64_t k = 0; k < WEFT_EXTENT(a, 1); k++)
        sum += a[i][k] * b[k][j];
    c[i][j] = sum;
})

/* The team copies a tile of each factor to its scratch memory, and uses each element TILE times. */
WEFT_TEAM_KERNEL(by_tile, (ti, tj),
                 (WEFT_OUT(float, c, TILE_OF(ti), TILE_OF(tj)),
                  WEFT_IN(float, a, TILE_OF(ti), WEFT_ALL), WEFT_IN(float, b, WEFT_ALL, TILE_OF(tj)),
                  WEFT_SCRATCH(float, left, TILE, TILE), WEFT_SCRATCH(float, right, TILE, TILE),
                  WEFT_SCRATCH(float, sums, TILE, TILE)),
{
    const int64_t n = WEFT_EXTENT(c, 0), row = TILE * ti, column = TILE * tj;
    WEFT_TEAM_FOR_2D(i, 0, TILE, j, 0, TILE)
        sums[i][j] = 0;
    for (int64_t first = 0; first < n; first += TILE) {
        WEFT_TEAM_FOR_2D(i, 0, TILE, j, 0, TILE) {
            left[i][j] = row + i < n && first + j < n ? a[row + i][first + j] : 0;
            right[i][j] = first + i < n && column + j < n ? b[first + i][column + j] : 0;
        }
        WEFT_TEAM_FOR_2D(i, 0, TILE, j, 0, TILE) {
            float sum = sums[i][j];
            for (int k = 0; k < TILE; k++)
                sum += left[i][k] * right[k][j];
            sums[i][j] = sum;
        }
    }
    WEFT_TEAM_FOR_2D(i, 0, TILE, j, 0, TILE)
        if (row + i < n && column + j < n)
            c[row + i][column + j] = sums[i][j];
})

/* The elements are small integers, so that the product is exact in any order. */
#define A_AT(i, j) (((i) + 2 * (j)) % 5 - 2)
#define B_AT(i, j) ((3 * (i) + (j)) % 7 - 3)

WEFT_KERNEL(make_factors, (i, j), (WEFT_OUT(float, a, i, j), WEFT_OUT(float, b, i, j)),
{
    a[i][j] = (float)A_AT(i, j);
    b[i][j] = (float)B_AT(i, j);
})

/* The terms repeat with a period of 35, and each whole period adds up to zero. */
WEFT_KERNEL(count_wrong, (i, j), (WEFT_IN(float, c, i, j), WEFT_SUM(double, wrong)),
{
    int64_t sum = 0;
    for (int64_t k = 0; k < WEFT_EXTENT(c, 0) % 35; k++)
        sum += A_AT(i, k) * B_AT(k, j);
    *wrong += c[i][j] != (float)sum;
})
/* clang-format on */

int main(int argc, char **argv)
{
    weft_context *const ctx = start(&argc, argv, 1, usage);
    const int64_t n = number(argc, argv, 1, 500, 1, 100000);
    const int64_t tiles = (n + TILE - 1) / TILE;
    weft_queue *const q = weft_queue_create(ctx, NULL, 0);
    const weft_box all = weft_shape(n, n);
    const weft_buffer a = weft_buffer_create(ctx, "a", WEFT_TYPE(float), all);
    const weft_buffer b = weft_buffer_create(ctx, "b", WEFT_TYPE(float), all);
    const weft_buffer wrong = weft_buffer_create(ctx, "wrong", WEFT_TYPE(double), weft_shape(1));
    make_factors(q, all, a, b);

    bool is_right = true;
    for (int uses_teams = 0; uses_teams <= 1 && is_right; uses_teams++) {
        const weft_buffer c = weft_buffer_create(ctx, "c", WEFT_TYPE(float), all);
        double seconds = 0;
        for (int run = 0; run < 2; run++) { /* the first run may compile the kernel */
            const double began = seconds_now();
            weft_event_wait(uses_teams ? by_tile(q, weft_shape(tiles, tiles), c, a, b)
                                       : by_element(q, all, c, a, b));
            seconds = seconds_now() - began;
        }
        count_wrong(q, all, c, wrong);
        is_right = value_of(wrong) == 0;
        if (is_right)
            printf("%-10s %10.3f ms %10.1f GFLOP/s on %s\n", uses_teams ? "by tile" : "by element",
                   1e3 * seconds, 2e-9 * pow((double)n, 3) / seconds, weft_queue_device(q));
        weft_buffer_release(c);
    }
    return finish(ctx, is_right);
}

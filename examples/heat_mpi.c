/* Heat flow on any number of ranks. It differs from the program for one process only in how the
 * context and two buffers are made. */
#include "common_mpi.h"
#include "heat.h"

static const char usage[] =
    "Usage: mpirun -n RANKS heat_mpi [N [STEPS [COLUMNS]]]\n"
    "Takes STEPS (200, made even) on N x N points (500), which are cut into blocks for the ranks,\n"
    "COLUMNS (1) side by side. The checksum is the same on any number of ranks.\n";

/* A wave that keeps its shape, and decays by a known factor in each step. */
#define WAVE(i, j, angle) (sin(3 * (angle) * (double)(i)) * sin(2 * (angle) * (double)(j)))

/* clang-format off */
WEFT_KERNEL(make_wave, (i, j), (WEFT_VALUE(double, angle), WEFT_OUT(double, u, i, j)),
{
    u[i][j] = WAVE(i, j, angle);
})

WEFT_KERNEL(compare, (i, j),
            (WEFT_VALUE(double, angle), WEFT_VALUE(double, height), WEFT_IN(double, u, i, j),
             WEFT_MAX(double, error), WEFT_SUM(uint64_t, checksum)),
{
    const double own = fabs(u[i][j] - height * WAVE(i, j, angle));
    if (!(own <= *error) && !isnan(*error))
        *error = own;
    int exponent = 0;
    const int64_t digits = (int64_t)ldexp(frexp(u[i][j], &exponent), 53);
    *checksum += (uint64_t)(digits + exponent) * (uint64_t)(2 * (i * WEFT_EXTENT(u, 1) + j) + 1);
})
/* clang-format on */

int main(int argc, char **argv)
{
    weft_context *const ctx = start_ranks(&argc, argv, 3, usage);
    const int64_t n = number(argc, argv, 1, 500, 3, 1 << 20);
    const int64_t steps = (number(argc, argv, 2, 200, 1, INT32_MAX) + 1) / 2 * 2;
    const int32_t grid[] = {0, (int32_t)number(argc, argv, 3, 1, 1, INT32_MAX)};
    const weft_buffer u =
        weft_mpi_buffer_create(ctx, "u", WEFT_TYPE(double), weft_shape(n, n), grid);
    const weft_buffer v =
        weft_mpi_buffer_create(ctx, "v", WEFT_TYPE(double), weft_shape(n, n), grid);
    const weft_buffer error = weft_buffer_create(ctx, "error", WEFT_TYPE(double), weft_shape(1));
    const weft_buffer sum = weft_buffer_create(ctx, "checksum", WEFT_TYPE(uint64_t), weft_shape(1));
    weft_queue *const q = weft_queue_create(ctx, NULL, 0);
    const weft_box inside = weft_span(1, n - 1, 1, n - 1);
    const double angle = M_PI / (double)(n - 1);
    const double decay = 1 - 2 * HEAT_RATE * (2 - cos(3 * angle) - cos(2 * angle));

    make_wave(q, inside, angle, u);
    /* This first step compiles the kernel and allocates memory, so it is not timed. */
    const double begun = seconds_after(diffuse(q, inside, u, v));
    const double seconds = seconds_after(take_heat_steps(q, u, v, n, steps)) - begun;
    const int64_t sent = weft_counter(ctx, "bytes_sent");
    compare(q, inside, angle, pow(decay, (double)steps), u, error, sum);

    uint64_t checksum = 0;
    const double largest = value_of(error);
    if (weft_get(sum, &checksum) == WEFT_OK)
        printf("%" PRId64 " steps on %" PRId64 " x %" PRId64 " points, %d rank(s), %s: %.3g s, "
               "%.3g million points a second; rank 0 sent %" PRId64 " bytes\n"
               "the largest error is %.1e; checksum %016" PRIx64 "\n",
               steps, n, n, rank_count(), weft_queue_device(q), seconds,
               (double)steps * (double)((n - 2) * (n - 2)) / seconds / 1e6, sent, largest,
               checksum);
    return finish(ctx, largest < 1e-12 + 1e-15 * (double)steps);
}

/* Compares sums that Weft finds in a kernel's body with OpenMP's reductions over arrays. */
#include "../common/sums.h"

#include <string.h>
#include <unistd.h>

#include "sums_openmp.h"

enum { REPEATS = 8, COUNT = 1 << 24, PARTICLES = 1 << 19 };
#define ROUNDS rounds_or(9)

typedef enum { TRANSPOSED_PRODUCT, PRODUCT, HISTOGRAM, TALLY } work_kind;

typedef struct {
    const char *title;
    work_kind kind;
    int64_t rows, columns; /* of the matrix; for the others, the iterations and the bins */
    double target;
} work;

static const work works[] = {
    {"y[j] += a[i][j] * x[i], 4096 x 4096", TRANSPOSED_PRODUCT, 4096, 4096, 0.95},
    {"the same, 1048576 x 16", TRANSPOSED_PRODUCT, 1 << 20, 16, NO_TARGET},
    {"y[i] += a[i][j] * x[j], 4096 x 4096", PRODUCT, 4096, 4096, NO_TARGET},
    {"h[bin[i]]++, 2^24 into 64 bins", HISTOGRAM, COUNT, BINS, 0.95},
    {"Monte Carlo with WEFT_ATOMIC_ADD", TALLY, PARTICLES, BINS, 0.95},
};

static weft_context *context;
static weft_queue *queue;
static double a[COUNT], x[1 << 20], ours[4096], theirs[4096];
static int32_t bins[COUNT];

static double time_weft(const work *of, weft_buffer first, weft_buffer second, weft_buffer result)
{
    const weft_box matrix = weft_shape(of->rows, of->columns);
    const double start = seconds_now();
    for (int k = 0; k < REPEATS; k++) {
        if (of->kind == TRANSPOSED_PRODUCT)
            transposed_product(queue, matrix, first, second, result);
        else if (of->kind == PRODUCT)
            product(queue, matrix, first, second, result);
        else if (of->kind == HISTOGRAM)
            count_bins(queue, weft_shape(of->rows), first, result);
        else
            walk(queue, weft_shape(of->rows), result);
    }
    succeed(weft_wait(queue));
    return seconds_now() - start;
}

static double time_openmp(const work *of)
{
    const double start = seconds_now();
    for (int k = 0; k < REPEATS; k++) {
        if (of->kind == TRANSPOSED_PRODUCT)
            openmp_transposed_product(a, x, theirs, of->rows, of->columns);
        else if (of->kind == PRODUCT)
            openmp_product(a, x, theirs, of->rows, of->columns);
        else if (of->kind == HISTOGRAM)
            openmp_count_bins(bins, (int32_t *)(void *)theirs, of->rows);
        else
            openmp_walk(theirs, of->rows);
    }
    const double seconds = seconds_now() - start;
    usleep(50000); /* until OpenMP's threads have stopped spinning */
    return seconds;
}

static void compare(const work *of)
{
    const bool counts = of->kind == HISTOGRAM;
    const weft_type type = counts ? WEFT_TYPE(int32_t) : WEFT_TYPE(double);
    const weft_box shape =
        of->kind < HISTOGRAM ? weft_shape(of->rows, of->columns) : weft_shape(COUNT);
    memset(ours, 0, sizeof ours);
    memset(theirs, 0, sizeof theirs);
    const weft_buffer buffers[] = {
        weft_buffer_wrap_const(context, "input", type, shape, counts ? (void *)bins : a, NULL),
        weft_buffer_wrap_const(context, "x", WEFT_TYPE(double), weft_shape(1 << 20), x, NULL),
        weft_buffer_wrap(context, "result", type, weft_shape(of->columns), ours)};
    double times[2][MOST_ROUNDS + 1];
    for (int round = 0; round <= ROUNDS; round++) {
        times[0][round] = time_weft(of, buffers[0], buffers[1], buffers[2]);
        times[1][round] = time_openmp(of);
    }
    for (int k = 0; k < 3; k++)
        succeed(weft_buffer_release(buffers[k]));
    require(memcmp((const char *)ours, (const char *)theirs, sizeof ours) == 0,
            "the results differ");
    report_cost(of->title, "ms", median(times[0] + 1, ROUNDS) * 1e3 / REPEATS, "OpenMP",
                median(times[1] + 1, ROUNDS) * 1e3 / REPEATS, of->target);
}

int main(void)
{
    for (int64_t k = 0; k < COUNT; k++) {
        a[k] = entry_at(k);
        x[k % (1 << 20)] = entry_at(k / 3);
        bins[k] = bin_at(k);
    }
    context = weft_open("device=cpu");
    queue = weft_queue_create(context, "cpu", 0);
    for (size_t k = 0; k < sizeof works / sizeof *works; k++)
        compare(&works[k]);
    succeed(weft_close(context));
    return EXIT_SUCCESS;
}

/* A Cholesky factorisation from library calls on tiles. cholesky_tiles.c has the algorithm. */
#include "cholesky.h"

#include <cblas.h>

#include "common.h"

static const char usage[] =
    "Usage: cholesky [N [TILE]]\n"
    "Factors an N x N matrix (2000) in tiles (256), and checks the factor.\n";

int main(int argc, char **argv)
{
    weft_context *const ctx = start(&argc, argv, 2, usage);
    const int64_t n = number(argc, argv, 1, 2000, 1, 1 << 20);
    const int64_t side = number(argc, argv, 2, 256, 1, 8192);
    const int64_t count = (n + side - 1) / side;
    weft_queue *const q = weft_queue_create(ctx, NULL, 0);
    const weft_buffer a = weft_buffer_create(ctx, "a", WEFT_TYPE(double), weft_shape(n, n));
    const weft_buffer statuses =
        weft_buffer_create(ctx, "statuses", WEFT_TYPE(int32_t), weft_shape(count));
    openblas_set_num_threads(1); /* The tasks provide the parallelism. */

    double seconds = 0;
    for (int run = 0; run < 2; run++) { /* the first run loads the libraries */
        cholesky_make_example(q, a, side);
        if (weft_wait(q) != WEFT_OK)
            break;
        const double began = seconds_now();
        cholesky(q, a, statuses, side, false);
        if (weft_wait(q) != WEFT_OK)
            break;
        seconds = run ? seconds_now() - began : 0;
    }
    if (seconds <= 0) {
        (void)fprintf(stderr, "%s\n", weft_error());
        weft_close(ctx);
        return EXIT_FAILURE;
    }

    int32_t status = 0;
    for (int64_t j = 0; j < count && !status; j++)
        weft_get(weft_slice(statuses, weft_span(j, j + 1)), &status);
    const double error = cholesky_error(ctx, q, a, side);
    printf("%.1f ms, %.1f GFLOP/s on %s; the largest error is %.1e\n", 1e3 * seconds,
           pow((double)n, 3) / 3e9 / seconds, weft_queue_device(q), error);
    return finish(ctx, !status && error < 1e-8);
}

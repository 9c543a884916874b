/* Compares the step of the example lbm on the CPU with the same loop under OpenMP. The kernel is
 * built with the usual flags, and the loop with -O3 -march=native. */
#include <sys/mman.h>
#include <unistd.h>

#include "../common/cavity.h"
#include "lbm_openmp.h"

#define ROUNDS rounds_or(5)
enum { N = CAVITY_SIDE, HUGE_PAGE = 2 << 20 };

typedef double plane[N][N];

/* The memory is in huge pages, as Weft's own memory is. */
static plane *at_rest(void)
{
    plane *const f = aligned_alloc(HUGE_PAGE, 9 * sizeof(plane));
    require(f != NULL, "out of memory");
    (void)madvise(f, 9 * sizeof(plane), MADV_HUGEPAGE);
    openmp_rest(N, f);
    return f;
}

static void require_same(weft_buffer ours, plane *theirs)
{
    weft_view view;
    succeed(weft_map(ours, WEFT_READ, &view));
    const double *const values = view.ptr;
    for (int d = 0; d < 9; d++)
        for (int64_t y = 0; y < N; y++)
            for (int64_t x = 0; x < N; x++)
                require(fabs(values[d * view.stride[0] + y * view.stride[1] + x] -
                             theirs[d][y][x]) < 1e-12,
                        "the two flows differ");
    succeed(weft_unmap(ours));
}

int main(void)
{
    weft_context *const context = weft_open("device=cpu");
    const cavity ours = cavity_create(context, weft_queue_create(context, NULL, 0));
    plane *const theirs[] = {at_rest(), at_rest()};
    const double gigabytes = 1e-9 * CAVITY_BYTES;
    double weft[2 + 2 * MOST_ROUNDS], peer[2][1 + MOST_ROUNDS];
    for (int step = 0; step < 2 + 2 * ROUNDS; step++) { /* the first two warm up */
        const int odd = step % 2;
        usleep(50000); /* until OpenMP's threads have stopped spinning */
        const double start = seconds_now();
        cavity_step(&ours, step);
        succeed(weft_wait(ours.queue));
        const double middle = seconds_now();
        openmp_stream_and_collide(odd, N, omega_for(N), theirs[odd], theirs[!odd]);
        peer[odd][step / 2] = gigabytes / (seconds_now() - middle);
        weft[step] = gigabytes / (middle - start);
    }
    require_same(ours.f[0], theirs[0]);
    report_rate("4096 x 4096", "GB/s", median(weft + 2, 2 * ROUNDS), "OpenMP",
                fmax(median(peer[0] + 1, ROUNDS), median(peer[1] + 1, ROUNDS)), 1);
    succeed(weft_close(context));
    free(theirs[0]);
    free(theirs[1]);
    return EXIT_SUCCESS;
}

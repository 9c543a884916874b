/* Compares the tiled Cholesky of examples/ with a single call of the libraries that its tasks use.
 * Each is tried with its best settings. The argument cpu or gpu runs only that part. */
#include "../../../examples/cholesky.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>
#include <unistd.h>
#ifdef HAVE_CUSOLVER
#include <cuda_runtime.h>
#include <cusolverDn.h>
#endif

#include "../common/bench.h"

enum { SIDES = 2, WHOLE_COLUMNS = 1024 };
#define ROUNDS rounds_or(3)

typedef struct {
    weft_context *context;
    weft_queue *host, *queue;
    int64_t n;
    double *matrix; /* on the host */
} rig;

static weft_buffer wrap_matrix(const rig *on)
{
    return weft_buffer_wrap(on->context, "a", WEFT_TYPE(double), weft_shape(on->n, on->n),
                            on->matrix);
}

static void make_on_host(const rig *on, int64_t side)
{
    const weft_buffer a = wrap_matrix(on);
    cholesky_make_example(on->host, a, side);
    succeed(weft_buffer_release(a));
}

static void check_and_release(const rig *on, weft_buffer a)
{
    require(cholesky_error(on->context, on->queue, a, WHOLE_COLUMNS) < 1e-8, "a wrong factor");
    succeed(weft_buffer_release(a));
}

static double time_weft(const rig *on, weft_buffer a, int64_t side, bool flushes)
{
    const weft_buffer verdicts =
        weft_buffer_create(on->context, "verdicts", WEFT_TYPE(int32_t), weft_shape(on->n));
    succeed(weft_wait(on->queue));
    const double start = seconds_now();
    cholesky(on->queue, a, verdicts, side, flushes);
    succeed(weft_wait(on->queue));
    const double seconds = seconds_now() - start;
    succeed(weft_buffer_release(verdicts));
    return seconds;
}

static double weft_on_host_memory(const rig *on, int64_t side)
{
    make_on_host(on, side);
    const weft_buffer a = wrap_matrix(on);
    const double seconds = time_weft(on, a, side, true);
    succeed(weft_buffer_release(a));
    check_and_release(on, wrap_matrix(on));
    return seconds;
}

static void report(const char *title, double weft[SIDES][MOST_ROUNDS], const int64_t *sides,
                   const char *library, double *peer, double target)
{
    int best = 0;
    for (int k = 1; k < SIDES; k++)
        best = median(weft[k], ROUNDS) < median(weft[best], ROUNDS) ? k : best;
    char words[80];
    (void)snprintf(words, sizeof words, "%s, tiles of %d", title, (int)sides[best]);
    const double ours = median(weft[best], ROUNDS), theirs = median(peer, ROUNDS);
    report_cost(words, "ms", 1e3 * ours, library, 1e3 * theirs, target);
}

static void compare_on_the_cpu(rig on)
{
    static const int64_t sides[SIDES] = {256, 384};
    const int threads = (int)strtol(weft_option(on.context, "threads"), NULL, 10);
    on.n = 8192;
    on.queue = on.host;
    on.matrix = weft_host_alloc(on.context, (size_t)(on.n * on.n) * sizeof(double));
    require(on.matrix != NULL, weft_error());
    double weft[SIDES][MOST_ROUNDS], peer[MOST_ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        openblas_set_num_threads(1);
        for (int k = 0; k < SIDES; k++)
            weft[k][round] = weft_on_host_memory(&on, sides[k]);
        make_on_host(&on, WHOLE_COLUMNS);
        openblas_set_num_threads(threads);
        const double start = seconds_now();
        require(!LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)on.n, on.matrix, (int)on.n),
                "dpotrf failed");
        peer[round] = seconds_now() - start;
        usleep(300000); /* until its threads have stopped spinning */
        check_and_release(&on, wrap_matrix(&on));
    }
    report("n = 8192", weft, sides, "OpenBLAS dpotrf", peer, 1);
    succeed(weft_host_free(on.matrix));
}

#ifdef HAVE_CUSOLVER

typedef struct {
    cusolverDnHandle_t handle;
    double *matrix, *workspace;
    int *verdict, workspace_size;
} solver;

static weft_buffer wrap_on_device(const rig *on, const solver *with)
{
    return weft_buffer_wrap_device(on->context, "a", WEFT_TYPE(double), weft_shape(on->n, on->n),
                                   "cuda", with->matrix, NULL);
}

/* Copies in strips, which leaves out nearly all of the upper triangle. */
static void copy_lower(const rig *on, double *to, const double *from)
{
    enum { STRIP = 256 };
    const size_t pitch = (size_t)on->n * sizeof(double);
    for (int64_t j = 0; j < on->n; j += STRIP)
        require(!cudaMemcpy2DAsync(to + j * on->n + j, pitch, from + j * on->n + j, pitch,
                                   (size_t)(on->n - j) * sizeof(double), STRIP, cudaMemcpyDefault,
                                   NULL),
                "a copy failed");
}

static double time_cusolver(const rig *on, const solver *with, bool copies)
{
    const double start = seconds_now();
    if (copies)
        copy_lower(on, with->matrix, on->matrix);
    require(!cusolverDnDpotrf(with->handle, CUBLAS_FILL_MODE_LOWER, (int)on->n, with->matrix,
                              (int)on->n, with->workspace, with->workspace_size, with->verdict),
            "cuSOLVER failed");
    if (copies)
        copy_lower(on, on->matrix, with->matrix);
    require(!cudaDeviceSynchronize(), "cuSOLVER failed");
    return seconds_now() - start;
}

/* `side` is 0 for cuSOLVER. */
static double in_place(const rig *on, const solver *with, int64_t side)
{
    weft_buffer a = wrap_on_device(on, with);
    cholesky_make_example(on->queue, a, side ? side : WHOLE_COLUMNS);
    double seconds = side ? time_weft(on, a, side, false) : 0;
    succeed(weft_buffer_release(a));
    if (!side)
        seconds = time_cusolver(on, with, false);
    check_and_release(on, wrap_on_device(on, with));
    return seconds;
}

static void compare_on_the_gpu(rig on)
{
    static const int64_t sides[SIDES] = {2048, 4096};
    on.n = 32768;
    on.queue = weft_queue_create(on.context, "cuda", 0);
    const size_t size = (size_t)(on.n * on.n) * sizeof(double);
    size_t available = 0, installed = 0;
    if (!on.queue || cudaMemGetInfo(&available, &installed) || available < 3 * size) {
        leave_out("", on.queue ? "it needs 24 GiB on the GPU" : weft_error());
        return;
    }
    solver with;
    on.matrix = weft_host_alloc(on.context, size);
    require(
        on.matrix && !cusolverDnCreate(&with.handle) && !cudaMalloc((void **)&with.matrix, size) &&
            !cusolverDnDpotrf_bufferSize(with.handle, CUBLAS_FILL_MODE_LOWER, (int)on.n,
                                         with.matrix, (int)on.n, &with.workspace_size) &&
            !cudaMalloc((void **)&with.workspace, (size_t)with.workspace_size * sizeof(double)) &&
            !cudaMalloc((void **)&with.verdict, sizeof(int)),
        "cannot set cuSOLVER up");
    double weft[2][SIDES][MOST_ROUNDS], peer[2][MOST_ROUNDS];
    for (int pass = 0; pass <= ROUNDS; pass++) {
        const int round = pass ? pass - 1 : 0; /* the first warms up */
        for (int k = 0; k < SIDES; k++) {
            weft[0][k][round] = in_place(&on, &with, sides[k]);
            weft[1][k][round] = weft_on_host_memory(&on, sides[k]);
        }
        peer[0][round] = in_place(&on, &with, 0);
        make_on_host(&on, WHOLE_COLUMNS);
        peer[1][round] = time_cusolver(&on, &with, true);
        check_and_release(&on, wrap_matrix(&on));
    }
    report("n = 32768 in place", weft[0], sides, "cuSOLVER", peer[0], 0.85);
    report("from pinned memory and back", weft[1], sides, "cuSOLVER and copies", peer[1], 1.2);
    succeed(weft_host_free(on.matrix));
}

#else

static void compare_on_the_gpu(rig on)
{
    (void)on;
    leave_out("", "configure did not find cuSOLVER");
}

#endif

int main(int argc, char **argv)
{
    rig on = {.context = weft_open(NULL)};
    on.host = weft_queue_create(on.context, "cpu", 0);
    require(on.host != NULL, weft_error());
    if (argc < 2 || strcmp(argv[1], "cpu") == 0)
        compare_on_the_cpu(on);
    if (argc < 2 || strcmp(argv[1], "gpu") == 0)
        compare_on_the_gpu(on);
    succeed(weft_close(on.context));
    return EXIT_SUCCESS;
}

/* Runs an upload, three kernels and a download, first with splitting off and then with it on.
 *
 * The program never cuts the data into pieces itself. With splitting on, Weft does so, using the
 * kernels' subscripts. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <weft.h>

enum { EXIT_USAGE = 2, WIDTH = 4096, ROWS_ON_A_GPU = 16384, ROWS_ON_SIM = 1024 };

static const char usage[] =
    "Usage: overlap [DIR]\n"
    "Sharpens a picture with splitting off and on, prints both times, and writes the traces\n"
    "whole.json and split.json to DIR, which is the current folder unless given.\n"
    "It uses the first GPU, or else a simulated one with a slow link.\n";

/* clang-format off */
WEFT_KERNEL(brighten, (i, j), (WEFT_OUT(float, light, i, j), WEFT_IN(float, picture, i, j)),
{
    light[i][j] = sqrtf(picture[i][j]);
})

WEFT_KERNEL(blur, (i, j),
            (WEFT_OUT(float, soft, i, j), WEFT_IN(float, light, WEFT_PERIODIC(i, 1), j)),
{
    const int64_t last = WEFT_EXTENT(light, 0) - 1;
    soft[i][j] = 0.5F * (light[i > 0 ? i - 1 : last][j] + light[i < last ? i + 1 : 0][j]);
})

WEFT_KERNEL(sharpen, (i, j),
            (WEFT_OUT(float, sharp, i, j), WEFT_IN(float, light, i, j), WEFT_IN(float, soft, i, j)),
{
    sharp[i][j] = 2 * light[i][j] - soft[i][j];
})
/* clang-format on */

typedef struct {
    int64_t rows;
    float *picture, *sharp;
} job;

static double milliseconds_now(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Returns the milliseconds until the result is on the host. weft_close reports any failure. */
static double run_once(weft_context *ctx, weft_queue *q, const job *work)
{
    const weft_box all = weft_shape(work->rows, WIDTH);
    const double start = milliseconds_now();
    const weft_buffer picture =
        weft_buffer_wrap(ctx, "picture", WEFT_TYPE(float), all, work->picture);
    const weft_buffer sharp = weft_buffer_wrap(ctx, "sharp", WEFT_TYPE(float), all, work->sharp);
    const weft_buffer light = weft_buffer_create(ctx, "light", WEFT_TYPE(float), all);
    const weft_buffer soft = weft_buffer_create(ctx, "soft", WEFT_TYPE(float), all);

    brighten(q, all, light, picture);
    blur(q, all, soft, light);
    sharpen(q, all, sharp, light, soft);
    weft_event_wait(weft_flush(q, sharp));
    const double time = milliseconds_now() - start;

    weft_buffer_release(picture);
    weft_buffer_release(sharp);
    weft_buffer_release(light);
    weft_buffer_release(soft);
    return time;
}

/* The values are integers, so that every step is exact. */
static float light_at(int64_t i, int64_t j)
{
    return (float)((i * i + 3 * j) % 251);
}

static bool is_right(const job *work)
{
    for (int64_t i = 0; i < work->rows; i++) {
        const int64_t above = (i + work->rows - 1) % work->rows;
        const int64_t below = (i + 1) % work->rows;
        for (int64_t j = 0; j < WIDTH; j++)
            if (fabsf(work->sharp[i * WIDTH + j] - 2 * light_at(i, j) +
                      0.5F * (light_at(above, j) + light_at(below, j))) > 0.01F)
                return false;
    }
    return true;
}

/* The first run compiles the kernels and allocates the device's memory, so only the second is
 * timed. */
static bool show(const job *work, const char *device, const char *folder, bool splits)
{
    char trace[PATH_MAX];
    char options[PATH_MAX + 100];
    (void)snprintf(trace, sizeof trace, "%s/%s.json", folder, splits ? "split" : "whole");
    (void)snprintf(options, sizeof options, "sim_bandwidth=200M,split=%d,trace=%s", splits, trace);
    weft_context *const ctx = weft_open(options);
    weft_queue *const q = weft_queue_create(ctx, device, 0);
    weft_trace_begin(ctx, "first run");
    run_once(ctx, q, work);
    weft_trace_end(ctx);
    memset(work->sharp, 0, (size_t)work->rows * WIDTH * sizeof(float));
    weft_trace_begin(ctx, "timed run");
    const double time = run_once(ctx, q, work);
    weft_trace_end(ctx);
    if (weft_close(ctx) != WEFT_OK || !is_right(work)) {
        (void)fprintf(stderr, "overlap: %s\n", *weft_error() ? weft_error() : "a wrong result");
        return false;
    }
    printf("splitting %-3s %7.1f ms   %s\n", splits ? "on" : "off", time, trace);
    return true;
}

int main(int argc, char **argv)
{
    const char *const folder = argc > 1 ? argv[1] : ".";
    if (argc > 2 || *folder == '-' || strchr(folder, ',')) {
        const bool asked = strcmp(folder, "--help") == 0;
        (void)fprintf(asked ? stdout : stderr, "%s%s", usage,
                      strchr(folder, ',') ? "DIR cannot hold a comma.\n" : "");
        return asked ? EXIT_SUCCESS : EXIT_USAGE;
    }
    if (access(folder, W_OK) != 0) {
        (void)fprintf(stderr, "overlap: cannot write to '%s': %s\n", folder, strerror(errno));
        return EXIT_FAILURE;
    }
    weft_context *const ctx = weft_open("device=auto,trace=off");
    const char *const first = weft_queue_device(weft_queue_create(ctx, NULL, 0));
    const bool has_gpu = first && strcmp(first, "cpu") != 0;
    if (!has_gpu) /* weft_host_alloc pins memory only for open devices */
        weft_queue_create(ctx, "sim", 0);
    job work = {.rows = has_gpu ? ROWS_ON_A_GPU : ROWS_ON_SIM};
    const size_t size = (size_t)work.rows * WIDTH * sizeof(float);
    work.picture = weft_host_alloc(ctx, size);
    work.sharp = weft_host_alloc(ctx, size);
    bool worked = weft_close(ctx) == WEFT_OK && work.picture && work.sharp;
    if (worked) {
        for (int64_t k = 0; k < work.rows * WIDTH; k++)
            work.picture[k] = light_at(k / WIDTH, k % WIDTH) * light_at(k / WIDTH, k % WIDTH);
        const char *const device = has_gpu ? "gpu" : "sim";
        printf("%zu MiB up, three kernels and %zu MiB down, on %s\n", size >> 20, size >> 20,
               device);
        worked = show(&work, device, folder, false) && show(&work, device, folder, true);
    } else {
        (void)fprintf(stderr, "overlap: %s\n", weft_error());
    }
    weft_host_free(work.picture);
    weft_host_free(work.sharp);
    return worked ? EXIT_SUCCESS : EXIT_FAILURE;
}

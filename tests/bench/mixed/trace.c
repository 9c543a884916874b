/* Measures what tracing costs the pipeline of overlap.cu. It runs on the GPU, or else on `sim` with
 * a slow link. */
#include <unistd.h>

#include "../common/stages.h"

#define ROUNDS rounds_or(11)

static void compare(weft_context *const contexts[2], const pipeline *work, const char *device)
{
    double seconds[2][1 + MOST_ROUNDS];
    for (int round = 0; round <= ROUNDS; round++)
        for (int traced = 0; traced < 2; traced++)
            seconds[traced][round] = time_pipeline(contexts[traced], work);
    char title[64];
    (void)snprintf(title, sizeof title, "%s on %s",
                   work->kernels == 1 ? "one kernel" : "three kernels", device);
    report_cost(title, "ms", 1e3 * median(seconds[1] + 1, ROUNDS), "untraced",
                1e3 * median(seconds[0] + 1, ROUNDS), WITHIN(1.02));
}

int main(void)
{
    weft_context *const probe = weft_open("trace=off");
    const bool has_gpu = weft_device_description(probe, "gpu") != NULL;
    const char *const device = has_gpu ? "gpu" : "sim";
    succeed(weft_close(probe));
    char path[64];
    (void)snprintf(path, sizeof path, "bench-trace-%d.json", getpid());
    weft_context *contexts[2];
    for (int traced = 0; traced < 2; traced++) {
        char options[128];
        (void)snprintf(options, sizeof options, "device=%s,sim_bandwidth=200M,trace=%s", device,
                       traced ? path : "off");
        contexts[traced] = weft_open(options);
    }
    const int64_t count = has_gpu ? 1 << 28 : 1 << 22;
    uint32_t *const in = weft_host_alloc(contexts[0], (size_t)count * sizeof *in);
    uint32_t *const out = weft_host_alloc(contexts[0], (size_t)count * sizeof *out);
    require(in && out, weft_error());
    seed(in, count);
    const int32_t rounds = has_gpu ? 600 : 3; /* on an H200, about as long as a transfer */
    compare(contexts, &(pipeline){in, out, count, 1, rounds}, device);
    compare(contexts, &(pipeline){in, out, count, 3, rounds / 3}, device);
    succeed(weft_close(contexts[0]));
    succeed(weft_close(contexts[1]));
    succeed(weft_host_free(in));
    succeed(weft_host_free(out));
    (void)unlink(path);
    return EXIT_SUCCESS;
}

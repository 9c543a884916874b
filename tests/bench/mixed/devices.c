/* Benchmarks of splitting that need no GPU: overlap over a slow simulated link, a stencil shared by
 * two simulated devices, and `any` compared with each device that is present. */
#include <math.h>
#include <string.h>

#include "../common/stages.h"

enum { MOST_DEVICES = 8 };
#define OVERLAP_ROUNDS rounds_or(3)
#define ROUNDS rounds_or(11)

/* ---- Overlap */

enum { COUNT = 1 << 23, STIRS = 2, STAGES = 5 };

/* If `stages` is given, each stage is waited for and timed separately. */
static double run_pipeline(weft_context *context, uint32_t *in, uint32_t *out, double *stages)
{
    weft_queue *const queue = weft_queue_create(context, "sim", 0);
    const weft_box all = weft_shape(COUNT);
    const weft_buffer buffers[] = {weft_buffer_wrap(context, "x", WEFT_TYPE(uint32_t), all, in),
                                   weft_buffer_create(context, "s", WEFT_TYPE(uint32_t), all),
                                   weft_buffer_create(context, "t", WEFT_TYPE(uint32_t), all),
                                   weft_buffer_wrap(context, "y", WEFT_TYPE(uint32_t), all, out)};
    if (stages) { /* The wait after one stage must not do the transfers of another. */
        succeed(weft_buffer_keep_on_device(buffers[0]));
        succeed(weft_buffer_keep_on_device(buffers[3]));
    }
    memset(out, 0, COUNT * sizeof *out);
    const double start = seconds_now();
    for (int stage = !stages; stage < STAGES; stage++) {
        const double stage_start = seconds_now();
        if (stage == 0)
            weft_prefetch(queue, buffers[0]);
        else if (stage == STAGES - 1)
            weft_flush(queue, buffers[3]);
        else
            (stage == 2 ? stir_neighbours : stir)(queue, all, buffers[stage], buffers[stage - 1],
                                                  STIRS);
        if (stages) {
            succeed(weft_wait(queue));
            stages[stage] = seconds_now() - stage_start;
        }
    }
    succeed(weft_queue_destroy(queue));
    const double seconds = seconds_now() - start;
    for (int64_t i = 0; i < COUNT; i++)
        require(out[i] == stirred_thrice(i, COUNT, STIRS), "a wrong result of the pipeline");
    for (size_t k = 0; k < sizeof buffers / sizeof *buffers; k++)
        succeed(weft_buffer_release(buffers[k]));
    return seconds;
}

static void compare_overlap(void)
{
    static uint32_t in[COUNT], out[COUNT];
    seed(in, COUNT);
    weft_context *const split = weft_open("sim_bandwidth=128M");
    weft_context *const whole = weft_open("sim_bandwidth=128M,split=0");
    double together[MOST_ROUNDS], apart[STAGES][MOST_ROUNDS], stages[STAGES];
    for (int round = 0; round < OVERLAP_ROUNDS; round++) {
        together[round] = run_pipeline(split, in, out, NULL);
        run_pipeline(whole, in, out, stages);
        for (int stage = 0; stage < STAGES; stage++)
            apart[stage][round] = stages[stage];
    }
    double longest = 0;
    for (int stage = 0; stage < STAGES; stage++)
        longest = fmax(longest, 1e3 * median(apart[stage], OVERLAP_ROUNDS));
    const double weft = 1e3 * median(together, OVERLAP_ROUNDS);
    report_cost("32 MiB up, three kernels and down, on a slow sim", "ms", weft, "the longest stage",
                longest, WITHIN(1.25));
    succeed(weft_close(split));
    succeed(weft_close(whole));
}

/* ---- Workloads for several devices. Each returns a checksum. */

typedef struct {
    const char *title;
    uint32_t (*run)(weft_context *, weft_queue *, int64_t size, int steps);
    int64_t size;
    int steps;
} workload;

static uint32_t checksum(weft_buffer buffer, int64_t row_length, int64_t rows)
{
    uint32_t sum = 0;
    weft_view view;
    const weft_buffer column =
        rows ? weft_slice(buffer, weft_span(0, rows, row_length / 2, row_length / 2 + 1))
             : weft_slice(buffer, weft_shape(row_length));
    succeed(weft_map(column, WEFT_READ, &view));
    for (int64_t k = 0; k < view.extent[0]; k++)
        sum = 31 * sum + ((const uint32_t *)view.ptr)[k * view.stride[0]];
    succeed(weft_unmap(column));
    return sum;
}

/* clang-format off */
WEFT_KERNEL(sow, (i, j), (WEFT_OUT(uint32_t, to, i, j)),
{
    to[i][j] = SEED_AT(i * WEFT_EXTENT(to, 1) + j);
})
/* clang-format on */

static uint32_t stencil_loop(weft_context *context, weft_queue *queue, int64_t side, int steps)
{
    const weft_box all = weft_shape(side, side);
    const weft_buffer grids[] = {weft_buffer_create(context, "u", WEFT_TYPE(uint32_t), all),
                                 weft_buffer_create(context, "v", WEFT_TYPE(uint32_t), all)};
    sow(queue, all, grids[0]);
    for (int step = 0; step < steps; step++)
        spread(queue, all, grids[1 - step % 2], grids[step % 2]);
    const uint32_t sum = checksum(grids[steps % 2], side, side);
    succeed(weft_buffer_release(grids[0]));
    succeed(weft_buffer_release(grids[1]));
    return sum;
}

static uint32_t heavy_loop(weft_context *context, weft_queue *queue, int64_t count, int steps)
{
    const weft_buffer x = weft_buffer_create(context, "x", WEFT_TYPE(uint32_t), weft_shape(count));
    for (int step = 0; step < steps; step++)
        stir(queue, weft_shape(count), x, x, 16);
    const uint32_t sum = checksum(x, 1024, 0);
    succeed(weft_buffer_release(x));
    return sum;
}

static int stir_one(const weft_frame *frame)
{
    uint32_t *const value = frame->view[0].ptr;
    *value = stirred(*value, *(const int32_t *)frame->args);
    return 0;
}

static uint32_t task_chain(weft_context *context, weft_queue *queue, int64_t rounds, int steps)
{
    static const weft_task task = {.name = "stir_one", .cpu = stir_one};
    const weft_buffer x = weft_buffer_create(context, "x", WEFT_TYPE(uint32_t), weft_shape(1));
    const int32_t args = (int32_t)rounds;
    for (int step = 0; step < steps; step++)
        weft_submit(queue, &task, &args, sizeof args, weft_update(x));
    const uint32_t sum = checksum(x, 1, 0);
    succeed(weft_buffer_release(x));
    return sum;
}

/* ---- Two devices */

static int64_t bytes_moved(weft_context *context)
{
    return weft_counter(context, "bytes_up") + weft_counter(context, "bytes_down") +
           weft_counter(context, "bytes_peer");
}

static void count_halo_bytes(void)
{
    enum { SIDE = 2048, STEPS = 101 };
    static uint32_t grid[SIDE * SIDE];
    seed(grid, (int64_t)SIDE * SIDE);
    weft_context *const context = weft_open("sim=2");
    weft_queue *const queue = weft_queue_create(context, "sim:0+sim:1", 0);
    const weft_box all = weft_shape(SIDE, SIDE);
    const weft_buffer grids[] = {weft_buffer_wrap(context, "u", WEFT_TYPE(uint32_t), all, grid),
                                 weft_buffer_create(context, "v", WEFT_TYPE(uint32_t), all)};
    succeed(weft_buffer_keep_on_device(grids[0]));
    succeed(weft_event_wait(spread(queue, all, grids[1], grids[0])));
    const int64_t at_first = bytes_moved(context);
    for (int step = 1; step < STEPS; step++)
        spread(queue, all, grids[1 - step % 2], grids[step % 2]);
    succeed(weft_wait(queue));
    const double each = (double)(bytes_moved(context) - at_first) / (STEPS - 1) / 1024;
    const double halo = 2.0 * SIDE * sizeof(uint32_t) / 1024;
    require(checksum(grids[STEPS % 2], SIDE, SIDE) ==
                stencil_loop(context, weft_queue_create(context, "cpu", 0), SIDE, STEPS),
            "a wrong result of the shared stencil");
    report_cost("moved by a stencil's step on two sims", "KiB", each, "its halo", halo, 1);
    succeed(weft_close(context));
}

/* ---- any */

/* Each contender has a context of its own, so `any` learns nothing from the others. */
static void compare_any(const workload *work, const char *options)
{
    weft_context *contexts[MOST_DEVICES + 1] = {weft_open(options)};
    weft_queue *queues[MOST_DEVICES + 1] = {weft_queue_create(contexts[0], "any", 0)};
    int count = 1;
    for (const char *name;
         count <= MOST_DEVICES && (name = weft_device_name(contexts[0], count - 1)); count++) {
        contexts[count] = weft_open(options);
        queues[count] = weft_queue_create(contexts[count], name, 0);
    }
    /* After a slow contender's turn the threads have gone to sleep, and the next turn takes twice
     * as long. So a sample is the mean of two turns, one in each order of the contenders. */
    double samples[MOST_DEVICES + 1][MOST_ROUNDS] = {{0}};
    uint32_t sums[MOST_DEVICES + 1];
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < 2 * count; turn++) {
            const int k = turn < count ? turn : 2 * count - 1 - turn;
            const double start = seconds_now();
            sums[k] = work->run(contexts[k], queues[k], work->size, work->steps);
            samples[k][round] += 1e3 * (seconds_now() - start) / 2;
            require(sums[k] == sums[0], "the devices disagree");
        }
    }
    int best = 1;
    for (int k = 1; k < count; k++)
        best = median(samples[k], ROUNDS) < median(samples[best], ROUNDS) ? k : best;
    char title[80];
    (void)snprintf(title, sizeof title, "any: %s", work->title);
    const double any = median(samples[0], ROUNDS), single = median(samples[best], ROUNDS);
    report_cost(title, "ms", any, weft_queue_device(queues[best]), single, WITHIN(1.1));
    for (int k = 0; k < count; k++)
        succeed(weft_close(contexts[k]));
}

int main(void)
{
    static const workload workloads[] = {
        {"empty tasks", task_chain, 0, 50000},
        {"tasks of 50 us", task_chain, 30000, 500},
        {"stencil, 16 x 16", stencil_loop, 16, 10000},
        {"stencil, 256 x 256", stencil_loop, 256, 1000},
        {"stencil, 4096 x 4096", stencil_loop, 4096, 20},
        {"arithmetic, 4M elements", heavy_loop, 1 << 22, 5},
    };
    compare_overlap();
    count_halo_bytes();

    weft_context *const probe = weft_open(NULL);
    const bool has_gpu = weft_device_description(probe, "gpu") != NULL;
    succeed(weft_close(probe));
    for (size_t k = 0; k < sizeof workloads / sizeof *workloads; k++)
        compare_any(&workloads[k], has_gpu ? "" : "sim=2");
    return EXIT_SUCCESS;
}

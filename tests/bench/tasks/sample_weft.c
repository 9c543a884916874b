/* The patterns on Weft, with one buffer for each cell. */
#include <stdio.h>
#include <weft.h>

#include "../common/timing.h"
#include "patterns.h"
#include "sampler.h"

static weft_queue *queue;
static weft_buffer buffers[CELL_COUNT], values;

/* clang-format off */
WEFT_KERNEL(add_one, (i), (WEFT_INOUT(double, x, i)), { x[i] += 1; })
/* clang-format on */

/* On the CPU a wrapped buffer is the cell itself. */
static int cell_body(const weft_frame *frame)
{
    run_task(*(const uint64_t *)frame->args);
    return 0;
}

static void submit_task(uint64_t index)
{
    static const weft_task cell_task = {.name = "cell", .cpu = cell_body};
    const task_cells task = cells_of_task(index);
    weft_access accesses[1 + MAX_READS];
    accesses[0] = task.write_only ? weft_write(buffers[task.out]) : weft_update(buffers[task.out]);
    for (uint32_t k = 0; k < task.read_count; k++)
        accesses[1 + k] = weft_read(buffers[task.in[k]]);
    weft_submit_list(queue, &cell_task, &index, sizeof index, accesses, 1 + task.read_count);
}

static void launch_loop(uint64_t index)
{
    (void)index;
    add_one(queue, weft_shape(LOOP_LENGTH), values);
}

static void wait_for_all(void)
{
    if (weft_wait(queue) != WEFT_OK)
        fail(weft_error());
}

/* The first replay computes the edges, so it is not timed. */
static void time_replay(sample *taken)
{
    weft_record_begin(queue);
    for (uint64_t index = 0; index < taken->count; index++)
        submit_task(index);
    weft_graph *const graph = weft_record_end(queue);
    weft_replay(queue, graph);
    wait_for_all();
    pattern_restart();
    const double start = seconds_now();
    weft_replay(queue, graph);
    wait_for_all();
    taken->seconds = seconds_now() - start;
    taken->submitted = taken->count;
}

void take_sample(sample *taken)
{
    if (taken->replays && taken->loops)
        decline("only tasks are replayed here");
    char options[48];
    (void)snprintf(options, sizeof options, "device=cpu,threads=%d", taken->threads);
    weft_context *const context = weft_open(options);
    if (!context)
        fail(weft_error());
    queue = weft_queue_create(context, "cpu", 0);
    values = weft_buffer_wrap(context, "values", WEFT_TYPE(double), weft_shape(LOOP_LENGTH),
                              loop_values);
    for (uint32_t k = 0; k < CELL_COUNT; k++)
        buffers[k] =
            weft_buffer_wrap(context, "cell", WEFT_TYPE(uint64_t), weft_shape(1), &cells[k].value);
    if (taken->replays)
        time_replay(taken);
    else
        drive(taken, taken->loops ? launch_loop : submit_task, wait_for_all);
    if (weft_close(context) != WEFT_OK)
        fail(weft_error());
}

/* The patterns on Weft, with one buffer for each cell. */
#include <stdio.h>
#include <weft.h>

#include "patterns.h"
#include "timing.h"

static weft_buffer buffers[CELL_COUNT];

/* On the CPU a wrapped buffer is the cell itself. */
static int cell_body(const weft_frame *frame)
{
    run_task(*(const uint64_t *)frame->args);
    return 0;
}

static void submit(weft_queue *queue, uint64_t index)
{
    static const weft_task cell_task = {.name = "cell", .cpu = cell_body};
    const task_cells task = cells_of_task(index);
    weft_access accesses[1 + MAX_READS];
    accesses[0] = task.write_only ? weft_write(buffers[task.out]) : weft_update(buffers[task.out]);
    for (uint32_t k = 0; k < task.read_count; k++)
        accesses[1 + k] = weft_read(buffers[task.in[k]]);
    weft_submit_list(queue, &cell_task, &index, sizeof index, accesses, 1 + task.read_count);
}

static double report_failure(void)
{
    fprintf(stderr, "tasks: %s\n", weft_error());
    return -1;
}

static weft_graph *record(weft_queue *queue, uint64_t tasks)
{
    weft_record_begin(queue);
    for (uint64_t index = 0; index < tasks; index++)
        submit(queue, index);
    weft_graph *const graph = weft_record_end(queue);
    weft_event_wait(weft_replay(queue, graph));
    pattern_restart();
    return graph;
}

static double time_tasks(uint64_t tasks, int threads, bool replays)
{
    char options[32];
    snprintf(options, sizeof options, "threads=%d", threads);
    weft_context *context = weft_open(options);
    if (!context)
        return report_failure();
    weft_queue *queue = weft_queue_create(context, "cpu", 0);
    for (uint32_t k = 0; k < CELL_COUNT; k++)
        buffers[k] =
            weft_buffer_wrap(context, "cell", WEFT_TYPE(uint64_t), weft_shape(1), &cells[k].value);

    weft_graph *const graph = replays ? record(queue, tasks) : NULL;
    const double start = seconds_now();
    if (replays)
        weft_replay(queue, graph);
    for (uint64_t index = 0; index < tasks && !replays; index++)
        submit(queue, index);
    const weft_status status = weft_wait(queue);
    const double seconds = seconds_now() - start;

    return weft_close(context) == WEFT_OK && status == WEFT_OK ? seconds : report_failure();
}

double time_weft(uint64_t tasks, int threads)
{
    return time_tasks(tasks, threads, false);
}

double time_replay(uint64_t tasks, int threads)
{
    return time_tasks(tasks, threads, true);
}

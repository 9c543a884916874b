/* Small programs that together take every path through the library. */
#include "trial.h"

static slice rows(array *of, int64_t lo, int64_t hi)
{
    slice part = whole(of);
    part.box.dim[0] = (struct weft_interval){lo, hi};
    return part;
}

static slice patch(array *of, int64_t row, int64_t column, int64_t side)
{
    return (slice){of, weft_span(row, row + side, column, column + side)};
}

static void run(weft_queue *queue, step_kind kind, slice to, slice from)
{
    try_step(queue, step_of(kind, to, from));
}

static void tasks(void)
{
    weft_queue *const on = try_queue(NULL, 0), *const host = try_queue("cpu", WEFT_IN_ORDER);
    array *const a = try_wrapped(weft_shape(40)), *const b = try_created(weft_shape(40));
    for (int k = 0; k < 6; k++)
        run(on, TASK_WRITE, rows(b, 6 * k, 6 * k + 8), whole(a));
    run(host, TASK_UPDATE, whole(a), whole(b));
    for (int k = 0; k < 3; k++)
        run(host, TASK_COMMUTE, rows(b, 0, 20), rows(a, k, k + 9));
    step with_scratch = step_of(TASK_UPDATE, whole(b), whole(a));
    with_scratch.salt |= 1 << 16;
    try_step(on, with_scratch);
    try_wait(host);
    try_get(whole(b));
    run(on, TASK_UPDATE, whole(a), whole(b));
}

static void kernels(void)
{
    weft_queue *const on = try_queue(NULL, 0);
    array *const a = try_wrapped(weft_shape(12, 12)), *const b = try_created(weft_shape(12, 12));
    run(on, STENCIL, whole(b), whole(a));
    run(on, MIX, patch(a, 2, 3, 6), patch(b, 5, 1, 6));
    run(on, SUM, patch(b, 0, 0, 1), whole(a));
    run(on, COPY, patch(b, 6, 6, 4), patch(a, 1, 1, 4));
    run(on, FILL, patch(a, 7, 0, 3), patch(a, 7, 0, 3));
    run(on, FLUSH, whole(a), whole(a));
    try_get(whole(b));
    run(on, PERIODIC, whole(a), whole(b));
}

static void host_access(void)
{
    weft_queue *const on = try_queue(NULL, 0);
    array *const a = try_wrapped(weft_shape(10, 10)), *const b = try_created(weft_shape(20, 20));
    try_put(patch(b, 3, 3, 5));
    run(on, PREFETCH, whole(a), whole(a));
    run(on, MIX, whole(a), patch(b, 0, 0, 10));
    try_map(patch(a, 2, 2, 6));
    run(on, MIX, patch(b, 4, 4, 10), whole(a));
    try_get(patch(b, 0, 0, 20));
    try_release(a);
    try_release(b);
}

static void layouts(void)
{
    weft_queue *const on = try_queue(NULL, 0);
    array *const a = try_wrapped(weft_shape(9, 7)), *const b = try_created(weft_shape(9, 7));
    went_well(weft_buffer_set_layout(a->handle, NULL, (const int32_t[]){1, 0}));
    run(on, STENCIL, whole(b), whole(a));
    run(on, MIX, whole(a), whole(b));
    run(on, TASK_UPDATE, whole(a), whole(b));
    run(on, MIX, whole(a), whole(b));
}

static void pipeline(void)
{
    weft_queue *const on = try_queue(NULL, 0);
    array *const a = try_wrapped(weft_shape(24, 32)), *const b = try_created(weft_shape(24, 32));
    run(on, STENCIL, rows(b, 0, 20), rows(a, 0, 20));
    run(on, PERIODIC, whole(a), whole(b));
    run(on, MAXIMUM, patch(b, 23, 0, 1), rows(a, 0, 8));
    try_get(whole(b));
    run(on, MIX, rows(a, 4, 24), rows(b, 0, 20));
}

static void several_devices(void)
{
    weft_queue *const on = try_queue(NULL, 0), *const other = try_queue("sim:1", 0);
    weft_queue *const both = try_queue(text_of("cpu+%s", device), 0);
    array *const a = try_wrapped(weft_shape(60)), *const b = try_created(weft_shape(60));
    run(on, STENCIL, whole(b), whole(a));
    run(other, MIX, whole(a), whole(b));
    run(both, REVERSED, whole(b), whole(a));
    try_get(whole(b));
}

static void patterns(void)
{
    weft_queue *const on = try_queue(NULL, 0);
    array *const a = try_wrapped(weft_shape(300)), *const b = try_created(weft_shape(300));
    run(on, SCAN, whole(b), whole(a));
    run(on, SORT, rows(b, 10, 250), rows(b, 10, 250));
    try_get(whole(b));
    run(on, SORT, whole(a), whole(a));
}

static void replays(void)
{
    const weft_box shape = weft_shape(24, 16);
    weft_queue *const on = try_queue(NULL, 0);
    array *const a = try_wrapped(shape), *const b = try_created(shape);
    graph loop;
    try_record_begin(&loop, on);
    array *const between = try_temporary(&loop, shape);
    run(on, STENCIL, whole(between), whole(a));
    run(on, MIX, whole(b), whole(between));
    run(on, STENCIL, whole(a), whole(b));
    try_record_end(on);
    try_replay(&loop, on, 1);
    try_amend(&loop, on, 2);
    try_replay(&loop, on, 3);
    try_get(whole(b));
}

/* The task and the flush cut the recording into several partitions. */
static void mixed_replays(void)
{
    weft_queue *const on = try_queue(NULL, 0);
    array *const a = try_wrapped(weft_shape(30)), *const b = try_created(weft_shape(30));
    graph loop;
    try_record_begin(&loop, on);
    run(on, MIX, rows(b, 0, 20), rows(a, 5, 25));
    run(on, TASK_UPDATE, rows(a, 0, 10), whole(b));
    run(on, FLUSH, whole(a), whole(a));
    run(on, SUM, rows(b, 29, 30), whole(a));
    run(on, SCAN, rows(a, 0, 20), rows(b, 0, 20));
    try_record_end(on);
    try_replay(&loop, on, 2);
    try_get(whole(b));
    weft_graph_destroy(loop.handle);
}

/* The transfers are large enough to be staged, and in the end to be pinned. */
static void large_transfers(void)
{
    enum { COUNT = 270000, STAGED = 20000 };
    weft_queue *const on = try_queue(NULL, 0);
    array *const a = try_wrapped(weft_shape(STAGED));
    const weft_buffer large =
        weft_buffer_create(ctx, "large", WEFT_TYPE(int32_t), weft_shape(COUNT));
    run(on, MIX, whole(a), whole(a));
    for (int k = 0; k < 4 && went_well(large.status); k++) {
        went_well(fill(on, large, k).status);
        went_well(weft_flush(on, large).status);
    }
    try_wait(on);
}

static void host_memory(void)
{
    void *const pinned = weft_host_alloc(ctx, 4096);
    went_well(pinned ? weft_host_free(pinned) : WEFT_ERR_NO_MEMORY);
}

static void random_steps(void)
{
    seed_random(setting("WEFT_TEST_SEED", 0));
    small = true;
    const int rank = (int)random_between(1, FULL_RANK);
    weft_queue *const queues[] = {try_queue(NULL, 0), try_queue("cpu", 0)};
    array *arrays[ARRAYS];
    for (int k = 0; k < ARRAYS; k++)
        arrays[k] = one_in(2) ? try_wrapped(random_shape(rank)) : try_created(random_shape(rank));
    for (int k = 0; k < 10; k++)
        try_step(queues[one_in(4)], random_step(arrays, ARRAYS, false));
}

TEST_EVERYWHERE(tasks_survive_each_fault)
{
    sweep((scenario){tasks, "", OPENS});
}

TEST_EVERYWHERE(kernels_reductions_and_moves_survive_each_fault)
{
    sweep((scenario){kernels, "", 0});
}

TEST_EVERYWHERE(maps_gets_puts_and_releases_survive_each_fault)
{
    sweep((scenario){host_access, "", 0});
}

TEST_OFF_CPU(layouts_survive_each_fault)
{
    sweep((scenario){layouts, "", 0});
}

TEST_EVERYWHERE(split_launches_survive_each_fault)
{
    sweep((scenario){pipeline, "chunk=300", 0});
}

TEST_OFF_CPU(streaming_and_eviction_survive_each_fault)
{
    sweep((scenario){pipeline, "device_memory=5K", EVICTS});
}

TEST_OFF_CPU(launches_on_several_devices_survive_each_fault)
{
    sweep((scenario){several_devices, "sim=2,chunk=20", 0});
}

TEST_EVERYWHERE(scans_and_sorts_survive_each_fault)
{
    sweep((scenario){patterns, "", 0});
}

TEST_EVERYWHERE(fused_and_tiled_replays_survive_each_fault)
{
    sweep((scenario){replays, "cache_block=256", 0});
}

TEST_EVERYWHERE(replays_of_tasks_and_flushes_survive_each_fault)
{
    sweep((scenario){mixed_replays, "", 0});
}

TEST_OFF_CPU(streamed_replays_survive_each_fault)
{
    sweep((scenario){replays, "device_memory=3K", EVICTS});
}

TEST_OFF_CPU(staged_and_pinned_transfers_survive_each_fault)
{
    sweep((scenario){large_transfers, "", 0});
}

TEST_EVERYWHERE(a_block_of_host_memory_survives_each_fault)
{
    sweep((scenario){host_memory, "", IS_SHORT});
}

TEST_EVERYWHERE(a_traced_program_survives_each_fault)
{
    sweep((scenario){kernels, "trace=/dev/null", OPENS});
    sweep((scenario){replays, "trace=/dev/null", 0});
}

TEST_EVERYWHERE(a_checked_program_survives_each_fault)
{
    sweep((scenario){kernels, "check=1", 0});
}

TEST_EVERYWHERE(random_steps_survive_each_fault)
{
    sweep((scenario){random_steps, "", 0});
}

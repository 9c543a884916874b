/* After a wait, the wrapped memory that the awaited work used belongs to the program again. */
#include <pthread.h>

#include "../support/fixtures.h"

enum { COUNT = 64, BYTES = COUNT * (int)sizeof(int32_t), HALF = COUNT / 2 };

/* This is more submissions than Weft tracks individually. */
enum { VERY_MANY = 70000 };

/* On the CPU no bytes are transferred. */
static int64_t off_cpu(int64_t bytes)
{
    return strcmp(device, "cpu") == 0 ? 0 : bytes;
}

#define CHECK_MOVED(up, down)                                                                      \
    (CHECK_EQ(weft_counter(ctx, "bytes_up"), off_cpu(up)),                                         \
     CHECK_EQ(weft_counter(ctx, "bytes_down"), off_cpu(down)))

/* Returns whether element k is scale * k + offset, for each k from `lo` to `hi`. */
static bool is_line(const int32_t *host, int32_t lo, int32_t hi, int32_t scale, int32_t offset)
{
    for (int32_t k = lo; k < hi; k++)
        if (host[k] != scale * k + offset)
            return false;
    return true;
}

static void set_ramp(int32_t *host, int32_t lo, int32_t hi, int32_t offset)
{
    for (int32_t k = lo; k < hi; k++)
        host[k] = k + offset;
}

typedef struct {
    int32_t *host;
    weft_buffer buffer;
} wrapped;

static wrapped wrapped_ramp(void)
{
    int32_t *const host = ramp_memory(COUNT);
    return (wrapped){host, wrap(host, weft_shape(COUNT))};
}

enum { WAYS_TO_WAIT = 8 };

static weft_status wait_somehow(int way, weft_queue *queue, weft_event event)
{
    int code = 0;
    weft_status status = WEFT_ERR_TIMEOUT;
    switch (way) {
    case 0:
        return weft_wait(queue);
    case 1:
        return weft_wait_for(queue, 1e6);
    case 2:
        return weft_event_wait(event);
    case 3:
        return weft_event_wait_for(event, 1e6);
    case 4:
        return weft_event_code(event, &code);
    case 5:
        return weft_queue_destroy(queue);
    default:
        while (status == WEFT_ERR_TIMEOUT)
            status = way == 6 ? weft_wait_for(queue, 0) : weft_event_wait_for(event, 0);
        return status;
    }
}

TEST_EVERYWHERE(after_each_kind_of_wait_the_program_reads_and_writes_the_memory)
{
    const wrapped x = wrapped_ramp();
    for (int way = 0; way < WAYS_TO_WAIT; way++) {
        weft_queue *const queue = weft_queue_create(ctx, device, 0);
        set_ramp(x.host, 0, COUNT, 100 * way);
        CHECK_OK(wait_somehow(way, queue, kernel_add(queue, x.buffer, 1)));
        CHECK(is_line(x.host, 0, COUNT, 1, 100 * way + 1));
        CHECK_MOVED((way + 1) * BYTES, (way + 1) * BYTES);
    }
}

TEST_EVERYWHERE(memory_that_was_only_read_is_not_downloaded_and_may_be_written)
{
    const wrapped x = wrapped_ramp();
    const weft_buffer y = zeros(weft_shape(COUNT));
    kernel_double(q, y, x.buffer);
    CHECK_OK(weft_wait(q));
    CHECK_MOVED(BYTES, 0);
    set_ramp(x.host, 0, COUNT, 5);
    kernel_double(q, y, x.buffer);
    CHECK(is_line(contents(y), 0, COUNT, 2, 10));
    CHECK_MOVED(2 * BYTES, BYTES);
}

TEST_EVERYWHERE(only_the_boxes_that_were_used_are_transferred_and_only_once)
{
    const wrapped x = wrapped_ramp();
    kernel_add(q, part(x.buffer, 8, 16), 1);
    fill(q, part(x.buffer, 40, 44), 7);
    weft_flush(q, part(x.buffer, 8, 12));
    for (int round = 0; round < 2; round++) {
        CHECK_OK(weft_wait(q));
        CHECK_MOVED(8 * 4, 12 * 4);
    }
    CHECK(is_line(x.host, 0, 8, 1, 0) && is_line(x.host, 8, 16, 1, 1));
    CHECK(is_line(x.host, 16, 40, 1, 0) && is_line(x.host, 40, 44, 0, 7));
}

TEST_EVERYWHERE(a_wait_leaves_the_finished_work_of_other_queues_and_events)
{
    const wrapped x = wrapped_ramp(), y = wrapped_ramp();
    weft_queue *const other = weft_queue_create(ctx, device, 0);
    const weft_event events[] = {kernel_add(other, y.buffer, 1),
                                 kernel_add(q, part(x.buffer, 0, HALF), 2),
                                 kernel_add(q, part(x.buffer, HALF, COUNT), 3)};
    for (size_t k = 0; k < COUNT_OF(events); k++)
        CHECK(finishes(events[k]));
    CHECK_MOVED(2 * BYTES, 0); /* A query transfers nothing. */
    CHECK_OK(weft_event_wait(events[2]));
    CHECK(is_line(x.host, HALF, COUNT, 1, 3));
    CHECK_MOVED(2 * BYTES, BYTES / 2);
    CHECK_OK(weft_wait(q));
    CHECK(is_line(x.host, 0, HALF, 1, 2));
    CHECK_MOVED(2 * BYTES, BYTES);
    CHECK_OK(weft_wait(other));
    CHECK(is_line(y.host, 0, COUNT, 1, 1));
    CHECK_MOVED(2 * BYTES, 2 * BYTES);
}

enum { BY_READING, BY_OVERWRITING, BY_A_CPU_TASK, BY_ORDER, BY_QUEUE, BY_POLICY, WAYS_TO_FOLLOW };

/* `first` is a submission on `queue` that has used `between`. */
static weft_event follow_somehow(int way, weft_queue *queue, weft_event first, weft_buffer between)
{
    const weft_buffer result = zeros(weft_shape(COUNT));
    weft_queue *const other = weft_queue_create(ctx, way == BY_A_CPU_TASK ? "cpu" : device, 0);
    switch (way) {
    case BY_READING:
        return kernel_double(other, result, between);
    case BY_OVERWRITING:
        return fill(other, between, 1);
    case BY_A_CPU_TASK:
        task_add(other, between, 1);
        task_add(other, between, 1);
        return task_nothing(other, weft_read(between));
    case BY_ORDER:
        return fill(queue, result, 1);
    case BY_QUEUE:
        CHECK_OK(weft_queue_after(other, first));
        return fill(other, result, 1);
    default:
        return fill(weft_with(other, (weft_policy){.after = &first, .after_count = 1}), result, 1);
    }
}

TEST_EVERYWHERE(an_events_wait_covers_the_work_that_it_follows_even_if_that_had_finished)
{
    for (int way = 0; way < WAYS_TO_FOLLOW; way++) {
        weft_queue *const queue = weft_queue_create(ctx, device, way == BY_ORDER);
        const wrapped x = wrapped_ramp();
        const weft_buffer between = zeros(weft_shape(COUNT));
        kernel_add(queue, x.buffer, 1);
        const weft_event first = way == BY_OVERWRITING ? kernel_double(queue, x.buffer, between)
                                                       : kernel_double(queue, between, x.buffer);
        CHECK(finishes(first));
        CHECK_OK(weft_event_wait(follow_somehow(way, queue, first, between)));
        CHECK(way == BY_OVERWRITING ? is_line(x.host, 0, COUNT, 0, 0)
                                    : is_line(x.host, 0, COUNT, 1, 1));
        set_ramp(x.host, 0, COUNT, 9);
        kernel_double(queue, between, x.buffer);
        CHECK(is_line(contents(between), 0, COUNT, 2, 18));
    }
}

TEST_EVERYWHERE(a_box_that_unfinished_work_uses_is_left_for_the_wait_for_that_work)
{
    const wrapped x = wrapped_ramp();
    weft_queue *const other = weft_queue_create(ctx, device, 0);
    gate *const closed = gate_create();
    kernel_add(q, x.buffer, 1);
    weft_queue_after(other, task_await(weft_queue_create(ctx, "cpu", 0), closed, unrelated()));
    kernel_double(other, zeros(weft_shape(HALF)), part(x.buffer, HALF, COUNT));
    CHECK_OK(weft_wait(q));
    CHECK(is_line(x.host, 0, HALF, 1, 1));
    CHECK_MOVED(BYTES, BYTES / 2);
    set_ramp(x.host, 0, HALF, 2);
    gate_open(closed);
    CHECK_OK(weft_wait(other));
    CHECK(is_line(x.host, HALF, COUNT, 1, 1));
    CHECK_MOVED(BYTES, BYTES);
    set_ramp(x.host, HALF, COUNT, 2);
    kernel_add(q, x.buffer, 1);
    CHECK(is_line(contents(x.buffer), 0, COUNT, 1, 3));
}

TEST_EVERYWHERE(a_box_that_is_mapped_is_left_for_a_later_wait)
{
    const wrapped x = wrapped_ramp();
    weft_view view;
    kernel_add(q, x.buffer, 1);
    CHECK_OK(weft_map(part(x.buffer, 0, HALF), WEFT_READ, &view));
    CHECK_OK(weft_wait(q));
    CHECK(is_line(x.host, HALF, COUNT, 1, 1));
    CHECK_OK(weft_unmap(part(x.buffer, 0, HALF)));
    CHECK_OK(weft_wait(q));
    CHECK_MOVED(BYTES, BYTES);
    set_ramp(x.host, 0, COUNT, 2);
    kernel_add(q, x.buffer, 1);
    CHECK(is_line(contents(x.buffer), 0, COUNT, 1, 3));
}

TEST_OFF_CPU(a_wait_for_the_cpu_gives_back_what_a_device_has_used_since)
{
    for (int has_queue_at_first = 0; has_queue_at_first < 2; has_queue_at_first++) {
        reopen("device=cpu");
        weft_queue *on_device = has_queue_at_first ? weft_queue_create(ctx, device, 0) : NULL;
        weft_queue *const host = weft_queue_create(ctx, "cpu", 0);
        const wrapped x = wrapped_ramp();
        task_add(host, x.buffer, 1);
        on_device = on_device ? on_device : weft_queue_create(ctx, device, 0);
        CHECK(finishes(kernel_add(on_device, x.buffer, 1)));
        CHECK_OK(weft_wait(host));
        CHECK(is_line(x.host, 0, COUNT, 1, 2));
        CHECK_MOVED(BYTES, BYTES);
    }
}

TEST_OFF_CPU(a_get_leaves_the_data_on_the_device_and_moves_nothing_else)
{
    const wrapped x = wrapped_ramp(), y = wrapped_ramp();
    kernel_add(q, x.buffer, 1);
    kernel_double(q, y.buffer, x.buffer);
    CHECK(is_line(contents(y.buffer), 0, COUNT, 2, 2));
    CHECK(finishes(kernel_double(q, x.buffer, y.buffer)));
    CHECK_MOVED(BYTES, BYTES);
}

TEST_OFF_CPU(kept_and_constant_buffers_stay_on_the_device)
{
    const wrapped x = wrapped_ramp();
    const weft_buffer table = weft_buffer_wrap_const(ctx, "table", WEFT_TYPE(int32_t),
                                                     weft_shape(COUNT), ramp_memory(COUNT), NULL);
    kernel_add(q, x.buffer, 1);
    CHECK_OK(weft_buffer_keep_on_device(x.buffer));
    for (int round = 0; round < 3; round++) {
        kernel_double(q, x.buffer, table);
        CHECK_OK(weft_event_wait(kernel_add(q, x.buffer, 1)));
        CHECK_OK(weft_wait(q));
    }
    CHECK_MOVED(2 * BYTES, 0);
    CHECK_OK(weft_buffer_release(x.buffer));
    CHECK(is_line(x.host, 0, COUNT, 2, 1));
}

TEST_SIM(wrapped_device_memory_is_not_written_by_a_wait)
{
    int32_t *const memory = ramp_memory(COUNT);
    const weft_buffer x = weft_buffer_wrap_device(ctx, "x", WEFT_TYPE(int32_t), weft_shape(COUNT),
                                                  device, memory, NULL);
    weft_queue *const host = weft_queue_create(ctx, "cpu", 0);
    kernel_add(host, x, 1);
    CHECK_OK(weft_wait(host));
    CHECK_MOVED(0, BYTES);
    CHECK(is_line(memory, 0, COUNT, 1, 0));
}

TEST(only_a_whole_living_buffer_can_be_kept)
{
    const wrapped x = wrapped_ramp();
    CHECK_INVALID(weft_buffer_keep_on_device(part(x.buffer, 0, HALF)));
    CHECK_ERROR_SAYS("weft_buffer_keep_on_device: a slice");
    CHECK_OK(weft_buffer_keep_on_device(x.buffer));
    CHECK_OK(weft_buffer_keep_on_device(x.buffer));
    CHECK_OK(weft_buffer_keep_on_device(zeros(weft_shape(1))));
    CHECK_OK(weft_buffer_release(x.buffer));
    CHECK_INVALID(weft_buffer_keep_on_device(x.buffer));
    CHECK_ERROR_SAYS("released");
    CHECK_INVALID(weft_buffer_keep_on_device((weft_buffer){0}));
}

TEST_EVERYWHERE(padded_memory_is_given_back_without_its_padding_in_any_layout)
{
    enum { ROWS = 4, COLUMNS = 5, PITCH = 7, SIZE = ROWS * COLUMNS * 4 };
    for (int way = 0; way < 4; way++) {
        int32_t *const host = ramp_memory(PITCH * PITCH);
        const bool by_columns = way & 1;
        const weft_buffer x =
            (by_columns ? weft_buffer_wrap_column_major : weft_buffer_wrap_pitched)(
                ctx, "x", WEFT_TYPE(int32_t), weft_shape(ROWS, COLUMNS), host,
                by_columns ? (const int64_t[]){1, PITCH} : (const int64_t[]){PITCH, 1});
        CHECK_OK(weft_buffer_set_layout(x, NULL, way & 2 ? (const int32_t[]){1, 0} : NULL));
        for (int round = 0; round < 2; round++) {
            set_ramp(host, 0, PITCH * PITCH, 100 * round);
            kernel_add(q, x, 1);
            CHECK_OK(weft_wait(q));
            for (int k = 0; k < PITCH * PITCH; k++) {
                const int row = by_columns ? k % PITCH : k / PITCH;
                const int column = by_columns ? k / PITCH : k % PITCH;
                CHECK_EQ(host[k], k + 100 * round + (row < ROWS && column < COLUMNS));
            }
        }
        CHECK_MOVED((way + 1) * 2 * SIZE, (way + 1) * 2 * SIZE);
    }
}

TEST_EVERYWHERE(column_major_memory_stays_the_programs_across_gets_puts_and_maps)
{
    int32_t *const host = ramp_memory(4);
    const weft_buffer x =
        weft_buffer_wrap_column_major(ctx, "x", WEFT_TYPE(int32_t), weft_shape(2, 2), host, NULL);
    CHECK_OK(weft_event_wait(kernel_add(q, x, 1)));
    CHECK_INTS(x, 1, 3, 2, 4);
    host[1] = 20;
    CHECK_INTS(x, 1, 3, 20, 4);
    CHECK_OK(weft_put(x, (const int32_t[]){5, 6, 7, 8}));
    CHECK_EQ(host[1], 7);
    weft_view view;
    CHECK_OK(weft_map(x, WEFT_UPDATE, &view));
    ((int32_t *)view.ptr)[1] = 60;
    CHECK_OK(weft_unmap(x));
    CHECK_EQ(host[2], 60);
    host[0] = 50;
    kernel_add(q, x, 1);
    CHECK_INTS(x, 51, 61, 8, 9);
}

TEST_EVERYWHERE(launches_that_are_cut_streamed_shared_or_checked_give_their_memory_back)
{
    enum { LONG = 4096 };
    const char *const options[] = {"chunk=100", "device_memory=8K", "sim=2", "check=1"};
    for (size_t k = 0; k < COUNT_OF(options); k++) {
        reopen(options[k]);
        weft_queue *const queue = k == 2 ? weft_queue_create(ctx, "cpu+sim:0+sim:1", 0) : q;
        int32_t *const in = ramp_memory(LONG), *const out = ramp_memory(LONG);
        const weft_buffer x = wrap(in, weft_shape(LONG)), y = wrap(out, weft_shape(LONG));
        for (int round = 0; round < 3; round++) {
            set_ramp(in, 0, LONG, round);
            CHECK_OK(weft_event_wait(kernel_double(queue, y, x)));
            CHECK(is_line(out, 0, LONG, 2, 2 * round));
        }
        if (k != 2)
            CHECK_MOVED(3 * LONG * 4, 3 * LONG * 4);
    }
}

TEST_EVERYWHERE(replays_see_what_the_program_wrote_after_a_wait)
{
    const wrapped x = wrapped_ramp(), y = wrapped_ramp();
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, x.buffer, 1);
    kernel_double(q, y.buffer, x.buffer);
    weft_graph *const graph = weft_record_end(q);
    for (int times = 1; times <= 20; times++) {
        set_ramp(x.host, 0, COUNT, 100 * times);
        CHECK_OK(wait_somehow(times % 4, q, weft_replay_times(q, graph, times)));
        CHECK(is_line(x.host, 0, COUNT, 1, 101 * times));
        CHECK(is_line(y.host, 0, COUNT, 2, 202 * times));
        CHECK_MOVED(times * BYTES, times * 2 * BYTES);
    }
}

TEST_SIM(a_timed_wait_does_not_outlast_its_limit_for_a_download)
{
    enum { LONG = 1 << 16 }; /* Its download takes a quarter of a second. */
    reopen("sim_bandwidth=1M");
    int32_t *const host = ramp_memory(LONG);
    const weft_event event = fill(q, wrap(host, weft_shape(LONG)), 7);
    CHECK(finishes(event));
    CHECK_STATUS(weft_event_wait_for(event, 0), WEFT_ERR_TIMEOUT);
    CHECK_OK(weft_wait(q));
    CHECK(is_line(host, 0, LONG, 0, 7));
    CHECK_MOVED(0, LONG * 4);
}

TEST_SIM(a_download_that_fails_is_reported_and_the_next_wait_tries_again)
{
    for (int way = 0; way < 4; way++) {
        reopen("sim_fault=copy:2");
        const wrapped x = wrapped_ramp();
        const weft_event event = kernel_add(q, x.buffer, 1);
        CHECK_STATUS(wait_somehow(way, q, event), WEFT_ERR_DEVICE);
        CHECK_ERROR_SAYS("transfer");
        CHECK_OK(wait_somehow(way, q, event));
        CHECK(is_line(x.host, 0, COUNT, 1, 1));
    }
}

TEST_EVERYWHERE(a_wait_that_reports_a_failure_gives_back_what_is_not_spoiled)
{
    const wrapped x = wrapped_ramp();
    kernel_add(q, x.buffer, 1);
    task_fail(q, "spoiler", weft_write(part(x.buffer, HALF, COUNT)));
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    CHECK(is_line(x.host, 0, HALF, 1, 1));
    CHECK_MOVED(BYTES, BYTES / 2);
    CHECK_OK(weft_wait(q));
    fill(q, part(x.buffer, HALF, COUNT), 3);
    CHECK_OK(weft_wait(q));
    CHECK(is_line(x.host, HALF, COUNT, 0, 3));
}

static void *wait_and_read(void *self)
{
    const wrapped *const x = self;
    CHECK_OK(weft_wait(q));
    CHECK(is_line(x->host, 0, COUNT, 1, 1));
    return NULL;
}

TEST_EVERYWHERE(threads_that_wait_at_once_each_find_the_data_and_share_one_download)
{
    enum { THREADS = 3, ROUNDS = 30 };
    wrapped x = wrapped_ramp();
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t threads[THREADS];
        set_ramp(x.host, 0, COUNT, 0);
        kernel_add(q, x.buffer, 1);
        for (int k = 0; k < THREADS; k++)
            CHECK_EQ(pthread_create(&threads[k], NULL, wait_and_read, &x), 0);
        for (int k = 0; k < THREADS; k++)
            pthread_join(threads[k], NULL);
    }
    CHECK_MOVED(ROUNDS * BYTES, ROUNDS * BYTES);
}

TEST_OFF_CPU(a_wait_still_covers_work_from_very_long_ago)
{
    for (int way = 0; way < 3; way++) {
        reopen("");
        weft_queue *const host = weft_queue_create(ctx, "cpu", 0);
        const wrapped x = wrapped_ramp(), recent = wrapped_ramp();
        const weft_buffer between = zeros(weft_shape(COUNT)), busy = ramp(weft_shape(1));
        kernel_add(q, x.buffer, 1);
        const weft_event event = kernel_double(q, between, x.buffer);
        for (int k = 0; k < VERY_MANY; k++)
            task_nothing(host, weft_read(busy));
        CHECK_OK(weft_wait(host));
        CHECK(finishes(kernel_add(weft_queue_create(ctx, device, 0), recent.buffer, 1)));
        CHECK_MOVED(2 * BYTES, 0);
        CHECK_OK(way == 0 ? weft_wait(q) : weft_event_wait(way == 1 ? event : fill(q, between, 0)));
        CHECK(is_line(x.host, 0, COUNT, 1, 1));
        CHECK_MOVED(2 * BYTES, BYTES);
    }
}

/* Each wait finds `x` still in use, so Weft compacts its record of `x` again and again. */
TEST_EVERYWHERE(a_box_that_many_waits_had_to_leave_is_given_back_in_the_end)
{
    enum { ROUNDS = 200 };
    const wrapped x = wrapped_ramp(), y = wrapped_ramp();
    weft_view view;
    kernel_add(q, x.buffer, 1);
    CHECK_OK(weft_map(x.buffer, WEFT_READ, &view));
    for (int round = 0; round < ROUNDS; round++) {
        y.host[0] = -1;
        CHECK_OK(wait_somehow(round % 4, q, kernel_double(q, y.buffer, x.buffer)));
        CHECK_EQ(y.host[0], 2);
    }
    CHECK_MOVED(BYTES, (1 + ROUNDS) * BYTES);
    CHECK_OK(weft_unmap(x.buffer));
    CHECK_OK(weft_wait(q));
    set_ramp(x.host, 0, COUNT, 5);
    CHECK_OK(weft_event_wait(kernel_double(q, y.buffer, x.buffer)));
    CHECK(is_line(y.host, 0, COUNT, 2, 10));
}

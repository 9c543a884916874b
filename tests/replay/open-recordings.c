/* Calls that would overtake the work in an open recording, and recordings that are never ended. */
#include <pthread.h>

#include "../support/recording.h"

WEFT_KERNEL(shifted, (i), (WEFT_IN(int32_t, x, i + 2), WEFT_OUT(int32_t, y, i)),
            { y[i] = x[i + 2]; })

static void check_says_to_move_the_call(void)
{
    CHECK_ERROR_SAYS("open recording");
    CHECK_ERROR_SAYS("move the call outside");
}

TEST_EVERYWHERE(host_access_that_conflicts_with_the_recording_is_refused)
{
    const weft_buffer x = ramp(weft_shape(2)), y = zeros(weft_shape(2));
    int32_t values[2] = {7, 7};
    weft_view view;
    CHECK_OK(weft_record_begin(q));
    kernel_double(q, y, x);
    CHECK_INVALID(weft_put(x, values));
    check_says_to_move_the_call();
    CHECK_INVALID(weft_put(y, values));
    CHECK_INVALID(weft_get(y, values));
    CHECK_INVALID(weft_map(y, WEFT_READ, &view));
    CHECK_INVALID(weft_map(x, WEFT_UPDATE, &view));
    CHECK(values[0] == 7 && values[1] == 7);
    CHECK_INTS(x, 0, 1); /* two reads do not conflict */

    weft_replay(q, end_recording());
    CHECK_INTS(y, 0, 2);
    CHECK_OK(weft_put(x, values));
    CHECK_INVALID(close_context());
    CHECK_ERROR_SAYS("weft_put");
}

TEST(only_the_boxes_recorded_so_far_conflict)
{
    const weft_buffer x = ramp(weft_shape(8)), y = zeros(weft_shape(8));
    const int32_t values[4] = {10, 20, 30, 40};
    CHECK_OK(weft_record_begin(q));
    CHECK_OK(weft_put(part(x, 2, 4), values));
    shifted(q, weft_shape(2), x, y);
    CHECK_OK(weft_put(part(x, 0, 2), values));
    CHECK_OK(weft_put(part(x, 4, 8), values));
    CHECK_OK(weft_put(part(y, 2, 6), values));
    CHECK_OK(weft_put(part(y, 1, 1), values));
    CHECK_INVALID(weft_put(part(x, 3, 5), values));
    CHECK_ERROR_SAYS("write [3, 5)");
    CHECK_ERROR_SAYS("reads [2, 4)");
    weft_replay(q, end_recording());
    CHECK_INTS(y, 10, 20, 10, 20, 30, 40, 0, 0);
    CHECK_INVALID(close_context());
}

TEST_EVERYWHERE(a_live_submission_that_conflicts_with_the_recording_is_refused)
{
    const weft_buffer x = ramp(weft_shape(4)), y = zeros(weft_shape(4));
    const weft_buffer token = weft_token_create(ctx, "token");
    weft_queue *const recorder = weft_queue_create(ctx, device, 0);
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, y, 100);
    weft_graph *const earlier = end_recording();

    CHECK_OK(weft_record_begin(recorder));
    kernel_double(recorder, part(y, 0, 2), part(x, 0, 2));
    task_nothing(recorder, weft_commute(token));
    CHECK_REFUSED(kernel_add(q, x, 1));
    check_says_to_move_the_call();
    CHECK_REFUSED(task_add(q, y, 1));
    CHECK_REFUSED(fill(q, x, 1));
    CHECK_REFUSED(weft_flush(q, y));
    CHECK_REFUSED(task_nothing(q, weft_read(token)));
    CHECK_REFUSED(weft_replay(q, earlier));
    check_says_to_move_the_call();
    CHECK_OK(kernel_add(q, part(y, 2, 4), 5).status);
    CHECK_OK(weft_prefetch(q, x).status);

    weft_replay(q, weft_record_end(recorder));
    CHECK_INTS(y, 0, 2, 5, 5);
}

TEST(a_recorded_replay_counts_as_its_submissions)
{
    const weft_buffer x = zeros(weft_shape(1));
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, x, 1);
    weft_graph *const inner = end_recording();
    CHECK_OK(weft_record_begin(q));
    weft_replay_times(q, inner, 3);
    CHECK_INVALID(read_status(x));
    weft_replay(q, end_recording());
    CHECK_INTS(x, 3);
    CHECK_INVALID(close_context());
}

static void *put_five(void *buffer)
{
    CHECK_OK(weft_put(*(weft_buffer *)buffer, &(int32_t){5}));
    return NULL;
}

static void *record_and_put(void *buffer)
{
    kernel_add(q, *(weft_buffer *)buffer, 1);
    CHECK_INVALID(weft_put(*(weft_buffer *)buffer, &(int32_t){9}));
    return NULL;
}

static void run_on_a_thread(void *(*run)(void *), weft_buffer buffer)
{
    pthread_t thread;
    if (CHECK(pthread_create(&thread, NULL, run, &buffer) == 0))
        pthread_join(thread, NULL);
}

TEST(other_threads_and_other_recordings_are_left_alone)
{
    const weft_buffer x = zeros(weft_shape(1));
    weft_queue *const other = weft_queue_create(ctx, device, 0);
    CHECK_OK(weft_record_begin(q));
    CHECK_OK(weft_record_begin(other));
    kernel_add(q, x, 1);
    CHECK_OK(kernel_add(other, x, 10).status);
    run_on_a_thread(put_five, x);
    weft_graph *const first = end_recording(), *const second = weft_record_end(other);
    weft_replay(q, first);
    weft_replay(q, second);
    CHECK_INTS(x, 16);
}

TEST(a_thread_that_adds_to_a_recording_is_a_recording_thread)
{
    const weft_buffer x = zeros(weft_shape(1));
    CHECK_OK(weft_record_begin(q));
    run_on_a_thread(record_and_put, x);
    weft_replay(q, end_recording());
    CHECK_INTS(x, 1);
    CHECK_INVALID(close_context());
}

TEST_EVERYWHERE(a_recording_that_is_never_ended_fails_the_close)
{
    int32_t *const memory = ramp_memory(2);
    const weft_buffer x = wrap(memory, weft_shape(2));
    kernel_add(q, x, 10);
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, x, 100);
    CHECK_INVALID(close_context());
    CHECK_ERROR_SAYS("1 submission never ran: call weft_record_end");
    CHECK(memory[0] == 10 && memory[1] == 11);
}

TEST(destroying_the_queue_abandons_its_recording)
{
    const weft_buffer x = zeros(weft_shape(1));
    weft_queue *const recorder = weft_queue_create(ctx, device, 0);
    CHECK_OK(weft_record_begin(recorder));
    kernel_add(recorder, x, 1);
    CHECK_OK(weft_queue_destroy(recorder));
    CHECK_INTS(x, 0);
}

/* The calls of weft/trace.h, and threads that record at once. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "../support/fixtures.h"

TEST(bad_arguments_are_refused_with_or_without_a_trace)
{
    const weft_event none = {0};
    for (int traced = 0; traced < 2; traced++) {
        reopen(traced ? "trace=/dev/null" : "");
        CHECK_INVALID(weft_trace_begin(NULL, "range"));
        CHECK_INVALID(weft_trace_begin(ctx, NULL));
        CHECK_ERROR_SAYS("the name is NULL");
        CHECK_OK(weft_trace_begin(ctx, "range"));
        CHECK_OK(weft_trace_end(ctx));
        CHECK_INVALID(weft_trace_end(ctx));
        CHECK_ERROR_SAYS("has begun no range");
        CHECK_INVALID(weft_trace_set_rank(ctx, 2, 2));
        CHECK_INVALID(weft_trace_set_rank(ctx, -1, 2));
        CHECK_OK(weft_trace_set_rank(ctx, 1, 2));
        CHECK_INVALID(weft_trace_send(ctx, none, -1, 0, 0));
        CHECK_INVALID(weft_trace_send(ctx, none, 0, INT64_C(1) << 53, 0));
        CHECK_INVALID(weft_trace_receive(ctx, none, 0, 0, -1));
        CHECK_ERROR_SAYS("weft_trace_receive: the size -1 is negative");
        CHECK_OK(weft_trace_receive(ctx, none, 0, 0, 0));
        const weft_event old = task_nothing(q, unrelated());
        CHECK_OK(weft_trace_send(ctx, old, 0, 0, 0));
        CHECK_OK(weft_record_begin(q));
        CHECK_INVALID(weft_trace_send(ctx, task_nothing(q, unrelated()), 0, 0, 0));
        CHECK_ERROR_SAYS("only recorded");
        weft_graph_destroy(weft_record_end(q));
        reopen("");
        CHECK_INVALID(weft_trace_send(ctx, old, 0, 0, 0));
        CHECK_ERROR_SAYS("another context");
    }
}

enum { THREADS = 4, ROUNDS = 1500 };

static int ranged_body(const weft_frame *frame)
{
    (void)frame;
    return weft_trace_begin(ctx, "in a task") || weft_trace_end(ctx);
}

static void *submit_many(void *buffer)
{
    static const weft_task ranged = {.name = "ranged", .cpu = ranged_body};
    const weft_buffer x = *(const weft_buffer *)buffer;
    weft_queue *const host = weft_queue_create(ctx, "cpu", 0);
    for (int round = 0; round < ROUNDS; round++) {
        CHECK_OK(weft_trace_begin(ctx, "in a thread"));
        kernel_add(q, x, 1);
        weft_submit(host, &ranged, NULL, 0, weft_read(x));
        int32_t seen = 0;
        if (round % 100 == 0 && CHECK_OK(weft_get(part(x, 0, 1), &seen)))
            CHECK_EQ(seen, round + 1);
        CHECK_OK(weft_trace_end(ctx));
    }
    return NULL;
}

static int64_t lines_with(FILE *file, const char *first, const char *second)
{
    int64_t count = 0;
    rewind(file);
    for (char line[4096]; fgets(line, sizeof line, file);)
        count += strstr(line, first) && strstr(line, second);
    return count;
}

TEST_EVERYWHERE(threads_and_tasks_record_at_once_and_lose_nothing)
{
    char path[] = "trace-calls-XXXXXX";
    FILE *const file = fdopen(mkstemp(path), "r");
    if (!CHECK(file))
        return;
    reopen(formatted("trace=%s", path));
    pthread_t threads[THREADS];
    weft_buffer buffers[THREADS];
    for (int k = 0; k < THREADS; k++) {
        buffers[k] = zeros(weft_shape(4));
        CHECK_EQ(pthread_create(&threads[k], NULL, submit_many, &buffers[k]), 0);
    }
    for (int k = 0; k < THREADS; k++)
        CHECK_EQ(pthread_join(threads[k], NULL), 0);
    CHECK_OK(close_context());
    CHECK_EQ(lines_with(file, "\"name\":\"ranged\"", "\"RAW\""), THREADS * ROUNDS);
    CHECK_EQ(lines_with(file, "\"cat\":\"kernel\"", "\"WAR\""), THREADS * (ROUNDS - 1));
    CHECK_EQ(lines_with(file, "\"ph\":\"B\"", "\"in a "), 2 * THREADS * ROUNDS);
    CHECK_EQ(lines_with(file, "\"ph\":\"E\"", "range"), 2 * THREADS * ROUNDS);
    CHECK_EQ(lines_with(file, "\"dropped_records\":0,", "\"dropped_dependencies\":0}"), 1);
    CHECK_EQ(fclose(file) | unlink(path), 0);
}

/* Tasks with .cpu bodies, on every kind of queue. */
#include "../support/fixtures.h"

static int inspect_frame(const weft_frame *frame)
{
    const weft_view *const view = frame->view;
    CHECK(frame->args == NULL && frame->stream == NULL);
    CHECK_EQ(frame->view_count, 2);
    CHECK(view[0].rank == 3 && view[0].extent[0] == 2 && view[0].extent[1] == 2);
    CHECK(view[0].extent[2] == 3 && view[0].extent[3] == 1 && view[0].extent[5] == 1);
    CHECK(view[0].stride[2] == 1 && view[0].stride[1] >= 3);
    CHECK(view[0].stride[0] >= 2 * view[0].stride[1]);
    for (int64_t n = 0; n < view[1].extent[0]; n++)
        ((int32_t *)view[1].ptr)[n] = ((const int32_t *)view[0].ptr)[view_offset(view, n)];
    return 0;
}

TEST_EVERYWHERE(a_frame_has_one_view_for_each_access)
{
    const weft_task task = {.name = "inspect_frame", .cpu = inspect_frame};
    const weft_buffer x = ramp(weft_shape(3, 4, 5)), y = zeros(weft_shape(12));
    weft_submit(q, &task, &task, 0, weft_read(weft_slice(x, weft_span(1, 3, 2, 4, 1, 4))),
                weft_write(y));
    CHECK_INTS(y, 31, 32, 33, 36, 37, 38, 51, 52, 53, 56, 57, 58);
}

static int copy_arguments(const weft_frame *frame)
{
    CHECK_EQ((uintptr_t)frame->args % _Alignof(max_align_t), 0);
    memcpy(frame->view[0].ptr, frame->args, (size_t)frame->view[0].extent[0] * sizeof(int32_t));
    return 0;
}

TEST_EVERYWHERE(the_task_and_arguments_of_any_size_are_copied_at_the_call)
{
    const int64_t counts[] = {1, 3, 15, 16, 17, 64, 65, 1000, 300000};
    for (size_t k = 0; k < COUNT_OF(counts); k++) {
        const size_t size = (size_t)counts[k] * sizeof(int32_t);
        const weft_buffer x = zeros(weft_shape(counts[k]));
        weft_task task = {.name = "copy_arguments", .cpu = copy_arguments};
        int32_t *const args = ramp_memory(counts[k]);
        gate *const first = gate_create();
        task_await(q, first, weft_write(x));
        weft_submit(q, &task, args, size, weft_write(x));
        memset(args, 0, size);
        memset(&task, 0, sizeof task);
        gate_open(first);
        CHECK_ARRAY(x, ramp_memory(counts[k]), counts[k]);
    }
}

TEST(the_name_is_copied_at_the_call)
{
    const weft_buffer token = weft_token_create(ctx, "token");
    char name[] = "first_name";
    gate *const first = gate_create();
    task_await(q, first, weft_write(token));
    const weft_event early = task_fail(q, name, weft_read(token));
    strcpy(name, "other_name");
    const weft_event late = task_fail(q, name, weft_read(token));
    gate_open(first);
    CHECK_STATUS(weft_event_wait(early), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("first_name");
    CHECK_STATUS(weft_event_wait(late), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("other_name");
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}

static int running_copy(const weft_frame *frame)
{
    const int32_t *const from = frame->view[0].ptr;
    int32_t *const to = frame->view[1].ptr;
    for (int64_t k = 0; k < frame->view[1].extent[0]; k++)
        to[k] = from[k] + 10;
    return 0;
}

TEST_EVERYWHERE(one_buffer_named_twice_is_one_memory)
{
    const weft_task task = {.name = "running_copy", .cpu = running_copy};
    const weft_buffer x = ramp(weft_shape(4)), y = ramp(weft_shape(4));
    weft_submit(q, &task, NULL, 0, weft_read(x), weft_write(x));
    CHECK_INTS(x, 10, 11, 12, 13);
    weft_submit(q, &task, NULL, 0, weft_read(part(y, 0, 3)), weft_update(part(y, 1, 4)));
    CHECK_INTS(y, 0, 10, 20, 30);
}

static int write_first_from_second(const weft_frame *frame)
{
    *(int32_t *)frame->view[0].ptr = *(const int32_t *)frame->view[1].ptr + 1;
    return 0;
}

TEST_EVERYWHERE(a_write_named_before_a_read_of_the_same_box_keeps_the_contents)
{
    const weft_task task = {.name = "write_first", .cpu = write_first_from_second};
    const weft_buffer x = part(ramp(weft_shape(8)), 5, 6);
    weft_submit(q, &task, NULL, 0, weft_write(x), weft_read(x));
    CHECK_INTS(x, 6);
}

/* The unrelated tasks reuse the storage of every node, and let the planner forget the finished
 * readers. */
TEST(a_write_named_before_a_read_follows_any_number_of_old_readers)
{
    enum { MOST_READERS = 12, UNRELATED = 2500 };
    const weft_task task = {.name = "write_first", .cpu = write_first_from_second};
    const weft_buffer x = zeros(weft_shape(1)), y = zeros(weft_shape(1));
    for (int32_t readers = 1; readers <= MOST_READERS; readers++) {
        for (int32_t k = 0; k < readers; k++)
            task_nothing(q, weft_read(x));
        CHECK_OK(weft_wait(q));
        for (int32_t k = 0; k < UNRELATED; k++)
            task_add(q, y, 1);
        weft_submit(q, &task, NULL, 0, weft_write(x), weft_read(x));
    }
    CHECK_INTS(x, MOST_READERS);
}

static int add_position(const weft_frame *frame)
{
    for (size_t k = 0; k < frame->view_count; k++)
        *(int32_t *)frame->view[k].ptr += (int32_t)k;
    return 0;
}

TEST_EVERYWHERE(a_task_takes_hundreds_of_accesses)
{
    enum { COUNT = 600 };
    const weft_task task = {.name = "add_position", .cpu = add_position};
    const weft_buffer shared = zeros(weft_shape(COUNT));
    weft_access *const accesses = scratch(COUNT * sizeof *accesses);
    for (int k = 0; k < COUNT; k++) {
        accesses[k] = weft_update(k % 2 ? part(shared, k, k + 1) : zeros(weft_shape(1)));
        kernel_add(q, accesses[k].buffer, 5);
    }
    weft_submit_list(q, &task, NULL, 0, accesses, COUNT);
    for (int k = 0; k < COUNT; k++)
        CHECK_INTS(accesses[k].buffer, 5 + k);
}

static int refuse_to_run(const weft_frame *frame)
{
    (void)frame;
    return 1;
}

TEST_EVERYWHERE(the_cpu_body_runs_where_the_device_has_none)
{
    const bool on_hip = strncmp(device, "hip", 3) == 0;
    const weft_task task = {.name = "fall_back",
                            .cpu = running_copy,
                            .cuda = on_hip ? refuse_to_run : NULL,
                            .hip = on_hip ? NULL : refuse_to_run};
    const weft_buffer x = ramp(weft_shape(3));
    kernel_add(q, x, 1);
    weft_submit(q, &task, NULL, 0, weft_read(x), weft_update(x));
    kernel_double(q, x, x);
    CHECK_INTS(x, 22, 24, 26);
}

TEST_ON(ON_CPU | ON_SIM, a_task_with_no_body_for_the_device_is_refused)
{
    const weft_task only_gpus = {.name = "only_gpus", .cuda = refuse_to_run, .hip = refuse_to_run};
    const weft_event event = weft_submit(q, &only_gpus, NULL, 0);
    CHECK(event.status != WEFT_OK);
    CHECK_STATUS(weft_wait(q), event.status);
    CHECK_ERROR_SAYS("only_gpus");
}

TEST(malformed_submissions_are_refused)
{
    const weft_task task = {.name = "never", .cpu = refuse_to_run}, empty = {.name = "empty"};
    const weft_access no_mode = {(weft_mode)0, zeros(weft_shape(1))};
    CHECK_REFUSED(weft_submit(q, NULL, NULL, 0));
    CHECK_REFUSED(weft_submit(q, &empty, NULL, 0));
    CHECK_REFUSED(weft_submit(q, &task, NULL, 8));
    CHECK_REFUSED(weft_submit_list(q, &task, NULL, 0, NULL, 1));
    CHECK_REFUSED(weft_submit(q, &task, NULL, 0, no_mode));
}

TEST(a_task_needs_no_name)
{
    task_fail(q, NULL, unrelated());
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}

static _Thread_local bool submitting;

static int fail_inside_submit(const weft_frame *frame)
{
    (void)frame;
    return submitting;
}

TEST_EVERYWHERE(a_cpu_body_never_runs_inside_a_submit_call)
{
    const weft_task task = {.name = "fail_inside_submit", .cpu = fail_inside_submit};
    reopen("threads=1");
    submitting = true;
    for (int k = 0; k < 50000; k++)
        weft_submit(q, &task, NULL, 0);
    submitting = false;
    CHECK_OK(weft_wait(q));
}

typedef struct {
    weft_queue *queue;
    weft_buffer x;
    int depth;
    gate *start;
} nested_args;

static int spawn(const weft_frame *frame)
{
    const weft_task self = {.name = "spawn", .cpu = spawn};
    nested_args args = *(const nested_args *)frame->args;
    if (args.depth-- == 0)
        return kernel_add(args.queue, args.x, 1).status;
    weft_submit(args.queue, &self, &args, sizeof args);
    return weft_submit(args.queue, &self, &args, sizeof args).status;
}

TEST_EVERYWHERE(waits_include_what_tasks_submit)
{
    const weft_task task = {.name = "spawn", .cpu = spawn};
    int32_t *const host = ramp_memory(1);
    nested_args args = {q, wrap(host, weft_shape(1)), 8, NULL};
    weft_submit(q, &task, &args, sizeof args);
    CHECK_OK(weft_wait(q));
    CHECK_EQ(weft_counter(ctx, "tasks"), 511 + 256);
    CHECK_INTS(args.x, 256);

    args.queue = weft_queue_create(ctx, NULL, WEFT_IN_ORDER);
    weft_submit(weft_queue_create(ctx, NULL, 0), &task, &args, sizeof args);
    CHECK_OK(close_context());
    CHECK_EQ(*host, 512);
}

static int double_later(const weft_frame *frame)
{
    const nested_args *const args = frame->args;
    if (!gate_await(args->start) || kernel_double(args->queue, args->x, args->x).status)
        return 1;
    linger();
    *(int32_t *)frame->view[0].ptr += 1;
    return 0;
}

TEST_EVERYWHERE(a_nested_submission_takes_its_place_at_the_moment_of_the_call)
{
    const weft_task task = {.name = "double_later", .cpu = double_later};
    const nested_args args = {q, zeros(weft_shape(1)), 0, gate_create()};
    weft_submit(q, &task, &args, sizeof args, weft_update(args.x));
    kernel_add(q, args.x, 10);
    gate_open(args.start);
    CHECK_OK(weft_wait(q));
    CHECK_INTS(args.x, 22);
}

static int flood(const weft_frame *frame)
{
    const nested_args *const args = frame->args;
    for (int k = 0; k < args->depth; k++)
        task_add(args->queue, args->x, 1);
    return 0;
}

TEST(a_task_may_submit_any_amount_of_work_that_waits_for_it)
{
    const weft_task task = {.name = "flood", .cpu = flood};
    reopen("threads=1");
    const nested_args args = {q, zeros(weft_shape(1)), 100000, NULL};
    weft_submit(q, &task, &args, sizeof args, weft_update(args.x));
    CHECK_OK(weft_wait(q));
    CHECK_INTS(args.x, 100000);
}

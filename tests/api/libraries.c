/* Per-stream library state, the return codes of tasks, and the calls for user streams on devices
 * that have no streams. */
#include <stdatomic.h>
#include <stdlib.h>

#include "../support/fixtures.h"

typedef struct {
    atomic_int users;
    int uses;
} handle;

static atomic_int created, destroyed, uses_seen, creations_to_fail;

static void *create_handle(void *stream)
{
    CHECK(stream == NULL);
    if (creations_to_fail > 0) {
        creations_to_fail--;
        return NULL;
    }
    created++;
    return calloc(1, sizeof(handle));
}

static void destroy_handle(void *state)
{
    uses_seen += ((const handle *)state)->uses;
    destroyed++;
    free(state);
}

static const weft_state handles = {create_handle, destroy_handle};
static const weft_state other_handles = {create_handle, destroy_handle};

static void start_counting(const char *options)
{
    reopen(options);
    created = destroyed = uses_seen = creations_to_fail = 0;
}

/* If the two gates are given, they make two tasks run at the same time, each with its handle. */
typedef struct {
    gate *arrived, *awaited;
} meeting;

static int use_handle(const weft_frame *frame)
{
    const meeting *const meet = frame->args;
    handle *const own = weft_stream_state(frame, &handles);
    if (!own)
        return 7;
    CHECK_EQ(++own->users, 1);
    CHECK(weft_stream_state(frame, &handles) == own);
    own->uses++;
    if (meet) {
        gate_open(meet->arrived);
        CHECK(gate_await(meet->awaited));
    }
    own->users--;
    return 0;
}

static const weft_task handle_user = {.name = "use_handle", .cpu = use_handle};

TEST_EVERYWHERE(state_is_made_once_for_each_stream_and_lasts_until_the_close)
{
    start_counting("threads=3");
    for (int k = 0; k < 300; k++)
        weft_submit(q, &handle_user, NULL, 0);
    CHECK_OK(weft_queue_destroy(q));
    CHECK(created >= 1 && created <= 8);
    CHECK_EQ(destroyed, 0);
    CHECK_OK(close_context());
    CHECK_EQ(destroyed, created);
    CHECK_EQ(uses_seen, 300);
}

TEST_EVERYWHERE(tasks_that_run_at_once_have_their_own_state)
{
    start_counting("threads=2");
    gate *const first = gate_create(), *const second = gate_create();
    weft_submit(q, &handle_user, &((meeting){first, second}), sizeof(meeting));
    weft_submit(q, &handle_user, &((meeting){second, first}), sizeof(meeting));
    CHECK_OK(close_context());
    CHECK_EQ(created, 2);
    CHECK_EQ(destroyed, 2);
}

static int use_several_kinds(const weft_frame *frame)
{
    static const weft_state no_create = {NULL, destroy_handle};
    CHECK(weft_stream_state(frame, &handles) != weft_stream_state(frame, &other_handles));
    CHECK(!weft_stream_state(frame, NULL));
    CHECK(!weft_stream_state(frame, &no_create));
    CHECK_ERROR_SAYS("no create function");
    return 0;
}

TEST_EVERYWHERE(the_kind_is_told_by_its_address_and_checked)
{
    start_counting("");
    weft_submit(q, &(weft_task){.cpu = use_several_kinds}, NULL, 0);
    CHECK(!weft_stream_state(NULL, &handles));
    CHECK(!weft_stream_state(&(weft_frame){0}, &handles));
    CHECK_ERROR_SAYS("frame");
    CHECK_OK(close_context());
    CHECK_EQ(created, 2);
    CHECK_EQ(destroyed, 2);
}

TEST_EVERYWHERE(a_failed_creation_is_not_kept)
{
    start_counting("threads=1");
    creations_to_fail = 1;
    weft_submit(q, &handle_user, NULL, 0);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    weft_submit(q, &handle_user, NULL, 0);
    CHECK_OK(close_context());
    CHECK_EQ(created, 1);
    CHECK_EQ(destroyed, 1);
}

static void *create_constant(void *stream)
{
    (void)stream;
    return &created;
}

static int use_constant(const weft_frame *frame)
{
    static const weft_state kind = {create_constant, NULL};
    return weft_stream_state(frame, &kind) != &created;
}

TEST_EVERYWHERE(state_needs_no_destructor)
{
    CHECK_OK(weft_event_wait(weft_submit(q, &(weft_task){.cpu = use_constant}, NULL, 0)));
}

static int return_code(const weft_frame *frame)
{
    return *(const int *)frame->args;
}

static weft_event task_returning(int code, weft_access access)
{
    return weft_submit(q, &(weft_task){.cpu = return_code}, &code, sizeof code, access);
}

static int code_of(weft_event event, weft_status wanted)
{
    int code = 12345;
    CHECK_STATUS(weft_event_code(event, &code), wanted);
    return code;
}

TEST_EVERYWHERE(an_event_gives_the_code_of_its_body_or_of_the_first_cause)
{
    const weft_buffer x = zeros(weft_shape(4)), y = zeros(weft_shape(4));
    const weft_event first = task_returning(-3, weft_write(part(x, 2, 4)));
    const weft_event second = task_returning(41, weft_write(part(x, 0, 2)));
    const weft_event skipped = kernel_double(q, y, x);
    const weft_event skipped_task = task_returning(9, weft_read(y));
    const weft_event fine = task_returning(0, weft_write(x));
    CHECK_EQ(code_of(skipped_task, WEFT_ERR_TASK), -3);
    CHECK_EQ(code_of(skipped, WEFT_ERR_TASK), -3);
    CHECK_EQ(code_of(second, WEFT_ERR_TASK), 41);
    CHECK_EQ(code_of(fine, WEFT_OK), 0);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    for (int k = 0; k < 5000; k++)
        task_nothing(q, weft_read(x));
    CHECK_EQ(code_of(first, WEFT_ERR_TASK), -3);
}

static int ask_for_a_code(const weft_frame *frame)
{
    (void)frame;
    return code_of((weft_event){0}, WEFT_OK);
}

TEST(the_code_is_zero_where_no_body_failed)
{
    CHECK_EQ(code_of((weft_event){0}, WEFT_OK), 0);
    CHECK_EQ(code_of(task_returning(5, weft_read((weft_buffer){0})), WEFT_ERR_INVALID), 0);
    CHECK_INVALID(weft_wait(q));
    CHECK_INVALID(weft_event_code((weft_event){0}, NULL));
    CHECK_OK(weft_event_wait(weft_submit(q, &(weft_task){.cpu = ask_for_a_code}, NULL, 0)));
}

/* These cases leave out real GPUs, which tests/device/cuda/libraries.cu covers. */
#define TEST_WITHOUT_STREAMS(name) TEST_ON(ON_CPU | ON_SIM, name)

TEST_WITHOUT_STREAMS(following_the_null_stream_orders_nothing_more)
{
    gate *const release = gate_create();
    task_await(q, release, unrelated());
    CHECK(finishes(weft_queue_after_stream(q, NULL, NULL, 0)));
    task_open(q, release, unrelated());
    CHECK_OK(weft_wait(q));
}

TEST_WITHOUT_STREAMS(the_null_stream_follows_an_event_by_waiting_on_the_host)
{
    gate *const done = gate_create(), *const release = gate_create();
    const weft_buffer x = zeros(weft_shape(1 << 20));
    const weft_event bystander = task_await(q, release, unrelated());
    task_add(weft_queue_create(ctx, "sim", 0), x, 1);
    CHECK_OK(weft_stream_after_event(q, NULL, task_open(q, done, weft_read(x))));
    CHECK(gate_is_open(done) && stays_pending(bystander));
    gate_open(release);
    CHECK_OK(weft_stream_after_event(q, NULL, (weft_event){0}));
    CHECK_STATUS(weft_stream_after_event(q, NULL, task_fail(q, "doomed", unrelated())),
                 WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("doomed");
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}

TEST_SIM(what_a_stream_wrote_replaces_the_copies_elsewhere)
{
    int32_t *const memory = ramp_memory(4);
    const weft_buffer x =
        weft_buffer_wrap_device(ctx, "x", WEFT_TYPE(int32_t), weft_shape(4), device, memory, NULL);
    const weft_buffer middle = part(x, 1, 3);
    CHECK_INTS(x, 0, 1, 2, 3);
    CHECK_OK(weft_event_wait(task_nothing(weft_queue_create(ctx, "cpu", 0), weft_read(x))));
    memory[1] = memory[2] = 9;
    CHECK_OK(weft_queue_after_stream(q, NULL, &middle, 1).status);
    CHECK_INTS(x, 0, 9, 9, 3);
    weft_queue *const cpu = weft_queue_create(ctx, "cpu", 0);
    CHECK_INVALID(weft_queue_after_stream(cpu, NULL, &x, 1).status);
    CHECK_INVALID(weft_wait(cpu));
}

/* Later submissions rely on this operation to order them after the stream. */
TEST_EVERYWHERE(an_order_against_a_stream_is_not_cancelled)
{
    gate *const release = gate_create();
    weft_queue_after(q, task_await(weft_queue_create(ctx, "cpu", 0), release, unrelated()));
    const weft_event order = weft_queue_after_stream(q, NULL, NULL, 0);
    weft_queue_cancel(q);
    gate_open(release);
    CHECK_OK(weft_event_wait(order));
}

TEST_WITHOUT_STREAMS(a_stream_is_refused_where_there_are_none)
{
    int stream = 0;
    CHECK_REFUSED(weft_queue_after_stream(q, &stream, NULL, 0));
    CHECK_ERROR_SAYS("must be NULL");
    CHECK_INVALID(weft_stream_after_event(q, &stream, (weft_event){0}));
    CHECK_INVALID(weft_wait(q));
    CHECK_ERROR_SAYS("must be NULL");
}

TEST_EVERYWHERE(bad_queues_buffers_and_events_are_refused)
{
    const weft_buffer x = zeros(weft_shape(4)), none = {0};
    CHECK_REFUSED(weft_queue_after_stream(q, NULL, &x, 1));
    CHECK_ERROR_SAYS("'zeros' does not wrap");
    CHECK_REFUSED(weft_queue_after_stream(q, NULL, &none, 1));
    CHECK_REFUSED(weft_queue_after_stream(q, NULL, NULL, 1));

    weft_queue *const several = weft_queue_create(ctx, "cpu+sim", 0);
    CHECK_INVALID(weft_queue_after_stream(several, NULL, NULL, 0).status);
    CHECK_INVALID(weft_stream_after_event(several, NULL, (weft_event){0}));
    CHECK_ERROR_SAYS("one device");
    CHECK_INVALID(weft_wait(several));

    weft_context *const other = weft_open("threads=1");
    const weft_event foreign =
        weft_submit(weft_queue_create(other, "cpu", 0), &(weft_task){.cpu = use_constant}, NULL, 0);
    CHECK_INVALID(weft_stream_after_event(q, NULL, foreign));
    CHECK_ERROR_SAYS("another context");
    CHECK_INVALID(weft_wait(q));
    CHECK_OK(weft_close(other));

    CHECK_INVALID(weft_stream_after_event(NULL, NULL, (weft_event){0}));
    CHECK_INVALID(weft_queue_after_stream(NULL, NULL, &x, 1).status);
    CHECK_INVALID(close_context());
}

TEST_EVERYWHERE(neither_order_can_be_recorded)
{
    for (int k = 0; k < 2; k++) {
        CHECK_OK(weft_record_begin(q));
        CHECK_INVALID(k ? weft_queue_after_stream(q, NULL, NULL, 0).status
                        : weft_stream_after_event(q, NULL, (weft_event){0}));
        CHECK_ERROR_SAYS("recorded");
        CHECK(weft_record_end(q) == NULL);
        CHECK_INVALID(weft_wait(q));
    }
}

TEST_EVERYWHERE(an_order_against_a_stream_cannot_amend_a_graph)
{
    const weft_buffer x = zeros(weft_shape(4));
    CHECK_OK(weft_record_begin(q));
    const weft_event recorded = fill(q, x, 1);
    weft_graph *const graph = weft_record_end(q);
    CHECK_REFUSED(weft_queue_after_stream(weft_amend(q, graph, recorded), NULL, NULL, 0));
    CHECK_ERROR_SAYS("cannot amend");
    fill(q, x, 2);
    CHECK_ALL(x, 2);
    weft_replay(q, graph);
    CHECK_ALL(x, 1);
}

static int order_streams(const weft_frame *frame)
{
    (void)frame;
    CHECK_OK(weft_queue_after_stream(q, NULL, NULL, 0).status);
    CHECK_STATUS(weft_stream_after_event(q, NULL, (weft_event){0}), WEFT_ERR_DEADLOCK);
    return 0;
}

TEST_EVERYWHERE(holding_a_stream_is_refused_where_it_would_never_return)
{
    const weft_buffer x = zeros(weft_shape(4));
    weft_view view;
    weft_submit(q, &(weft_task){.cpu = order_streams}, NULL, 0);
    CHECK_OK(weft_map(x, WEFT_UPDATE, &view));
    CHECK_STATUS(weft_stream_after_event(q, NULL, kernel_add(q, x, 1)), WEFT_ERR_DEADLOCK);
    CHECK_OK(weft_unmap(x));
    CHECK_OK(weft_wait(q));
}

static void *make_one(void *stream)
{
    static int one = 1;
    (void)stream;
    return &one;
}

static void *make_two(void *stream)
{
    static int two = 2;
    (void)stream;
    return &two;
}

static int ask_for_two_kinds_at_one_address(const weft_frame *frame)
{
    weft_state kind = {make_one, NULL};
    CHECK_EQ(*(int *)weft_stream_state(frame, &kind), 1);
    kind.create = make_two;
    CHECK_EQ(*(int *)weft_stream_state(frame, &kind), 2);
    return 0;
}

TEST(kinds_of_state_that_share_an_address_are_told_apart)
{
    weft_submit(q, (&(weft_task){.cpu = ask_for_two_kinds_at_one_address}), NULL, 0);
    CHECK_OK(weft_wait(q));
}

/* State for each stream, tasks' return codes, and the user's streams where there are none. */
#include <stdatomic.h>
#include <stdlib.h>

#include "support/fixtures.h"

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

/* The two gates, if any, make tasks meet while each holds its handle. */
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
    return code_of((weft_event){0}, WEFT_ERR_DEADLOCK);
}

TEST(the_code_is_zero_where_no_body_failed)
{
    CHECK_EQ(code_of((weft_event){0}, WEFT_OK), 0);
    CHECK_EQ(code_of(task_returning(5, weft_read((weft_buffer){0})), WEFT_ERR_INVALID), 0);
    CHECK_INVALID(weft_wait(q));
    CHECK_INVALID(weft_event_code((weft_event){0}, NULL));
    CHECK_OK(weft_event_wait(weft_submit(q, &(weft_task){.cpu = ask_for_a_code}, NULL, 0)));
}

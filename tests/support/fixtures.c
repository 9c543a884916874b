#include "fixtures.h"

#include <stdatomic.h>
#include <time.h>

enum { POLL_MICROSECONDS = 100, MOST_POLLS = 150000, LINGER_MICROSECONDS = 15000 };

struct gate {
    atomic_bool open;
};

WEFT_KERNEL(add_1d, (i), (WEFT_VALUE(int32_t, amount), WEFT_INOUT(int32_t, x, i)),
            { x[i] += amount; })

WEFT_KERNEL(add_2d, (i, j), (WEFT_VALUE(int32_t, amount), WEFT_INOUT(int32_t, x, i, j)),
            { x[i][j] += amount; })

WEFT_KERNEL(twice, (i), (WEFT_OUT(int32_t, to, i), WEFT_IN(int32_t, from, i)),
            { to[i] = 2 * from[i]; })

int64_t volume(weft_box box)
{
    int64_t count = 1;
    for (int d = 0; d < box.rank; d++)
        count *= box.dim[d].hi > box.dim[d].lo ? box.dim[d].hi - box.dim[d].lo : 0;
    return count;
}

weft_buffer zeros(weft_box shape)
{
    return weft_buffer_create(ctx, "zeros", WEFT_TYPE(int32_t), shape);
}

weft_buffer wrap(int32_t *host, weft_box shape)
{
    return weft_buffer_wrap(ctx, "wrapped", WEFT_TYPE(int32_t), shape, host);
}

int32_t *ramp_memory(int64_t count)
{
    int32_t *const host = scratch((size_t)count * sizeof *host);
    for (int32_t k = 0; k < count; k++)
        host[k] = k;
    return host;
}

weft_buffer ramp(weft_box shape)
{
    return wrap(ramp_memory(volume(shape)), shape);
}

weft_buffer kept_on_device(weft_buffer buffer)
{
    CHECK_OK(weft_buffer_keep_on_device(buffer));
    return buffer;
}

weft_buffer part(weft_buffer buffer, int64_t lo, int64_t hi)
{
    return weft_slice(buffer, weft_span(lo, hi));
}

static int32_t *room_for(weft_buffer buffer)
{
    const size_t bytes = (size_t)volume(weft_buffer_shape(buffer)) * sizeof(int32_t);
    return memset(scratch(bytes), 0x55, bytes);
}

static int32_t *contents_at(check_site site, weft_buffer buffer)
{
    int32_t *const dense = room_for(buffer);
    check_status(site, weft_get(buffer, dense), WEFT_OK);
    return dense;
}

int32_t *contents(weft_buffer buffer)
{
    return contents_at(SITE("weft_get"), buffer);
}

weft_status read_status(weft_buffer buffer)
{
    return weft_get(buffer, room_for(buffer));
}

static bool check_elements(check_site site, weft_buffer buffer, const int32_t *wanted, int step)
{
    const int32_t *const got = contents_at(site, buffer);
    const int64_t count = volume(weft_buffer_shape(buffer));
    for (int64_t k = 0; k < count; k++)
        if (got[k] != wanted[k * step]) {
            site.text = formatted("element %lld of %s", (long long)k, site.text);
            return check_integer(site, got[k], wanted[k * step]);
        }
    return true;
}

bool check_contents(check_site site, weft_buffer buffer, const int32_t *wanted, int64_t count)
{
    return check_integer(site, volume(weft_buffer_shape(buffer)), count) &&
           check_elements(site, buffer, wanted, 1);
}

bool check_all(check_site site, weft_buffer buffer, int32_t wanted)
{
    return check_elements(site, buffer, &wanted, 0);
}

int64_t view_offset(const weft_view *view, int64_t n)
{
    int64_t offset = 0;
    for (int d = view->rank - 1; d >= 0; d--) {
        offset += n % view->extent[d] * view->stride[d];
        n /= view->extent[d];
    }
    return offset;
}

int64_t view_volume(const weft_view *view)
{
    int64_t count = 1;
    for (int d = 0; d < view->rank; d++)
        count *= view->extent[d];
    return count;
}

weft_event fill(weft_queue *queue, weft_buffer buffer, int32_t value)
{
    return weft_fill(queue, buffer, &value);
}

weft_event kernel_add(weft_queue *queue, weft_buffer x, int32_t amount)
{
    const weft_box shape = weft_buffer_shape(x);
    if (shape.rank == 2)
        return add_2d(queue, shape, amount, x);
    return add_1d(queue, weft_shape(shape.dim[0].hi), amount, x);
}

weft_event kernel_double(weft_queue *queue, weft_buffer to, weft_buffer from)
{
    return twice(queue, weft_shape(weft_buffer_shape(to).dim[0].hi), to, from);
}

static int set_body(const weft_frame *frame)
{
    const weft_view *const x = frame->view;
    for (int64_t n = 0; n < view_volume(x); n++)
        ((int32_t *)x->ptr)[view_offset(x, n)] = *(const int32_t *)frame->args;
    return 0;
}

static int add_body(const weft_frame *frame)
{
    const weft_view *const x = frame->view;
    for (int64_t n = 0; n < view_volume(x); n++)
        ((int32_t *)x->ptr)[view_offset(x, n)] += *(const int32_t *)frame->args;
    return 0;
}

static int return_argument(const weft_frame *frame)
{
    return *(const int *)frame->args;
}

weft_event task_set(weft_queue *queue, weft_buffer x, int32_t value)
{
    static const weft_task task = {.name = "set", .cpu = set_body};
    return weft_submit(queue, &task, &value, sizeof value, weft_write(x));
}

weft_event task_add(weft_queue *queue, weft_buffer x, int32_t amount)
{
    static const weft_task task = {.name = "add", .cpu = add_body};
    return weft_submit(queue, &task, &amount, sizeof amount, weft_update(x));
}

weft_event task_nothing(weft_queue *queue, weft_access access)
{
    static const weft_task task = {.name = "nothing", .cpu = return_argument};
    const int result = 0;
    return weft_submit(queue, &task, &result, sizeof result, access);
}

weft_event task_fail(weft_queue *queue, const char *name, weft_access access)
{
    const weft_task task = {.name = name, .cpu = return_argument};
    const int result = -3;
    return weft_submit(queue, &task, &result, sizeof result, access);
}

static void pause_for(long microseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = microseconds * 1000}, NULL);
}

gate *gate_create(void)
{
    return scratch(sizeof(gate));
}

void gate_open(gate *which)
{
    which->open = true;
}

bool gate_is_open(const gate *which)
{
    return which->open;
}

bool gate_await(const gate *which)
{
    for (int poll = 0; poll < MOST_POLLS && !which->open; poll++)
        pause_for(POLL_MICROSECONDS);
    return which->open;
}

static bool is_done(weft_event event)
{
    bool done = false;
    weft_event_query(event, &done);
    return done;
}

bool finishes(weft_event event)
{
    for (int poll = 0; poll < MOST_POLLS && !is_done(event); poll++)
        pause_for(POLL_MICROSECONDS);
    return is_done(event);
}

static int await_body(const weft_frame *frame)
{
    return !gate_await(*(gate *const *)frame->args);
}

static int open_body(const weft_frame *frame)
{
    gate_open(*(gate *const *)frame->args);
    return 0;
}

int open_then_await(const weft_frame *frame)
{
    const gate_pair *const pair = frame->args;
    gate_open(pair->started);
    return !gate_await(pair->awaited);
}

weft_event task_await(weft_queue *queue, gate *which, weft_access access)
{
    static const weft_task task = {.name = "await_gate", .cpu = await_body};
    return weft_submit(queue, &task, &which, sizeof(gate *), access);
}

weft_event task_open(weft_queue *queue, gate *which, weft_access access)
{
    static const weft_task task = {.name = "open_gate", .cpu = open_body};
    return weft_submit(queue, &task, &which, sizeof(gate *), access);
}

weft_access unrelated(void)
{
    return weft_write(weft_token_create(ctx, "unrelated"));
}

void linger(void)
{
    pause_for(LINGER_MICROSECONDS);
}

bool stays_pending(weft_event event)
{
    linger();
    return !is_done(event);
}

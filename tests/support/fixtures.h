/* Buffers of int32_t in the case's context, and the small kernels and tasks that many cases use. */
#ifndef TESTS_FIXTURES_H
#define TESTS_FIXTURES_H

#include "harness.h"

#ifdef __cplusplus
extern "C" {
#endif

int64_t volume(weft_box box);

weft_buffer zeros(weft_box shape);
weft_buffer wrap(int32_t *host, weft_box shape);

/* The values 0, 1, 2 ... in row-major order, as scratch memory and as a buffer that wraps such
 * memory. */
int32_t *ramp_memory(int64_t count);
weft_buffer ramp(weft_box shape);

/* Returns the same buffer, which from now on no wait copies back to the host. */
weft_buffer kept_on_device(weft_buffer buffer);

/* Returns a slice of a buffer of rank 1. */
weft_buffer part(weft_buffer buffer, int64_t lo, int64_t hi);

/* Returns a dense copy, in scratch memory. The get must succeed. */
int32_t *contents(weft_buffer buffer);

/* What weft_get returns for a buffer of int32_t. */
weft_status read_status(weft_buffer buffer);

bool check_contents(check_site site, weft_buffer buffer, const int32_t *wanted, int64_t count);
bool check_all(check_site site, weft_buffer buffer, int32_t wanted);

#define CHECK_ARRAY(buffer, wanted, count) check_contents(SITE(#buffer), buffer, wanted, count)
#define CHECK_INTS(buffer, ...)                                                                    \
    CHECK_ARRAY(buffer, ((const int32_t[]){__VA_ARGS__}),                                          \
                sizeof((const int32_t[]){__VA_ARGS__}) / sizeof(int32_t))
#define CHECK_ALL(buffer, wanted) check_all(SITE(#buffer), buffer, wanted)

/* Returns the offset in a view's memory of its nth element in row-major order. */
int64_t view_offset(const weft_view *view, int64_t n);
int64_t view_volume(const weft_view *view);

weft_event fill(weft_queue *queue, weft_buffer buffer, int32_t value);

/* Kernels over a whole slice: x += amount at rank 1 or 2, and to = 2 * from at rank 1. */
weft_event kernel_add(weft_queue *queue, weft_buffer x, int32_t amount);
weft_event kernel_double(weft_queue *queue, weft_buffer to, weft_buffer from);

/* Tasks with only a .cpu body, at any rank. */
weft_event task_set(weft_queue *queue, weft_buffer x, int32_t value);
weft_event task_add(weft_queue *queue, weft_buffer x, int32_t amount);
weft_event task_nothing(weft_queue *queue, weft_access access);
weft_event task_fail(weft_queue *queue, const char *name, weft_access access);

/* A gate proves an order without a clock: a task that waits at the gate cannot finish until the
 * gate is opened. */
typedef struct gate gate;

gate *gate_create(void);
void gate_open(gate *which);
bool gate_is_open(const gate *which);

/* These wait, and return false after a timeout that no passing run reaches. */
bool gate_await(const gate *which);
bool finishes(weft_event event);

/* task_await fails unless the gate opens, and task_open opens the gate. Neither touches the
 * data. */
weft_event task_await(weft_queue *queue, gate *which, weft_access access);
weft_event task_open(weft_queue *queue, gate *which, weft_access access);

/* The arguments and the body of a task that opens `started`, and then occupies its worker until
 * `awaited` opens. */
typedef struct {
    gate *started, *awaited;
} gate_pair;

int open_then_await(const weft_frame *frame);

/* Returns an access that conflicts with nothing. */
weft_access unrelated(void);

/* These pause, so that work which should be blocked has time to run by mistake. */
void linger(void);
bool stays_pending(weft_event event);

#ifdef __cplusplus
}
#endif

#endif

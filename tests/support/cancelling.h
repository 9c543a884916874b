/* What the cases about cancelling share. */
#ifndef TESTS_CANCELLING_H
#define TESTS_CANCELLING_H

#include <stdatomic.h>

#include "fixtures.h"

enum { COUNT = 64 };

WEFT_KERNEL(total, (i), (WEFT_IN(int32_t, x, i), WEFT_SUM(int32_t, sum)), { *sum += x[i]; })

static inline int count_run(const weft_frame *frame)
{
    atomic_fetch_add(*(atomic_int *const *)frame->args, 1);
    return 0;
}

static inline weft_event task_count(weft_queue *queue, atomic_int *runs, weft_access access)
{
    static const weft_task task = {.name = "count", .cpu = count_run};
    return weft_submit(queue, &task, &runs, sizeof(atomic_int *), access);
}

/* Submits a task, and returns once it has started. The task lasts until the returned gate opens. */
static inline gate *occupy(weft_queue *queue, weft_access access, weft_event *event)
{
    static const weft_task task = {.name = "occupy", .cpu = open_then_await};
    const gate_pair pair = {gate_create(), gate_create()};
    *event = weft_submit(queue, &task, &pair, sizeof pair, access);
    CHECK(gate_await(pair.started));
    return pair.awaited;
}

static inline void check_cancelled(weft_event event)
{
    CHECK_STATUS(weft_event_wait(event), WEFT_ERR_CANCELLED);
}

static inline void check_reported_once(weft_queue *queue)
{
    CHECK_STATUS(weft_wait(queue), WEFT_ERR_CANCELLED);
    CHECK_OK(weft_wait(queue));
}

#endif

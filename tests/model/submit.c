/* Each kind of step as Weft runs it. reference.c does the same with plain loops. */
#include "../support/probe/probe.h"
#include "model.h"

enum { PAUSE = 20000 };

/* These arguments are small enough for the task to take the planner's fast path. */
typedef struct {
    step_kind kind;
    uint32_t salt;
    atomic_bool *has_run;
    const atomic_bool *after[2];
} arguments;

/* This body reads everything before it writes, so its two slices may overlap. */
static int digest_body(const weft_frame *frame)
{
    const arguments *const self = frame->args;
    const weft_view *const from = &frame->view[0], *const to = &frame->view[1];
    for (size_t k = 0; k < COUNT_OF(self->after); k++)
        CHECK(!self->after[k] || atomic_load_explicit(self->after[k], memory_order_relaxed));
    uint32_t digest = self->salt;
    for (int64_t n = 0, count = view_volume(from); n < count; n++)
        digest = 31 * digest + ((const uint32_t *)from->ptr)[view_offset(from, n)];
    for (int64_t n = 0, count = view_volume(to); n < count; n++) {
        uint32_t *const element = (uint32_t *)to->ptr + view_offset(to, n);
        const uint32_t kept = self->kind == TASK_UPDATE    ? 3 * *element
                              : self->kind == TASK_COMMUTE ? *element
                                                           : 0;
        if (!n && self->kind == TASK_COMMUTE && self->salt % 4 == 0)
            delay_for(PAUSE); /* a member that ran at the same time would lose its update */
        *element = kept + digest + (uint32_t)n;
    }
    if (self->has_run)
        atomic_store_explicit(self->has_run, true, memory_order_relaxed);
    return self->kind == FAILING;
}

/* If the scratch memory were shared with a buffer or another task, one of them would see it
 * change. */
static int digest_with_scratch(const weft_frame *frame)
{
    const uint8_t mark = (uint8_t)((const arguments *)frame->args)->salt;
    const weft_view *const room = &frame->view[2];
    uint8_t *const bytes = memset(room->ptr, mark, (size_t)room->extent[0]);
    int code = digest_body(frame);
    for (int64_t k = 0; k < room->extent[0]; k++)
        code |= !CHECK_EQ(bytes[k], mark);
    return code;
}

weft_event submit_step(weft_queue *queue, const step *next)
{
    static const weft_task digest = {.name = "digest", .cpu = digest_body};
    const weft_buffer to = handle_of(next->to), from = handle_of(next->from);
    static const weft_task roomy = {.name = "digest with scratch", .cpu = digest_with_scratch};
    const weft_access accesses[] = {weft_read(from),
                                    next->kind == TASK_COMMUTE ? weft_commute(to) : weft_update(to),
                                    weft_scratch(1 + (size_t)(next->salt >> 8) % 4 * 85)};
    const arguments own = {next->kind, next->salt, next->has_run, {next->after[0], next->after[1]}};
    switch (next->kind) {
    case TASK_UPDATE:
    case TASK_COMMUTE:
        return next->salt >> 16 & 1
                   ? weft_submit_list(queue, &roomy, &own, sizeof own, accesses, 3)
                   : weft_submit_list(queue, &digest, &own, sizeof own, accesses, 2);
    case TASK_WRITE:
    case FAILING:
        return weft_submit(queue, &digest, &own, sizeof own, weft_read(from), weft_write(to));
    case FILL:
        return weft_fill(queue, to, &next->salt);
    case COPY:
        return weft_copy(queue, to, from);
    case FLUSH:
        return weft_flush(queue, to);
    case PREFETCH:
        return weft_prefetch(queue, to);
    case SCAN:
        return weft_inclusive_scan(queue, to, from, WEFT_ADD);
    case SORT:
        return weft_sort(queue, to);
    default:
        return launch_kernel(queue, next->kind, next->prefers_plain, next->range, next->salt,
                             next->to.box, from, to);
    }
}

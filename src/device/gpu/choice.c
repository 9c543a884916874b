/* Which stream an operation goes to, and which operation goes first. */
#include "device/gpu/state.h"

enum { USUAL_STREAMS = 8, STREAMS_OF_OTHER_URGENCY = 2 };

/* Enough to last until the next poll. Transfers go on while they are under both limits. */
enum { FED_OPERATIONS = 3, FED_BYTES = 16 << 20 };

/* Nanoseconds. Small copies share one stream both ways, so longer ones would lose their overlap. */
#define BRIEF_COPY 100000.0

/* Host code on a sim device may block on anything, and its threads know no priorities. */
static bool runs_host_code(const wf_gpu *gpu)
{
    return gpu->backend->call != NULL;
}

typedef struct {
    int32_t chain, idle, stalest;
    uint32_t count, idle_count, awaited_count;
} survey;

static survey look_at_streams(const wf_gpu *gpu, int32_t urgency, const uint64_t *after)
{
    survey seen = {WF_ALL_BUSY, WF_ALL_BUSY, WF_ALL_BUSY, 0, 0, 0};
    for (int32_t k = (int32_t)gpu->stream_count - 1; k >= WF_FIRST_COMPUTE; k--) {
        const wf_stream *const stream = &gpu->streams[k];
        seen.awaited_count += after[k] > stream->done;
        seen.count += stream->urgency == urgency;
        if (stream->urgency != urgency || wf_stream_is_full(stream))
            continue;
        if (seen.chain < 0 && after[k] == stream->issued && after[k] > stream->done)
            seen.chain = k;
        if (stream->done == stream->issued) {
            seen.idle = k;
            seen.idle_count++;
        }
        if (seen.stalest < 0 || stream->last_use < gpu->streams[seen.stalest].last_use)
            seen.stalest = k;
    }
    return seen;
}

/* A chain stays on its stream, and other work takes an idle one, or else the one longest unused.
 * With host code no operation queues behind one that it does not depend on, and the last idle
 * stream is kept for one that can start at once. */
static int32_t choose(wf_gpu *gpu, int32_t urgency, const uint64_t *after)
{
    const survey seen = look_at_streams(gpu, urgency, after);
    const uint32_t unmade = (urgency ? STREAMS_OF_OTHER_URGENCY : USUAL_STREAMS) - seen.count;
    const uint32_t spare = seen.idle_count + unmade;
    /* With none idle, the chain's stream may be the kept one, which must not wait for another. */
    if (seen.chain >= 0)
        return runs_host_code(gpu) && seen.awaited_count > 1 && !spare ? WF_LAST_IDLE_KEPT
                                                                       : seen.chain;
    if (runs_host_code(gpu) && seen.awaited_count && spare == 1)
        return WF_LAST_IDLE_KEPT;
    if (seen.idle >= 0)
        return seen.idle;
    if (unmade && wf_stream_add(gpu, urgency) == WEFT_OK)
        return (int32_t)gpu->stream_count - 1;
    return runs_host_code(gpu) ? WF_ALL_BUSY : seen.stalest;
}

bool wf_op_is_tiny(const wf_op *op)
{
    switch (op->kind) {
    case WF_OP_KERNEL:
        return ((const wf_kernel_op *)op->payload)->tiny;
    case WF_OP_MOVE:
        return wf_move_bytes(op->payload) <= WF_SMALL_BYTES;
    default:
        return op->kind == WF_OP_MERGE || op->kind == WF_OP_JOIN;
    }
}

/* Tiny operations gain nothing from running side by side, and changing streams costs more than one
 * of them. So they share a stream, while nothing there can hold them up. */
static bool can_go_express(const wf_gpu *gpu, int32_t urgency, const uint64_t *after)
{
    const wf_stream *const express = &gpu->streams[gpu->express];
    if (!gpu->express || express->urgency != urgency || !wf_stream_is_light(express) ||
        wf_stream_is_full(express))
        return false;
    for (uint32_t k = 0; k < gpu->stream_count; k++)
        if (after[k] > gpu->streams[k].done && !wf_stream_is_light(&gpu->streams[k]))
            return false;
    return true;
}

int32_t wf_choose_compute_stream(wf_gpu *gpu, const wf_op *op, const uint64_t after[WF_MAX_STREAMS])
{
    const int32_t urgency = runs_host_code(gpu) ? 0 : (op->priority > 0) - (op->priority < 0);
    const bool is_express = !runs_host_code(gpu) && wf_op_is_tiny(op);
    if (is_express && can_go_express(gpu, urgency, after))
        return (int32_t)gpu->express;
    int32_t index = choose(gpu, urgency, after);
    if (index < 0 && urgency)
        index = choose(gpu, 0, after);
    if (is_express && index >= 0)
        gpu->express = (uint32_t)index;
    return index;
}

uint32_t wf_fed_stream_of(const wf_gpu *gpu, const wf_op *op)
{
    if (op->kind != WF_OP_TRANSFER)
        return op->is_paced ? WF_STREAM_PACED : WF_FIRST_COMPUTE;
    const wf_move_op *const move = op->payload;
    const bool down = move->purpose == WF_DOWN;
    const int64_t bytes = wf_move_bytes(move);
    if (bytes <= WF_SMALL_BYTES && (double)bytes * wf_gpu_link_cost(gpu, down) <= BRIEF_COPY)
        return WF_STREAM_SMALL;
    return down ? WF_STREAM_DOWN : WF_STREAM_UP;
}

bool wf_fed_stream_has_room(const wf_gpu *gpu, uint32_t index)
{
    const wf_stream *const stream = &gpu->streams[index];
    return stream->issued - stream->done < FED_OPERATIONS ||
           (index != WF_STREAM_PACED && stream->bytes < FED_BYTES && !wf_stream_is_full(stream));
}

static bool goes_before(const wf_gpu *gpu, const wf_op *a, const wf_op *b)
{
    const wf_observer *const observer = gpu->config.observer;
    if (a->priority != b->priority || !a->is_paced || !b->is_paced)
        return a->priority > b->priority;
    return observer->due(observer->self, a) < observer->due(observer->self, b);
}

void wf_line_up(const wf_gpu *gpu, wf_work_list *list, wf_op *op)
{
    if (!list->first || !goes_before(gpu, op, wf_op_of(list->last))) {
        wf_work_push(list, &op->work);
        return;
    }
    wf_work **link = &list->first;
    while (!goes_before(gpu, op, wf_op_of(*link)))
        link = &(*link)->next;
    op->work.next = *link;
    *link = &op->work;
}

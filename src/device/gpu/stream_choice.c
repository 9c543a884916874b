/* Chooses the stream for an operation, and the order of the operations that wait for one. */
#include "device/gpu/state.h"

enum { USUAL_STREAMS = 8, STREAMS_OF_OTHER_URGENCY = 2 };

/* A throttled stream holds enough work to last until the next poll. It always accepts this many
 * operations, and a stream for transfers accepts more while it holds fewer than this many bytes. */
enum { THROTTLE_OPERATIONS = 3, THROTTLE_BYTES = 16 << 20 };

/* The longest copy for WF_STREAM_SMALL, in nanoseconds. That stream serves both directions, so
 * longer copies would lose the overlap of uploads and downloads. */
#define LONGEST_SMALL_COPY 100000.0

/* On a `sim` device, host code may block on anything, and streams have no priorities. */
static bool runs_host_code(const wf_gpu *gpu)
{
    return gpu->backend->call != NULL;
}

typedef struct {
    /* Indices of streams, or WF_ALL_BUSY: one that ends with a predecessor of the operation, an
     * idle one, and the least recently used one. */
    int32_t of_predecessor, idle, least_recent;
    uint32_t count, idle_count, awaited_count;
} stream_summary;

static stream_summary look_at_streams(const wf_gpu *gpu, int32_t urgency, const uint64_t *after)
{
    stream_summary seen = {WF_ALL_BUSY, WF_ALL_BUSY, WF_ALL_BUSY, 0, 0, 0};
    for (int32_t k = (int32_t)gpu->stream_count - 1; k >= WF_FIRST_COMPUTE; k--) {
        const wf_stream *const stream = &gpu->streams[k];
        seen.awaited_count += after[k] > stream->done;
        seen.count += stream->urgency == urgency;
        if (stream->urgency != urgency || wf_stream_is_full(stream))
            continue;
        if (seen.of_predecessor < 0 && after[k] == stream->issued && after[k] > stream->done)
            seen.of_predecessor = k;
        if (stream->done == stream->issued) {
            seen.idle = k;
            seen.idle_count++;
        }
        if (seen.least_recent < 0 || stream->last_use < gpu->streams[seen.least_recent].last_use)
            seen.least_recent = k;
    }
    return seen;
}

/* An operation goes to the stream that ends with its predecessor, or else to an idle stream, or
 * else to the least recently used one. With host code, an operation never queues behind one that it
 * does not depend on, and the last idle stream is reserved for an operation that can start at
 * once. */
static int32_t choose(wf_gpu *gpu, int32_t urgency, const uint64_t *after)
{
    const stream_summary seen = look_at_streams(gpu, urgency, after);
    const uint32_t unmade = (urgency ? STREAMS_OF_OTHER_URGENCY : USUAL_STREAMS) - seen.count;
    const uint32_t spare = seen.idle_count + unmade;
    /* If no stream is idle, the predecessor's stream may be the reserved one, which must not wait
     * for another stream. */
    if (seen.of_predecessor >= 0)
        return runs_host_code(gpu) && seen.awaited_count > 1 && !spare ? WF_LAST_IDLE_RESERVED
                                                                       : seen.of_predecessor;
    if (runs_host_code(gpu) && seen.awaited_count && spare == 1)
        return WF_LAST_IDLE_RESERVED;
    if (seen.idle >= 0)
        return seen.idle;
    if (unmade && wf_stream_add(gpu, urgency) == WEFT_OK)
        return (int32_t)gpu->stream_count - 1;
    return runs_host_code(gpu) ? WF_ALL_BUSY : seen.least_recent;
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

/* Tiny operations gain nothing from running concurrently, and changing streams costs more than one
 * of them. So they share one stream, as long as nothing slow can delay them there. */
static bool fits_tiny_stream(const wf_gpu *gpu, int32_t urgency, const uint64_t *after)
{
    const wf_stream *const tiny_stream = &gpu->streams[gpu->tiny_stream];
    if (!gpu->tiny_stream || tiny_stream->urgency != urgency ||
        !wf_stream_has_only_tiny_work(tiny_stream) || wf_stream_is_full(tiny_stream))
        return false;
    for (uint32_t k = 0; k < gpu->stream_count; k++)
        if (after[k] > gpu->streams[k].done && !wf_stream_has_only_tiny_work(&gpu->streams[k]))
            return false;
    return true;
}

int32_t wf_choose_compute_stream(wf_gpu *gpu, const wf_op *op, const uint64_t after[WF_MAX_STREAMS])
{
    const int32_t urgency = runs_host_code(gpu) ? 0 : (op->priority > 0) - (op->priority < 0);
    const bool prefers_tiny_stream = !runs_host_code(gpu) && wf_op_is_tiny(op);
    if (prefers_tiny_stream && fits_tiny_stream(gpu, urgency, after))
        return (int32_t)gpu->tiny_stream;
    int32_t index = choose(gpu, urgency, after);
    if (index < 0 && urgency)
        index = choose(gpu, 0, after);
    if (prefers_tiny_stream && index >= 0)
        gpu->tiny_stream = (uint32_t)index;
    return index;
}

uint32_t wf_throttled_stream_of(const wf_gpu *gpu, const wf_op *op)
{
    if (op->kind != WF_OP_TRANSFER)
        return op->is_pipelined ? WF_STREAM_CHUNKS : WF_FIRST_COMPUTE;
    const wf_move_op *const move = op->payload;
    const bool down = move->purpose == WF_DOWN;
    const int64_t bytes = wf_move_bytes(move);
    if (bytes <= WF_SMALL_BYTES &&
        (double)bytes * wf_gpu_link_cost(gpu, down) <= LONGEST_SMALL_COPY)
        return WF_STREAM_SMALL;
    return down ? WF_STREAM_DOWN : WF_STREAM_UP;
}

bool wf_throttled_stream_has_room(const wf_gpu *gpu, uint32_t index)
{
    const wf_stream *const stream = &gpu->streams[index];
    return stream->issued - stream->done < THROTTLE_OPERATIONS ||
           (index != WF_STREAM_CHUNKS && stream->bytes < THROTTLE_BYTES &&
            !wf_stream_is_full(stream));
}

static bool goes_before(const wf_gpu *gpu, const wf_op *a, const wf_op *b)
{
    const wf_observer *const observer = gpu->config.observer;
    if (a->priority != b->priority || !a->is_pipelined || !b->is_pipelined)
        return a->priority > b->priority;
    return observer->due(observer->self, a) < observer->due(observer->self, b);
}

void wf_insert_by_priority(const wf_gpu *gpu, wf_work_list *list, wf_op *op)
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

/* The program's own marks in a trace: ranges, its rank, and messages. */
#include <inttypes.h>

#include "api/handles.h"
#include "trace/profiler.h"

/* Readers of JSON keep numbers in doubles, which are exact only up to here. */
#define LARGEST_EXACT (INT64_C(1) << 53)

static _Thread_local int64_t open_ranges;

weft_status weft_trace_begin(weft_context *context, const char *name)
{
    WF_TRY(wf_prefix_message(__func__, wf_context_check(context)));
    if (!name)
        return wf_invalid("%s: the name is NULL", __func__);
    open_ranges++;
    wf_profiler_push(name);
    wf_trace_range(context->planner.devices.trace, name);
    return WEFT_OK;
}

weft_status weft_trace_end(weft_context *context)
{
    WF_TRY(wf_prefix_message(__func__, wf_context_check(context)));
    if (!open_ranges)
        return wf_invalid("%s: this thread has begun no range", __func__);
    open_ranges--;
    wf_trace_range(context->planner.devices.trace, NULL);
    wf_profiler_pop();
    return WEFT_OK;
}

weft_status weft_trace_set_rank(weft_context *context, int32_t rank, int32_t ranks)
{
    WF_TRY(wf_prefix_message(__func__, wf_context_check(context)));
    if (rank < 0 || rank >= ranks)
        return wf_invalid("%s: there is no rank %" PRId32 " among %" PRId32, __func__, rank, ranks);
    wf_trace_rank(context->planner.devices.trace, rank, ranks);
    return WEFT_OK;
}

static weft_status mark(weft_context *context, weft_event carrier, wf_trace_message message)
{
    WF_TRY(wf_context_check(context));
    if (message.peer < 0)
        return wf_invalid("the rank %" PRId32 " is negative", message.peer);
    if (message.sequence < 0 || message.sequence >= LARGEST_EXACT)
        return wf_invalid("the sequence number %" PRId64 " is not from 0 to 2^53 - 1",
                          message.sequence);
    if (message.bytes < 0)
        return wf_invalid("the size %" PRId64 " is negative", message.bytes);
    if (carrier.status == WEFT_OK && (carrier.context_ || carrier.id_)) {
        if (carrier.context_ != context->planner.id || carrier.id_ & WF_RECORDED_EVENT)
            return wf_invalid("the event belongs to another context, or was only recorded");
        message.node = carrier.id_;
    }
    wf_trace_mark_message(context->planner.devices.trace, &message);
    return WEFT_OK;
}

weft_status weft_trace_send(weft_context *context, weft_event carrier, int32_t to, int64_t sequence,
                            int64_t bytes)
{
    return wf_prefix_message(
        __func__, mark(context, carrier, (wf_trace_message){true, to, sequence, bytes, 0}));
}

weft_status weft_trace_receive(weft_context *context, weft_event carrier, int32_t from,
                               int64_t sequence, int64_t bytes)
{
    return wf_prefix_message(
        __func__, mark(context, carrier, (wf_trace_message){false, from, sequence, bytes, 0}));
}

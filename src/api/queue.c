/* Creating, ordering, cancelling, waiting for and destroying queues. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/handles.h"
#include "graph/cancel.h"
#include "plan/queue.h"
#include "util/clock.h"

/* Once a queue on a device exists, wrapped memory may get a second copy, so the planner must track
 * its use from now on. Needs the graph lock. */
static weft_status expect_devices(weft_context *context)
{
    wf_loans *const loans = &context->planner.memory.loans;
    const bool is_first = !loans->has_device_queue;
    WF_TRY(wf_loans_expect_devices(loans));
    bool has_assumed = false;
    if (is_first && loans->is_recording)
        for (weft_queue *queue = context->queues; queue; queue = queue->next)
            wf_queue_assume_loans(&queue->core, &has_assumed);
    return WEFT_OK;
}

static weft_status create(weft_context *context, const char *device, unsigned flags,
                          weft_queue **created)
{
    if (flags & ~WEFT_IN_ORDER)
        return wf_invalid("the flags 0x%x are unknown: use 0 or WEFT_IN_ORDER", flags);
    wf_planner *const planner = &context->planner;
    wf_device_set choices;
    WF_TRY(wf_devices_get(&planner->devices, device, &choices));
    const size_t name_size = (size_t)choices.count * sizeof planner->devices.list[0].name;
    weft_queue *const queue = calloc(1, sizeof *queue + name_size);
    if (!queue)
        return wf_no_memory();
    queue->context_id = planner->id;
    queue->core = wf_queue_make(planner, &choices, flags & WEFT_IN_ORDER);
    for (size_t k = 0, length = 0; k < (size_t)choices.count; k++)
        length += (size_t)snprintf(queue->device + length, name_size - length, "%s%s", k ? "+" : "",
                                   wf_devices_name(&planner->devices, &choices, (int32_t)k));
    wf_graph_lock(&planner->graph);
    const weft_status status = queue->core.other_kinds ? expect_devices(context) : WEFT_OK;
    if (status == WEFT_OK) {
        queue->next = context->queues;
        *created = context->queues = queue;
    }
    wf_graph_unlock(&planner->graph);
    if (status != WEFT_OK)
        free(queue);
    return status;
}

weft_queue *weft_queue_create(weft_context *context, const char *device, unsigned flags)
{
    weft_queue *queue = NULL;
    if (wf_prefix_message(__func__, wf_context_check(context)) != WEFT_OK)
        return wf_null_handle(WF_QUEUE_HANDLE, NULL);
    if (wf_prefix_message(__func__, create(context, device, flags, &queue)) != WEFT_OK)
        return wf_null_handle(WF_QUEUE_HANDLE, context);
    return queue;
}

void wf_queue_free(weft_queue *queue)
{
    (void)wf_queue_end_recording(queue, NULL);
    wf_refs_free(&queue->core.pending);
    wf_refs_free(&queue->core.nested);
    free(queue);
}

static weft_status wait_for(weft_queue *queue, double seconds)
{
    int64_t deadline = 0;
    WF_TRY(wf_queue_check(queue));
    WF_TRY(wf_find_deadline(seconds, &deadline));
    return wf_wait_for_queue(&queue->core, deadline);
}

static weft_status report(weft_queue *queue)
{
    return wf_cause_to_message(wf_refusals_report(queue->core.planner, &queue->core.report).cause);
}

static weft_status give_back_for_queues(weft_context *context, uint64_t bits, int64_t deadline,
                                        const wf_cause **failure)
{
    wf_planner *const planner = &context->planner;
    wf_loans *const all = &planner->memory.loans;
    wf_loan_set loans = 0;
    wf_graph_lock(&planner->graph);
    for (weft_queue *queue = context->queues; queue; queue = queue->next)
        if (bits & wf_queue_bit(&queue->core) && queue->core.loans.all)
            loans = wf_loans_unite(all, loans, wf_loans_of_queue(all, &queue->core.loans));
    wf_graph_unlock(&planner->graph);
    const wf_cause *unwritten = NULL;
    WF_TRY(loans ? wf_give_back_loans(planner, loans, deadline, &unwritten) : WEFT_OK);
    *failure = *failure ? *failure : unwritten;
    return WEFT_OK;
}

static weft_status wait_in_task(weft_queue *queue, double seconds, const wf_cause **failure)
{
    wf_scope *const scope = (wf_scope *)wf_running->ending;
    int64_t deadline = WF_FOREVER;
    uint64_t queues = 0;
    WF_TRY(wf_queue_check(queue));
    WF_TRY(seconds == INFINITY ? WEFT_OK : wf_find_deadline(seconds, &deadline));
    WF_TRY(wf_check_may_wait(queue->core.planner));
    WF_TRY(scope ? wf_scope_wait(scope, deadline, failure, &queues) : WEFT_OK);
    return queues ? give_back_for_queues(wf_context_with_id(queue->context_id), queues, deadline,
                                         failure)
                  : WEFT_OK;
}

static weft_status wait_and_report(const char *function, weft_queue *queue, double seconds)
{
    if (wf_inside_task()) {
        const wf_cause *failure = NULL;
        WF_TRY(wf_prefix_message(function, wait_in_task(queue, seconds, &failure)));
        return failure ? wf_cause_to_message(failure) : WEFT_OK;
    }
    wf_trace_name_call(function);
    WF_TRY(wf_prefix_message(function, wait_for(queue, seconds)));
    return report(queue);
}

weft_status weft_wait(weft_queue *queue)
{
    return wait_and_report(__func__, queue, INFINITY);
}

weft_status weft_wait_for(weft_queue *queue, double seconds)
{
    return wait_and_report(__func__, queue, seconds);
}

weft_status weft_queue_cancel(weft_queue *queue)
{
    WF_TRY(wf_prefix_message(__func__, wf_queue_check(queue)));
    wf_graph *const graph = &queue->core.planner->graph;
    wf_graph_lock(graph);
    wf_graph_cancel(graph, &queue->core.report, &queue->core.cancellations);
    wf_graph_unlock(graph);
    return WEFT_OK;
}

weft_status weft_queue_destroy(weft_queue *queue)
{
    wf_trace_name_call(__func__);
    WF_TRY(wf_prefix_message(__func__, wait_for(queue, INFINITY)));
    const weft_status status = report(queue);
    weft_context *const context = wf_context_with_id(queue->context_id);
    wf_graph_lock(&context->planner.graph);
    weft_queue **link = &context->queues;
    while (*link != queue)
        link = &(*link)->next;
    *link = queue->next;
    wf_graph_unlock(&context->planner.graph);
    wf_queue_free(queue);
    return status;
}

const char *weft_queue_device(weft_queue *queue)
{
    if (wf_prefix_message(__func__, wf_queue_check(queue)) != WEFT_OK)
        return NULL;
    return queue->device;
}

static weft_status follow(weft_queue *queue, weft_event event)
{
    wf_planner *planner = NULL;
    WF_TRY(wf_event_look_up(event, &planner));
    if (planner && planner != queue->core.planner)
        return wf_invalid("the event belongs to another context");
    return planner ? wf_queue_follow(&queue->core, event.id_) : WEFT_OK;
}

/* If the requested order cannot be kept, that must not go unnoticed. So the queue's next wait
 * reports the refusal too. */
weft_status weft_queue_after(weft_queue *queue, weft_event event)
{
    WF_TRY(wf_prefix_message(__func__, wf_queue_check(queue)));
    const weft_status status = wf_prefix_message(__func__, follow(queue, event));
    if (status != WEFT_OK)
        wf_refusal_note(queue->core.planner, &queue->core.report, status, NULL, 0);
    return status;
}

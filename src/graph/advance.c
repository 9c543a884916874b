/* A node's way from launched to finished. */
#include <float.h>
#include <math.h>

#include "graph/cancel.h"
#include "graph/groups.h"
#include "graph/traced.h"

static void keep_failure(wf_graph *graph, wf_op *op, const wf_cause *cause)
{
    const wf_slot *const slot = wf_slot_at(graph, op->id);
    wf_failures_add(&graph->failures, op->id, cause, op->skipped && slot->is_submission);
    if (slot->report && !slot->is_silent)
        wf_report_add(&graph->failures, slot->report, (wf_report){cause, slot->serial});
}

void wf_graph_fail(wf_graph *graph, wf_op *op, weft_status status, int code)
{
    if (op->failed || op->skipped)
        return;
    op->failed = true;
    keep_failure(
        graph, op,
        wf_cause_with_code(&graph->failures, status, code, wf_slot_at(graph, op->id)->serial));
}

static void fail(void *self, wf_op *op, weft_status status)
{
    wf_graph_fail(self, op, status, status == WEFT_ERR_TASK ? wf_task_code() : 0);
}

static bool skip_for(wf_graph *graph, wf_op *op, const wf_cause *cause)
{
    if (!cause)
        return false;
    op->skipped = true;
    keep_failure(graph, op, cause);
    if (graph->trace)
        wf_graph_trace_passing(graph, op);
    return true;
}

static bool cancels(void *self, wf_op *op)
{
    return skip_for(self, op, wf_cancelled_node_cause(self, op));
}

static bool skips(void *self, wf_op *op)
{
    wf_graph *const graph = self;
    if (!wf_failures_any(&graph->failures))
        return false;
    const wf_node *const node = wf_node_of(op);
    const wf_cause *first = NULL;
    for (uint32_t k = 0; k < node->data_count; k++) {
        const wf_cause *const cause = wf_failure_of(&graph->failures, wf_node_preds(node)[k]);
        if (cause && (!first || cause->serial < first->serial))
            first = cause;
    }
    return skip_for(graph, op, first) || cancels(graph, op);
}

static void follows(void *self, const wf_op *op, uint64_t after[WF_MAX_STREAMS])
{
    const wf_node *const node = (const wf_node *)(const void *)op;
    for (uint32_t k = 0; k < node->pred_count; k++) {
        const wf_ref pred = wf_node_preds(node)[k];
        wf_mark mark = 0;
        wf_node_look(wf_node_at(self, pred), pred, &mark);
        if (wf_mark_position(mark) > after[wf_mark_stream(mark)])
            after[wf_mark_stream(mark)] = wf_mark_position(mark);
    }
}

static uint64_t due(void *self, const wf_op *op)
{
    return wf_note_at(self, op->id)->due;
}

/* First runs are often slow, for pages and libraries to be loaded, so a faster one replaces them.
 */
static void timed(void *self, const wf_op *op, int64_t nanoseconds)
{
    const wf_note *const note = wf_note_at(self, op->id);
    const float sample = (float)((double)nanoseconds / note->units);
    const float cost = atomic_load(&note->speed->cost);
    const uint32_t samples = atomic_load(&note->speed->samples);
    const bool replaces = !samples || (samples < WF_SETTLED_SAMPLES && sample < cost);
    atomic_store(&note->speed->cost,
                 replaces ? sample : cost + (fminf(sample, 8 * cost + FLT_MIN) - cost) / 4);
    atomic_store(&note->speed->samples, samples + (samples < UINT32_MAX));
}

/* Moves the node to a later phase, unless it is there already, and lists those that waited. */
static inline void enter_phase(wf_graph *graph, wf_ref ref, uint64_t phase, wf_work_list *moving)
{
    wf_chunk *const chunk = wf_chunk_of(graph, ref);
    wf_node *const node = &chunk->nodes[ref % WF_CHUNK_NODES];
    uint64_t state = atomic_load_explicit(&node->state, memory_order_relaxed);
    do {
        if (wf_state_is_finished(state, ref))
            return;
    } while (!atomic_compare_exchange_weak(&node->state, &state, (ref & ~WF_INDEX_MASK) | phase));
    if (phase == WF_FINISHED)
        atomic_store_explicit(&chunk->ended[ref % WF_CHUNK_NODES], ref, memory_order_release);

    if (state & WF_WATCHED) {
        atomic_fetch_add(&graph->wakings, 1);
        wf_futex_wake(&graph->wakings);
    }
    /* The waiters are linked newest first. */
    for (uint64_t index = state & WF_INDEX_MASK; index;) {
        wf_node *const waiter = wf_node_at(graph, index);
        index = waiter->next_waiter;
        wf_work_list one = {&waiter->op.work, &waiter->op.work};
        wf_work_prepend(moving, &one);
    }
}

/* Returns false when the node now waits for `ref`, and so belongs to whoever moves that on. */
static bool pass(wf_graph *graph, wf_node *node, wf_ref ref)
{
    wf_node *const pred = wf_node_at(graph, ref);
    for (;;) {
        wf_mark mark = 0;
        uint64_t state = wf_node_look(pred, ref, &mark);
        if (wf_state_is_finished(state, ref))
            return true;
        if (mark && !node->op.has_run && wf_gpu_can_follow(&node->op, mark))
            return true;
        node->next_waiter = (uint32_t)(state & WF_INDEX_MASK);
        if (!atomic_compare_exchange_weak(&pred->state, &state,
                                          (state & ~WF_INDEX_MASK) | (node->op.id & WF_INDEX_MASK)))
            continue;
        if (mark)
            wf_gpu_want(wf_devices_gpu(graph->devices, wf_mark_device(mark)), mark);
        return false;
    }
}

WF_INLINE bool pass_all(wf_graph *graph, wf_node *node)
{
    const wf_ref *const preds = wf_node_preds(node);
    for (uint32_t k = node->passed, count = node->pred_count; k < count; k++) {
        if (wf_node_has_ended(graph, preds[k]))
            continue;
        node->passed = k;
        if (!pass(graph, node, preds[k]))
            return false;
    }
    node->passed = node->pred_count;
    return true;
}

static inline void finish_on_host(wf_graph *graph, wf_op *op, wf_work_list *moving)
{
    if (WF_RARELY(op->has_claims))
        wf_claims_drop(graph, op, moving);
    enter_phase(graph, op->id, WF_FINISHED, moving);
}

static void dispatch(wf_graph *graph, wf_op *op, wf_work_list *moving)
{
    if (op->device != WF_HOST && op->kind != WF_OP_TRANSFER) {
        wf_gpu_submit(wf_devices_gpu(graph->devices, op->device), op);
        return;
    }
    if (WF_RARELY(op->has_claims) && !wf_claims_take(graph, op))
        return;
    const bool skipped = skips(graph, op);
    if (op->kind == WF_OP_HOLD) {
        const wf_outside_op *const outside = op->venue == WF_ON_OUTSIDE ? op->payload : NULL;
        atomic_store(&op->mark, 0);
        if (graph->trace)
            wf_graph_trace_hold_start(graph, op->id);
        enter_phase(graph, op->id, WF_ISSUED, moving);
        if (outside)
            outside->begin(outside->self, wf_failure_of(&graph->failures, op->id));
    } else if (skipped || op->kind == WF_OP_JOIN) {
        finish_on_host(graph, op, moving);
    } else if (op->kind == WF_OP_FREE) {
        const wf_free_op *const what = op->payload;
        wf_pin_delete(what->pin);
        what->release(what->memory, what->size);
        enter_phase(graph, op->id, WF_FINISHED, moving);
    } else if (op->kind == WF_OP_TRANSFER) {
        wf_gpu_submit(wf_devices_gpu(graph->devices, op->device), op);
    } else if (WF_RARELY(op->priority)) {
        wf_pool_push_ranked(graph->devices->pool, &op->work, op->priority);
    } else {
        wf_pool_push(graph->devices->pool, &op->work, !wf_inside_task());
    }
}

static void advance_all(wf_graph *graph, wf_work_list *moving)
{
    for (wf_work *work; (work = wf_work_pop(moving));) {
        wf_node *const node = wf_node_of(wf_op_of(work));
        const bool ready = pass_all(graph, node);
        if (ready && node->op.has_run)
            enter_phase(graph, node->op.id, WF_FINISHED, moving);
        else if (ready)
            dispatch(graph, &node->op, moving);
    }
}

static void move_on(wf_graph *graph, wf_ref ref, uint64_t phase)
{
    wf_work_list moving = {0};
    enter_phase(graph, ref, phase, &moving);
    advance_all(graph, &moving);
}

static void advance(wf_graph *graph, wf_op *op)
{
    wf_work_list moving = {0};
    wf_work_push(&moving, &op->work);
    advance_all(graph, &moving);
}

static bool admit(void *self, wf_op *op)
{
    wf_graph *const graph = self;
    if (!pass_all(graph, wf_node_of(op)))
        return false;
    if (!WF_RARELY(op->has_claims || op->priority || wf_failures_any(&graph->failures)))
        return true;
    advance(graph, op);
    return false;
}

static void issued(void *self, uint64_t id)
{
    move_on(self, id, WF_ISSUED);
}

/* A device's streams are seen to complete in any order. So there a node passes its predecessors a
 * second time, and nobody finds it finished while one of them is not. */
static void finished(void *self, wf_op *op)
{
    if (op->device == WF_HOST) {
        wf_work_list moving = {0};
        finish_on_host(self, op, &moving);
        if (moving.first)
            advance_all(self, &moving);
        return;
    }
    op->has_run = true;
    wf_node_of(op)->passed = 0;
    advance(self, op);
}

void wf_graph_end_hold(wf_graph *graph, wf_ref hold)
{
    if (graph->trace)
        wf_graph_trace_hold(graph, hold);
    move_on(graph, hold, WF_FINISHED);
}

wf_observer wf_graph_observer(wf_graph *graph)
{
    return (wf_observer){graph,
                         admit,
                         skips,
                         follows,
                         due,
                         timed,
                         fail,
                         issued,
                         finished,
                         cancels,
                         &graph->failures.any};
}

void wf_graph_launch(wf_graph *graph, wf_op *op)
{
    /* The inbox is read only once the workers run out of work, which is too late for a priority. */
    if (op->device != WF_HOST || op->kind < WF_OP_TASK || op->priority > 0 ||
        !wf_inbox_has_room(graph->inbox)) {
        wf_work_push(&graph->to_start, &op->work);
        return;
    }
    wf_inbox_post(graph->inbox, &op->work, wf_slot_at(graph, op->id)->size);
    graph->posted = true;
}

void wf_graph_unlock(wf_graph *graph)
{
    wf_work_list moving = graph->to_start;
    const bool posted = graph->posted;
    graph->to_start.first = NULL;
    graph->posted = false;
    graph->priority = 0;
    graph->venue = WF_ON_WORKERS;
    if (WF_RARELY(graph->trace))
        graph->planning = (wf_planning){0};
    wf_lock_drop(&graph->lock);
    if (posted)
        wf_pool_announce(graph->devices->pool);
    if (moving.first)
        advance_all(graph, &moving);
}

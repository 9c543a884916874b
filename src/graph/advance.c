/* Advances nodes from launched to finished, and implements the callbacks (wf_observer) by which
 * devices report on them. graph.h has the terms and the invariants.
 *
 * Any thread may advance a node: a submitter after it has dropped the graph's lock, a worker, or a
 * thread that polls a device. No node is advanced under the graph's lock. */
#include <float.h>
#include <math.h>

#include "graph/backlog.h"
#include "graph/cancel.h"
#include "graph/deferral.h"
#include "graph/groups.h"
#include "graph/scope.h"
#include "graph/traced.h"
#include "graph/tsan.h"

static void keep_failure(wf_graph *graph, wf_op *op, const wf_cause *cause)
{
    const wf_slot *const slot = wf_slot_at(graph, op->id);
    wf_failures_add(&graph->failures, op->id, cause, op->skipped && slot->is_submission);
    if (slot->report && !slot->is_silent)
        wf_report_add(&graph->failures, slot->report, (wf_report){cause, slot->serial});
}

void wf_graph_fail_for(wf_graph *graph, wf_op *op, const wf_cause *cause)
{
    op->failed = true;
    if (op->executor == WF_ON_EXTERNAL)
        atomic_store(&graph->has_external_failure, true);
    keep_failure(graph, op, cause);
}

void wf_graph_fail(wf_graph *graph, wf_op *op, weft_status status, int code)
{
    if (!op->failed && !op->skipped)
        wf_graph_fail_for(
            graph, op,
            wf_cause_with_code(&graph->failures, status, code, wf_slot_at(graph, op->id)->serial));
}

static void fail(void *self, wf_op *op, weft_status status)
{
    wf_graph_fail(self, op, status, wf_is_task_failure(op, status) ? wf_task_code() : 0);
}

static bool skip_for(wf_graph *graph, wf_op *op, const wf_cause *cause)
{
    if (!cause)
        return false;
    op->skipped = true;
    keep_failure(graph, op, cause);
    if (graph->trace)
        wf_graph_trace_not_run(graph, op);
    return true;
}

static bool cancels(void *self, wf_op *op)
{
    return skip_for(self, op, wf_cancelled_node_cause(self, op));
}

static bool defers(void *self, wf_op *op)
{
    return wf_defers(self, op, op->device == WF_HOST ? WF_ON_A_WORKER : WF_BEFORE_DISPATCH);
}

/* The earliest reason why an input of the node is spoiled, or NULL. */
static const wf_cause *spoiled_input(wf_graph *graph, const wf_node *node)
{
    const wf_cause *first = NULL;
    for (uint32_t k = 0; k < node->data_count; k++) {
        const wf_cause *const cause = wf_failure_of(&graph->failures, wf_node_preds(node)[k]);
        if (cause && (!first || cause->serial < first->serial))
            first = cause;
    }
    return first;
}

static bool skips(void *self, wf_op *op)
{
    wf_graph *const graph = self;
    return wf_failures_any(&graph->failures) &&
           (skip_for(graph, op, spoiled_input(graph, wf_node_of(op))) || cancels(graph, op));
}

/* A GPU reports a fault only when the kernel has ended, and the kernel's successors may be in a
 * stream by then. They have run on spoiled data, so they now count as skipped. */
__attribute__((noinline)) static void spoil_after_running(wf_graph *graph, wf_op *op)
{
    const wf_cause *const cause =
        op->failed || op->skipped ? NULL : spoiled_input(graph, wf_node_of(op));
    if (op->kind == WF_OP_BATCH)
        ((wf_batch_op *)op->payload)->calls->settle(op->payload);
    if (!cause)
        return;
    op->skipped = true;
    keep_failure(graph, op, cause);
}

static void follows(void *self, const wf_op *op, uint64_t after[WF_MAX_STREAMS])
{
    const wf_node *const node = (const wf_node *)(const void *)op;
    for (uint32_t k = 0; k < node->pred_count; k++) {
        const wf_ref pred = wf_node_preds(node)[k];
        wf_mark mark = 0;
        wf_node_read_state(wf_node_at(self, pred), pred, &mark);
        if (wf_mark_position(mark) > after[wf_mark_stream(mark)])
            after[wf_mark_stream(mark)] = wf_mark_position(mark);
    }
}

static uint64_t due(void *self, const wf_op *op)
{
    return wf_note_at(self, op->id)->due;
}

/* Updates the moving average of the work's cost. The first runs are often slow, because pages and
 * libraries must be loaded, so a faster early sample replaces the average. */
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

static void acquire(void *self, const wf_op *op)
{
    wf_tsan_acquire_node(self, (const wf_node *)(const void *)op);
}

/* Tells ThreadSanitizer of a change of phase. A node that is only being issued may have finished
 * already, so its edges are not read in that case. */
__attribute__((noinline)) static void release_phase(const wf_graph *graph, wf_ref ref,
                                                    uint64_t phase)
{
    const wf_node *const node = wf_node_at(graph, ref);
    if (wf_state_is_finished(atomic_load(&node->state), ref))
        return;
    if (phase == WF_FINISHED)
        wf_tsan_acquire_node(graph, node);
    wf_tsan_release(&node->op);
}

/* Moves the node to a later phase, unless it has finished already. Adds the nodes that were waiting
 * for it to `moving`. */
static inline void enter_phase(wf_graph *graph, wf_ref ref, uint64_t phase, wf_work_list *moving)
{
    wf_node_slab *const slab = wf_node_slab_of(graph, ref);
    wf_node *const node = &slab->nodes[ref % WF_SLAB_NODES];
    if (wf_tsan_is_on())
        release_phase(graph, ref, phase);
    uint64_t state = atomic_load_explicit(&node->state, memory_order_relaxed);
    do {
        if (wf_state_is_finished(state, ref))
            return;
    } while (!atomic_compare_exchange_weak(&node->state, &state, (ref & ~WF_INDEX_MASK) | phase));
    if (phase == WF_FINISHED)
        atomic_store_explicit(&slab->ended[ref % WF_SLAB_NODES], ref, memory_order_release);

    if (state & WF_WATCHED) {
        atomic_fetch_add(&slab->wakings[ref % WF_SLAB_NODES], 1);
        wf_futex_wake(&slab->wakings[ref % WF_SLAB_NODES]);
    }
    /* The waiters are linked newest first. */
    for (uint64_t index = state & WF_INDEX_MASK; index;) {
        wf_node *const waiter = wf_node_at(graph, index);
        index = waiter->next_waiter;
        wf_work_list one = {&waiter->op.work, &waiter->op.work};
        wf_work_prepend(moving, &one);
    }
}

/* Takes the node past the predecessor `ref`. Returns false if the node now waits for `ref`. It then
 * belongs to the thread that moves `ref` to its next phase, and the caller must not touch it. */
static bool pass(wf_graph *graph, wf_node *node, wf_ref ref)
{
    wf_node *const pred = wf_node_at(graph, ref);
    for (;;) {
        wf_mark mark = 0;
        uint64_t state = wf_node_read_state(pred, ref, &mark);
        if (wf_state_is_finished(state, ref))
            return true;
        if (mark && !node->op.has_run && wf_gpu_can_follow(&node->op, mark))
            return true;
        node->next_waiter = (uint32_t)(state & WF_INDEX_MASK);
        if (!atomic_compare_exchange_weak(&pred->state, &state,
                                          (state & ~WF_INDEX_MASK) | (node->op.id & WF_INDEX_MASK)))
            continue;
        if (mark)
            wf_gpu_poll_until(wf_devices_gpu(graph->devices, wf_mark_device(mark)), mark);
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
    if (WF_UNLIKELY(op->has_claims)) {
        /* Only the lock of the claims orders the next member after this one. */
        wf_tsan_acquire(op);
        wf_claims_drop(graph, op, moving);
    }
    enter_phase(graph, op->id, WF_FINISHED, moving);
}

static void dispatch(wf_graph *graph, wf_op *op, wf_work_list *moving)
{
    if (wf_defers(graph, op, WF_BEFORE_DISPATCH))
        return;
    /* Workers acquire their operations for ThreadSanitizer themselves. A device's threads are
     * ordered after this thread by mutexes. */
    if (wf_tsan_is_on() && (op->device != WF_HOST || op->kind < WF_OP_TASK))
        acquire(graph, op);
    if (op->device != WF_HOST && op->kind != WF_OP_TRANSFER) {
        wf_gpu_submit(wf_devices_gpu(graph->devices, op->device), op);
        return;
    }
    if (WF_UNLIKELY(op->has_claims)) {
        if (!wf_claims_take(graph, op))
            return;
        wf_tsan_release(op);
    }
    const bool skipped = !op->is_in_backlog && skips(graph, op);
    if (op->kind == WF_OP_HOLD) {
        const wf_external_op *const external = op->executor == WF_ON_EXTERNAL ? op->payload : NULL;
        atomic_store(&op->mark, 0);
        if (graph->trace)
            wf_graph_trace_hold_start(graph, op->id);
        enter_phase(graph, op->id, WF_ISSUED, moving);
        if (external)
            external->begin(external->self, wf_failure_of(&graph->failures, op->id));
    } else if (skipped || op->kind == WF_OP_JOIN) {
        finish_on_host(graph, op, moving);
    } else if (op->kind == WF_OP_FREE) {
        const wf_free_op *const what = op->payload;
        wf_pin_delete(what->pin);
        what->release(what->memory, what->size);
        enter_phase(graph, op->id, WF_FINISHED, moving);
    } else if (op->kind == WF_OP_TRANSFER) {
        wf_gpu_submit(wf_devices_gpu(graph->devices, op->device), op);
    } else if (WF_UNLIKELY(op->priority)) {
        wf_pool_push_with_priority(graph->devices->pool, &op->work, op->priority);
    } else if (WF_UNLIKELY(op->executor == WF_ON_SERIAL)) {
        wf_cpu_push_serial(graph->devices->cpu, op);
    } else if (WF_UNLIKELY(wf_has_worker(graph)) && wf_running->ending) {
        wf_pool_push_child(graph->devices->pool, wf_running->worker, &op->work, wf_running->ending);
    } else {
        wf_pool_push(graph->devices->pool, &op->work, !wf_inside_task());
    }
}

static void advance_all(wf_graph *graph, wf_work_list *moving)
{
    for (wf_work *work; (work = wf_work_pop(moving));) {
        wf_node *const node = wf_node_of(wf_op_of(work));
        const bool ready = pass_all(graph, node);
        if (ready && node->op.has_run && WF_UNLIKELY(wf_failures_any(&graph->failures)))
            spoil_after_running(graph, &node->op);
        if (ready && node->op.has_run)
            enter_phase(graph, node->op.id, WF_FINISHED, moving);
        else if (ready)
            dispatch(graph, &node->op, moving);
    }
}

void wf_graph_advance(wf_graph *graph, wf_work_list *nodes)
{
    advance_all(graph, nodes);
}

static void enter_phase_and_advance(wf_graph *graph, wf_ref ref, uint64_t phase)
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
    if (!WF_UNLIKELY(op->has_claims || op->priority || wf_failures_any(&graph->failures)))
        return true;
    advance(graph, op);
    return false;
}

static void issued(void *self, uint64_t id)
{
    enter_phase_and_advance(self, id, WF_ISSUED);
}

/* The streams of a device may be seen to complete in any order. So a node on a device passes its
 * predecessors a second time. Then nobody finds it finished while one of them is not. */
static void finished(void *self, wf_op *op)
{
    if (op->device == WF_HOST) {
        wf_work_list moving = {0};
        finish_on_host(self, op, &moving);
        if (moving.first)
            advance_all(self, &moving);
        return;
    }
    /* Only this thread has seen the device end the work, but another may finish the node, if that
     * has to wait for a predecessor. */
    wf_tsan_release(op);
    if (wf_defers(self, op, WF_AFTER_DEVICE))
        return;
    op->has_run = true;
    wf_node_of(op)->passed = 0;
    advance(self, op);
}

void wf_graph_end_hold(wf_graph *graph, wf_ref hold)
{
    if (graph->trace)
        wf_graph_trace_hold(graph, hold);
    enter_phase_and_advance(graph, hold, WF_FINISHED);
}

wf_observer wf_graph_observer(wf_graph *graph)
{
    return (wf_observer){.self = graph,
                         .admit = admit,
                         .skips = skips,
                         .follows = follows,
                         .due = due,
                         .timed = timed,
                         .fail = fail,
                         .issued = issued,
                         .finished = finished,
                         .cancels = cancels,
                         .starts = wf_backlog_start,
                         .has_failures = &graph->failures.any,
                         .acquire = acquire,
                         .defers = defers};
}

/* The calling task cannot wait for such a node. */
static bool follows_caller(const wf_node *node)
{
    for (uint32_t k = 0; k < node->pred_count; k++)
        if (wf_node_preds(node)[k] == wf_running->op->id)
            return true;
    return false;
}

void wf_graph_launch(wf_graph *graph, wf_op *op)
{
    wf_tsan_release(op);
    /* Workers read the submit ring only when they run out of work, which is too late for a node
     * that has a priority, or that a task may wait for. */
    if (op->device != WF_HOST || op->kind < WF_OP_TASK || op->priority > 0 ||
        (WF_UNLIKELY(wf_has_worker(graph)) && !follows_caller(wf_node_of(op))) ||
        !wf_submit_ring_has_room(graph->submit_ring)) {
        wf_work_push(&graph->to_start, &op->work);
        return;
    }
    wf_submit_ring_post(graph->submit_ring, &op->work, wf_slot_at(graph, op->id)->size);
    graph->posted = true;
}

void wf_graph_unlock(wf_graph *graph)
{
    wf_work_list moving = graph->to_start;
    const bool posted = graph->posted;
    graph->to_start.first = NULL;
    graph->posted = false;
    graph->priority = 0;
    graph->executor = WF_ON_WORKERS;
    if (WF_UNLIKELY(graph->trace))
        graph->planning = (wf_planning){0};
    wf_lock_drop(&graph->lock);
    if (posted)
        wf_pool_announce(graph->devices->pool);
    if (moving.first)
        advance_all(graph, &moving);
}

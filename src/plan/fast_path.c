/* The fast path of a submission. It takes a small task for the host, if each slice is exactly one
 * fragment whose data is on the host already. It leaves the same state as the general path in
 * submit.c would. At anything unusual, including an error, it gives up before it has changed
 * anything, and the general path takes over. */
#include "memory/direct.h"

#include "graph/slots.h"
#include "graph/traced.h"
#include "plan/attempt.h"

enum { MAX_ACCESSES = 8 };

/* With a constant count these loops are unrolled, and their state stays in registers. */
#define WF_EACH_USE(k, count) _Pragma("GCC unroll 4") for (size_t k = 0; (k) < (count); (k)++)

typedef struct {
    size_t view_words;
    uint32_t data_count, order_count;
} node_needs;

WF_INLINE bool place(const wf_planner *planner, const weft_access *access, wf_direct_use *use,
                     weft_box *room, node_needs *needs)
{
    const weft_buffer *const handle = &access->buffer;
    if (WF_UNLIKELY(handle->status != WEFT_OK || handle->context_ != planner->id))
        return false;
    use->buffer = wf_memory_find(&planner->memory, handle);
    use->mode = access->mode;
    if (WF_UNLIKELY(!use->buffer || wf_buffer_refuses(use->buffer, use->mode, false) ||
                    !wf_direct_place(use, handle, room)))
        return false;
    needs->view_words += wf_view_words(wf_view_rank(use->view_head));
    needs->data_count += wf_direct_reads_from(use) != 0;
    return use->mode != WEFT_READ ||
           !WF_UNLIKELY(wf_graph_make_room(&planner->graph, &use->fragment->readers) != WEFT_OK);
}

/* Appends a reference unless it is zero, and returns the new end of the list. */
WF_INLINE wf_ref *put(wf_ref *list, wf_ref ref)
{
    if (ref)
        *list++ = ref;
    return list;
}

WF_INLINE bool may_run_elsewhere(const wf_queue *queue, const weft_task *task)
{
    return queue->other_kinds &&
           queue->other_kinds &
               (1U << WF_SIM | (task->cuda ? 1U << WF_CUDA : 0) | (task->hip ? 1U << WF_HIP : 0));
}

/* If the task could run on another device, the fast path takes only a repeat of short work: see
 * schedule/short_work.h. */
WF_INLINE bool repeats_short_work(const wf_queue *queue, const weft_task *task,
                                  const wf_direct_use *uses, size_t count)
{
    int64_t room = queue->scheduler.short_work.size;
    WF_EACH_USE (k, count)
        room = room < 0 || uses[k].buffer->allocations
                   ? -1
                   : room - wf_buffer_bytes(uses[k].buffer, uses[k].box);
    return room >= 0 && queue->scheduler.short_work.repeats &&
           queue->scheduler.short_work.code == (uintptr_t)task->cpu;
}

WF_INLINE void to_general_uses(wf_use *uses, const wf_direct_use *direct, size_t count)
{
    WF_EACH_USE (k, count) {
        uses[k].buffer = direct[k].buffer;
        uses[k].mode = direct[k].mode;
        uses[k].box = direct[k].box;
    }
}

WF_INLINE void note_loans(wf_queue *queue, wf_ref node, const wf_direct_use *direct, size_t count)
{
    wf_loans *const loans = &queue->planner->memory.loans;
    bool has_loans = loans->overdue || queue->loans.followed;
    WF_EACH_USE (k, count) {
        has_loans = has_loans || direct[k].buffer->lends;
        if (!has_loans && direct[k].fragment->user_loans) {
            wf_loans_forget_empty(loans, direct[k].fragment);
            has_loans = direct[k].fragment->user_loans != 0;
        }
    }
    if (!has_loans)
        return; /* An event without a record of loans stands for only the overdue ones. */
    wf_use uses[MAX_ACCESSES];
    to_general_uses(uses, direct, count);
    wf_loans_begin(loans, &queue->loans);
    if (count)
        wf_loans_note(loans, &queue->loans, uses, count);
    wf_loans_end(loans, &queue->loans, node, queue->in_order);
}

WF_INLINE void trace(wf_queue *queue, const wf_node *node, const wf_direct_use *direct,
                     size_t count)
{
    wf_graph *const graph = &queue->planner->graph;
    graph->planning = (wf_planning){NULL, queue->barrier, 0, queue->in_order};
    wf_graph_trace_node(graph, &(wf_node_spec){.kind = WF_OP_TASK, .is_submission = true}, node);
    graph->planning = (wf_planning){0};
    wf_use uses[MAX_ACCESSES];
    to_general_uses(uses, direct, count);
    if (count)
        wf_memory_trace_uses(&queue->planner->memory, uses, count, node->op.id);
}

/* Under the lock. First finds the fragments and the size of the node, and may give up. Then writes
 * the node, commits its uses, and posts it to the workers. */
WF_INLINE wf_ref try_add_task(wf_queue *queue, const wf_submission *submission, size_t count)
{
    wf_planner *const planner = queue->planner;
    wf_graph *const graph = &planner->graph;
    const weft_task *const task = submission->task;
    WF_EACH_USE (k, count)
        wf_direct_prefetch(&planner->memory, &submission->accesses[k].buffer);
    const char *const name = wf_name_or_default(task->name);
    const size_t name_size = strlen(name) + 1;
    wf_direct_use uses[MAX_ACCESSES];
    weft_box boxes[MAX_ACCESSES];
    node_needs needs = {0, 0, queue->barrier != 0};
    WF_EACH_USE (k, count)
        if (!place(planner, &submission->accesses[k], &uses[k], &boxes[k], &needs))
            return 0;
    /* Count the readers only now, because placing a read may have pruned the readers of a fragment
     * that the task also writes. */
    WF_EACH_USE (k, count)
        if (uses[k].mode != WEFT_READ)
            needs.order_count +=
                uses[k].fragment->readers.count + (wf_direct_replaces(&uses[k]) != 0);
    const wf_task_layout layout =
        wf_payload_lay_out(needs.view_words, name, name_size, submission->size);
    const uint32_t pred_count = needs.data_count + needs.order_count;
    const size_t size = wf_align(pred_count * sizeof(wf_ref), layout.alignment) + layout.size;
    if (WF_UNLIKELY(size > WF_NODE_STORAGE))
        return 0;
    if (WF_UNLIKELY(may_run_elsewhere(queue, task))) {
        if (!repeats_short_work(queue, task, uses, count))
            return 0;
        queue->scheduler.short_work.repeats--;
    }

    const wf_node_spec spec = {.kind = WF_OP_TASK,
                               .is_submission = true,
                               .payload_size = layout.size,
                               .report = &queue->report};
    wf_node *const node = wf_node_begin(graph, &spec, size, NULL);
    const wf_ref id = node->op.id;
    wf_task_op *const payload = node->op.payload;
    wf_ref *data = wf_node_set_pred_counts(node, needs.data_count, pred_count);
    wf_ref *order = put(data + needs.data_count, queue->barrier);
    int64_t *words = wf_payload_begin(payload, &layout, task->cpu, count);
    WF_EACH_USE (k, count) {
        const wf_direct_use *const use = &uses[k];
        words =
            wf_payload_add_view(words, use->address, use->view_head, use->box, &use->buffer->host);
        data = put(data, wf_direct_reads_from(use));
        if (use->mode == WEFT_READ)
            continue;
        wf_refs *const readers = &use->fragment->readers;
        for (uint32_t n = 0; n < readers->count; n++)
            *order++ = wf_refs_items(readers)[n];
        order = put(order, wf_direct_replaces(use));
    }
    wf_payload_end(payload, &layout, words, submission->args);
    WF_EACH_USE (k, count)
        if (wf_buffer_is_wrapped(uses[k].buffer))
            wf_slot_at(graph, id)->needs_wrapped = true;
    wf_node_end(node);
    WF_EACH_USE (k, count)
        if (uses[k].mode == WEFT_READ)
            wf_direct_commit_read(&uses[k], id);
    WF_EACH_USE (k, count)
        if (uses[k].mode != WEFT_READ)
            wf_direct_commit_write(&uses[k], id);
    if (WF_UNLIKELY(graph->trace))
        trace(queue, node, uses, count);
    if (WF_UNLIKELY(planner->memory.loans.is_recording))
        note_loans(queue, id, uses, count);
    wf_queue_append(queue, &queue->pending, id);
    wf_submit_ring_post(graph->submit_ring, &node->op.work, offsetof(wf_node, storage) + size);
    return id;
}

WF_INLINE bool has_room(wf_queue *queue)
{
    wf_graph *const graph = &queue->planner->graph;
    return wf_slots_left(graph) >= WF_SLOT_HEADROOM &&
           wf_submit_ring_has_room(graph->submit_ring) &&
           wf_graph_make_room(graph, &queue->pending) == WEFT_OK &&
           !(WF_UNLIKELY(graph->trace) && wf_trace_is_behind(graph->trace));
}

/* The parent's node stands for the child, so both must be on one queue. */
static bool may_be_lightweight(const wf_queue *queue, const wf_submission *submission)
{
    const wf_graph *const graph = &queue->planner->graph;
    const weft_task *const task = submission->task;
    return !submission->count && !submission->policy && task->cpu && wf_has_worker(graph) &&
           !(queue->other_kinds && (task->cuda || task->hip)) && !queue->in_order &&
           !atomic_load_explicit(&queue->has_followed, memory_order_relaxed) &&
           !atomic_load_explicit(&queue->priority, memory_order_relaxed) &&
           !wf_running->op->is_step &&
           wf_slot_at(graph, wf_running->op->id)->report == &queue->report &&
           !wf_cpu_is_instrumented(graph->devices->cpu);
}

wf_ref wf_submit_lightweight(wf_queue *queue, const wf_submission *submission)
{
    if (!may_be_lightweight(queue, submission))
        return 0;
    const char *const name = wf_name_or_default(submission->task->name);
    const wf_task_layout layout = wf_payload_lay_out(0, name, strlen(name) + 1, submission->size);
    wf_scope *const scope =
        layout.size <= WF_NODE_STORAGE ? wf_own_scope(&queue->planner->graph) : NULL;
    if (!scope)
        return 0;
    scope->nested = &queue->nested;
    scope->cancellations = &queue->cancellations;
    wf_op *const op = wf_lightweight_add(scope);
    if (!op)
        return 0;
    const wf_ref node = op->id;
    wf_payload_end(op->payload, &layout,
                   wf_payload_begin(op->payload, &layout, submission->task->cpu, 0),
                   submission->args);
    wf_lightweight_launch(scope, op);
    return node;
}

wf_ref wf_submit_fast_path(wf_queue *queue, const wf_submission *submission)
{
    const size_t count = submission->count;
    if (WF_UNLIKELY(
            !queue->may_take_fast_path || count > MAX_ACCESSES || submission->policy ||
            !submission->task->cpu ||
            (may_run_elsewhere(queue, submission->task) && !queue->scheduler.short_work.repeats) ||
            atomic_load_explicit(&queue->priority, memory_order_relaxed)))
        return 0;
    wf_graph *const graph = &queue->planner->graph;
    wf_raw_lock_take(&graph->lock); /* ThreadSanitizer disables the fast path. */
    const wf_ref node = WF_UNLIKELY(!has_room(queue)) ? 0
                        : count == 1                  ? try_add_task(queue, submission, 1)
                        : count == 2                  ? try_add_task(queue, submission, 2)
                        : count == 3                  ? try_add_task(queue, submission, 3)
                        : count == 4                  ? try_add_task(queue, submission, 4)
                                                      : try_add_task(queue, submission, count);
    wf_raw_lock_drop(&graph->lock); /* The node is posted, so there is nothing to start. */
    if (WF_UNLIKELY(!wf_submit_ring_has_searcher(graph->submit_ring)) && node)
        wf_pool_announce(graph->devices->pool);
    return node;
}

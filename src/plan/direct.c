/* The short way of a submission: a small task for the host, whose data is there and already cut as
 * it is named. It leaves what the long way would. At anything unusual, an error too, it gives up
 * before it has changed anything. */
#include "memory/direct.h"

#include "graph/slots.h"
#include "graph/traced.h"
#include "plan/steps.h"

enum { MOST_ACCESSES = 8 };

/* Loops over a count that is a constant keep their state in registers. */
#define WF_EACH_USE(k, count) _Pragma("GCC unroll 4") for (size_t k = 0; (k) < (count); (k)++)

typedef struct {
    size_t view_words;
    uint32_t data_count, order_count;
} tally;

WF_INLINE bool place(const wf_planner *planner, const weft_access *access, wf_direct_use *use,
                     weft_box *room, tally *needs)
{
    const weft_buffer *const handle = &access->buffer;
    if (WF_RARELY(handle->status != WEFT_OK || handle->context_ != planner->id))
        return false;
    use->buffer = wf_memory_find(&planner->memory, handle);
    use->mode = access->mode;
    if (WF_RARELY(!use->buffer || wf_buffer_refuses(use->buffer, use->mode, false) ||
                  !wf_direct_place(use, handle, room)))
        return false;
    needs->view_words += wf_view_words(wf_view_rank(use->view_head));
    needs->data_count += wf_direct_reads_from(use) != 0;
    return use->mode != WEFT_READ ||
           !WF_RARELY(wf_graph_make_room(&planner->graph, &use->fragment->readers) != WEFT_OK);
}

WF_INLINE wf_ref *put(wf_ref *list, wf_ref ref)
{
    if (ref)
        *list++ = ref;
    return list;
}

WF_INLINE bool may_run_elsewhere(const wf_lane *lane, const weft_task *task)
{
    return lane->other_kinds &&
           lane->other_kinds &
               (1U << WF_SIM | (task->cuda ? 1U << WF_CUDA : 0) | (task->hip ? 1U << WF_HIP : 0));
}

/* Where there is a choice, only a repeat of work that was too brief for anything but the host. */
WF_INLINE bool is_brief_repeat(const wf_lane *lane, const weft_task *task,
                               const wf_direct_use *uses, size_t count)
{
    int64_t room = lane->brief.size;
    WF_EACH_USE (k, count)
        room = room < 0 || uses[k].buffer->windows
                   ? -1
                   : room - wf_buffer_bytes(uses[k].buffer, uses[k].box);
    return room >= 0 && lane->brief.repeats && lane->brief.code == (uintptr_t)task->cpu;
}

WF_INLINE void trace(wf_lane *lane, const wf_node *node, const wf_direct_use *direct, size_t count)
{
    wf_graph *const graph = &lane->planner->graph;
    graph->planning = (wf_planning){NULL, lane->barrier, 0, lane->in_order};
    wf_graph_trace_node(graph, &(wf_node_spec){.kind = WF_OP_TASK, .is_submission = true}, node);
    graph->planning = (wf_planning){0};
    wf_use uses[MOST_ACCESSES];
    WF_EACH_USE (k, count) {
        uses[k].buffer = direct[k].buffer;
        uses[k].mode = direct[k].mode;
        uses[k].box = direct[k].box;
    }
    if (count)
        wf_memory_trace_uses(&lane->planner->memory, uses, count, node->op.id);
}

WF_INLINE wf_ref add(wf_lane *lane, const wf_submission *submission, size_t count)
{
    wf_planner *const planner = lane->planner;
    wf_graph *const graph = &planner->graph;
    const weft_task *const task = submission->task;
    WF_EACH_USE (k, count)
        wf_direct_prefetch(&planner->memory, &submission->accesses[k].buffer);
    const char *const name = wf_name_or_default(task->name);
    const size_t name_size = strlen(name) + 1;
    wf_direct_use uses[MOST_ACCESSES];
    weft_box boxes[MOST_ACCESSES];
    tally needs = {0, 0, lane->barrier != 0};
    WF_EACH_USE (k, count)
        if (!place(planner, &submission->accesses[k], &uses[k], &boxes[k], &needs))
            return 0;
    /* Only now: placing a read may have dropped readers of a fragment that is written too. */
    WF_EACH_USE (k, count)
        if (uses[k].mode != WEFT_READ)
            needs.order_count +=
                uses[k].fragment->readers.count + (wf_direct_replaces(&uses[k]) != 0);
    const wf_task_layout layout =
        wf_payload_lay_out(needs.view_words, name, name_size, submission->size);
    const uint32_t pred_count = needs.data_count + needs.order_count;
    const size_t size = wf_align(pred_count * sizeof(wf_ref), layout.alignment) + layout.size;
    if (WF_RARELY(size > WF_NODE_STORAGE))
        return 0;
    if (WF_RARELY(may_run_elsewhere(lane, task))) {
        if (!is_brief_repeat(lane, task, uses, count))
            return 0;
        lane->brief.repeats--;
    }

    const wf_node_spec spec = {.kind = WF_OP_TASK,
                               .is_submission = true,
                               .payload_size = layout.size,
                               .report = &lane->report};
    wf_node *const node = wf_node_begin(graph, &spec, size, NULL);
    const wf_ref id = node->op.id;
    wf_task_op *const payload = node->op.payload;
    wf_ref *data = wf_node_count_preds(node, needs.data_count, pred_count);
    wf_ref *order = put(data + needs.data_count, lane->barrier);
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
    wf_node_end(node);
    WF_EACH_USE (k, count)
        if (uses[k].mode == WEFT_READ)
            wf_direct_commit_read(&uses[k], id);
    WF_EACH_USE (k, count)
        if (uses[k].mode != WEFT_READ)
            wf_direct_commit_write(&uses[k], id);
    if (WF_RARELY(graph->trace))
        trace(lane, node, uses, count);
    wf_lane_list(lane, &lane->pending, id);
    wf_inbox_post(graph->inbox, &node->op.work, offsetof(wf_node, storage) + size);
    return id;
}

WF_INLINE bool has_room(wf_lane *lane)
{
    wf_graph *const graph = &lane->planner->graph;
    return wf_slots_left(graph) >= WF_SLOT_HEADROOM && wf_inbox_has_room(graph->inbox) &&
           wf_graph_make_room(graph, &lane->pending) == WEFT_OK &&
           !(WF_RARELY(graph->trace) && wf_trace_is_behind(graph->trace));
}

wf_ref wf_submit_directly(wf_lane *lane, const wf_submission *submission)
{
    const size_t count = submission->count;
    if (WF_RARELY(!lane->may_go_directly || count > MOST_ACCESSES || submission->policy ||
                  !submission->task->cpu ||
                  (may_run_elsewhere(lane, submission->task) && !lane->brief.repeats) ||
                  atomic_load_explicit(&lane->priority, memory_order_relaxed) || wf_inside_task()))
        return 0;
    wf_graph *const graph = &lane->planner->graph;
    wf_graph_lock(graph);
    const wf_ref node = WF_RARELY(!has_room(lane)) ? 0
                        : count == 1               ? add(lane, submission, 1)
                        : count == 2               ? add(lane, submission, 2)
                        : count == 3               ? add(lane, submission, 3)
                        : count == 4               ? add(lane, submission, 4)
                                                   : add(lane, submission, count);
    wf_lock_drop(&graph->lock); /* nothing is left to start */
    if (WF_RARELY(!wf_inbox_is_attended(graph->inbox)) && node)
        wf_pool_announce(graph->devices->pool);
    return node;
}

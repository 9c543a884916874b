#include "graph/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "graph/node.h"
#include "util/error.h"

void wf_graph_progress(const wf_graph *graph, wf_progress *progress)
{
    memset(progress, 0, sizeof *progress);
    for (uint32_t index = 1; index < graph->slab_count * WF_SLAB_NODES; index++)
        progress->finished += *wf_latest_at(graph, index) / WF_GENERATION;
    uint32_t index = 0;
    for (wf_ref ref; (ref = wf_graph_next_unfinished(graph, &index));) {
        const wf_node *const node = wf_node_at(graph, ref);
        wf_mark mark = 0;
        wf_node_read_state(node, ref, &mark);
        wf_mark *const newest = &progress->newest[wf_mark_device(mark)][wf_mark_stream(mark)];
        *newest = mark > *newest ? mark : *newest;
        progress->finished--;
        progress->is_busy |= node->op.kind != WF_OP_HOLD || node->op.executor == WF_ON_EXTERNAL ||
                             !(atomic_load(&node->state) & WF_ISSUED);
    }
}

static int by_serial(const void *a, const void *b)
{
    const uint64_t first = ((const wf_pending *)a)->serial;
    const uint64_t second = ((const wf_pending *)b)->serial;
    return (first > second) - (first < second);
}

/* Searches only the nodes before `own` in the list, since predecessors are older. */
static wf_pending *first_unfinished_pred(const wf_graph *graph, wf_pending *list,
                                         const wf_pending *own)
{
    const wf_node *const node = wf_node_at(graph, own->ref);
    for (uint32_t k = 0; k < node->pred_count; k++) {
        const wf_ref pred = wf_node_preds(node)[k];
        if (wf_is_lightweight(pred))
            continue;
        const wf_pending key = {.serial = wf_graph_serial(graph, pred)};
        wf_pending *const found = bsearch(&key, list, (size_t)(own - list), sizeof key, by_serial);
        if (found && found->ref == pred)
            return found;
    }
    return NULL;
}

/* Sets each node's blocker and root. The exits and entries of a replay's run (replay/execute/run.h)
 * may have no edge to the run. They are recognised because they come right after it. */
static void find_blockers(const wf_graph *graph, wf_pending *list, size_t count)
{
    wf_pending *run = NULL;
    for (wf_pending *one = list; one < list + count; one++) {
        wf_pending *blocker = first_unfinished_pred(graph, list, one);
        if (one->is_run)
            run = one;
        else if (one->op->kind == WF_OP_BATCH && run)
            run->lacks_input = true;
        else if (one->op->kind == WF_OP_JOIN && !wf_node_at(graph, one->ref)->pred_count)
            blocker = run;
        if (blocker && blocker->op->kind == WF_OP_JOIN && blocker->blocker)
            blocker = blocker->blocker;
        one->blocker = blocker;
        one->root = blocker ? blocker->root : one;
        one->root->held_up += blocker != NULL;
    }
}

weft_status wf_graph_snapshot(const wf_graph *graph, wf_pending **list, size_t *count)
{
    size_t most = 0;
    for (uint32_t index = 0; wf_graph_next_unfinished(graph, &index);)
        most++;
    *count = 0;
    *list = calloc(most + 1, sizeof **list);
    if (!*list)
        return wf_no_memory();
    uint32_t index = 0;
    for (wf_ref ref; (ref = wf_graph_next_unfinished(graph, &index));) {
        const wf_node *const node = wf_node_at(graph, ref);
        const wf_slot *const slot = wf_slot_at(graph, ref);
        (*list)[(*count)++] = (wf_pending){.ref = ref,
                                           .serial = slot->serial,
                                           .op = &node->op,
                                           .is_issued = atomic_load(&node->state) & WF_ISSUED,
                                           .is_member = slot->is_member,
                                           .is_run = node->op.kind == WF_OP_BATCH && slot->report};
    }
    qsort(*list, *count, sizeof **list, by_serial);
    find_blockers(graph, *list, *count);
    return WEFT_OK;
}

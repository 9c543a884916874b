/* Allocates the slots of nodes, and limits how many nodes are in flight.
 *
 * Finishing a node frees nothing. When the planner runs out of slots, it sweeps all slabs for
 * finished nodes. The sweep does not read the nodes themselves, so it does not take their cache
 * lines from the workers. */
#include <stdlib.h>
#include <string.h>

#include "graph/backlog.h"
#include "graph/scope.h"
#include "graph/slots.h"
#include "graph/traced.h"
#include "util/aligned.h"
#include "util/clock.h"
#include "util/error.h"

enum { FIRST_SLABS = 4 };
enum { MAX_IN_FLIGHT = 8192 };
#define LONGEST_THROTTLE (25 * WF_MILLISECOND)

static uint32_t slot_count(const wf_graph *graph)
{
    return graph->slab_count * WF_SLAB_NODES;
}

static weft_status grow(wf_graph *graph, uint32_t slabs)
{
    const uint32_t wanted = (uint32_t)wf_min(graph->slab_count + slabs, WF_ORDINARY_SLABS);
    if (wanted == graph->slab_count)
        return wf_fail(WEFT_ERR_NO_MEMORY, "%u tasks and copies are in flight, which is the limit",
                       slot_count(graph));
    uint32_t *const free_slots =
        realloc(graph->free_slots, (size_t)wanted * WF_SLAB_NODES * sizeof *free_slots);
    if (!free_slots)
        return wf_no_memory();
    graph->free_slots = free_slots;
    while (graph->slab_count < wanted) {
        wf_node_slab *const slab = aligned_alloc(WF_CACHE_LINE, sizeof *slab);
        if (!slab)
            return wf_no_memory();
        memset(slab->slots, 0, sizeof slab->slots);
        memset(slab->families, 0, sizeof slab->families);
        for (uint32_t k = 0, index = slot_count(graph); k < WF_SLAB_NODES; k++, index++) {
            atomic_init(&slab->nodes[k].state, WF_FINISHED);
            atomic_init(&slab->deferred[k], 0);
            atomic_init(&slab->ended[k], 0);
            atomic_init(&slab->wakings[k], 0);
            slab->latest[k] = WF_FINISHED | index;
            if (index)
                free_slots[graph->free_count++] = index;
        }
        graph->slabs[graph->slab_count++] = slab;
    }
    return WEFT_OK;
}

weft_status wf_graph_init(wf_graph *graph, wf_devices *devices)
{
    graph->devices = devices;
    graph->slabs = calloc(WF_ALL_SLABS, sizeof(wf_node_slab *));
    return graph->slabs ? grow(graph, FIRST_SLABS) : wf_no_memory();
}

void wf_graph_free(wf_graph *graph)
{
    for (uint32_t index = 0; index < slot_count(graph); index++)
        wf_aligned_free(wf_slot_at(graph, index)->spilled);
    for (uint32_t k = 0; k < graph->slab_count; k++)
        free(graph->slabs[k]);
    wf_scopes_free(graph);
    free(graph->slabs);
    free(graph->free_slots);
    wf_backlog_free(&graph->backlog);
    wf_failures_free(&graph->failures);
}

/* From now on nobody asks whether these nodes have finished, so ThreadSanitizer is told here. See
 * graph/tsan.h. */
static void acquire_free_slots(const wf_graph *graph)
{
    for (uint32_t k = 0; k < graph->free_count; k++)
        wf_tsan_acquire(&wf_node_at(graph, graph->free_slots[k])->op);
}

/* Rebuilds the list of free slots. Returns whether it found enough to be worth the cost of a
 * sweep. */
static bool sweep(wf_graph *graph)
{
    uint32_t *listed = graph->free_slots;
    for (uint32_t c = 0; c < graph->slab_count; c++) {
        wf_node_slab *const slab = graph->slabs[c];
        for (uint32_t k = !c; k < WF_SLAB_NODES; k++) {
            const wf_ref latest = slab->latest[k];
            if (atomic_load_explicit(&slab->ended[k], memory_order_acquire) != latest &&
                !(latest & WF_FINISHED))
                continue;
            slab->latest[k] = latest | WF_FINISHED;
            if (WF_UNLIKELY(slab->slots[k].spilled)) {
                wf_tsan_acquire(&slab->nodes[k].op);
                wf_aligned_free(slab->slots[k].spilled);
                slab->slots[k].spilled = NULL;
            }
            *listed++ = c * WF_SLAB_NODES + k;
        }
    }
    graph->free_taken = 0;
    graph->free_count = (uint32_t)(listed - graph->free_slots);
    if (wf_tsan_is_on())
        acquire_free_slots(graph);
    if (graph->trace)
        wf_trace_sweep(graph->trace);
    return graph->free_count >= slot_count(graph) / 4;
}

/* Estimates the median of the unfinished nodes by age, from a sample. Once that node has finished,
 * there is usually room for many new nodes, and the workers still have plenty to do. */
static wf_ref middle_node(const wf_graph *graph)
{
    enum { SAMPLES = 15 };
    wf_ref sorted[SAMPLES] = {0};
    uint32_t count = 0;
    for (uint32_t k = 0; k < SAMPLES; k++) {
        const wf_ref ref = *wf_latest_at(graph, 1 + k * (slot_count(graph) / SAMPLES));
        if (ref & WF_FINISHED)
            continue;
        uint32_t at = count++;
        for (; at && wf_graph_serial(graph, sorted[at - 1]) > wf_graph_serial(graph, ref); at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = ref;
    }
    return sorted[count / 2];
}

/* The wait has a time limit, because the oldest task may be waiting for the submitter. After each
 * wait in which nothing finished, a larger number of new nodes is admitted. */
void wf_graph_throttle(wf_graph *graph)
{
    if (WF_UNLIKELY(graph->trace) && wf_trace_is_behind(graph->trace)) {
        wf_graph_unlock(graph);
        wf_trace_await_room(graph->trace);
        wf_graph_lock(graph);
    }
    if (wf_slots_left(graph) >= WF_SLOT_HEADROOM)
        return;
    /* If there is no memory to grow, wf_graph_add reports that when it runs out of slots. */
    if (sweep(graph)) {
        graph->stalls = 0;
        return;
    }
    if (slot_count(graph) < MAX_IN_FLIGHT || wf_inside_task()) {
        (void)grow(graph, graph->slab_count);
        return;
    }
    const wf_ref middle = middle_node(graph);
    const uint32_t left = wf_slots_left(graph);
    wf_graph_unlock(graph);
    wf_graph_wait(graph, middle, wf_now() + LONGEST_THROTTLE);
    wf_pool_ask_for_core(graph->devices->pool);
    wf_graph_poll_devices(graph);
    wf_graph_lock(graph);
    if (wf_slots_left(graph) > left && wf_slots_left(graph) >= WF_SLOT_HEADROOM)
        return; /* Another thread that waited has made room already. */
    sweep(graph);
    graph->stalls = wf_slots_left(graph) > left ? 0 : graph->stalls + 1;
    if (graph->stalls)
        (void)grow(graph, graph->stalls);
}

weft_status wf_graph_reserve(wf_graph *graph, uint32_t count)
{
    if (wf_slots_left(graph) < count && !sweep(graph))
        WF_TRY(grow(graph, graph->slab_count / 2));
    while (wf_slots_left(graph) < count)
        WF_TRY(grow(graph, 1));
    return WEFT_OK;
}

/* Stores the note, and sets when the node is due. A pipelined node is due when the last of its
 * inputs is. A large transfer is due in the order of planning, and a pipelined input by this same
 * rule. So a pipeline runs depth first, and no node starves. */
static void keep_note(wf_graph *graph, wf_op *op, const wf_note *note, wf_refs *inputs)
{
    uint64_t due = 0;
    for (uint32_t k = 0; k < inputs->count && note->is_pipelined; k++) {
        const wf_ref input = wf_refs_items(inputs)[k];
        const wf_op *const producer = &wf_node_at(graph, input)->op;
        const wf_slot *const slot = wf_slot_at(graph, input);
        if ((*wf_latest_at(graph, input) & ~WF_FINISHED) != input)
            continue;
        if (slot->has_note && producer->is_pipelined)
            due = (uint64_t)wf_max((int64_t)due, (int64_t)wf_note_at(graph, input)->due);
        else if (producer->kind == WF_OP_TRANSFER)
            due = (uint64_t)wf_max((int64_t)due, (int64_t)slot->serial);
    }
    *wf_note_at(graph, op->id) = *note;
    wf_note_at(graph, op->id)->due = due ? due : graph->serial;
    op->is_pipelined = note->is_pipelined;
    op->is_timed = note->speed != NULL;
}

weft_status wf_graph_add(wf_graph *graph, const wf_node_spec *spec, wf_edges *edges, wf_op **op)
{
    if (WF_UNLIKELY(!wf_slots_left(graph)) && !sweep(graph))
        WF_TRY(grow(graph, graph->slab_count / 2));

    const uint32_t pred_count = edges->data.count + edges->order.count;
    const size_t alignment = spec->payload_alignment ? spec->payload_alignment : sizeof(wf_ref);
    const size_t size = wf_align(pred_count * sizeof(wf_ref), alignment) + spec->payload_size;
    char *spilled = NULL;
    if (WF_UNLIKELY(size > WF_NODE_STORAGE || alignment > WF_CACHE_LINE)) {
        spilled = wf_aligned_alloc(alignment, size);
        if (!spilled)
            return wf_no_memory();
    }
    wf_node *const node = wf_node_begin(graph, spec, size, spilled);
    node->op.priority = graph->priority;
    node->op.executor = graph->executor == WF_ON_TEAM && spec->kind != WF_OP_KERNEL
                            ? WF_ON_WORKERS
                            : graph->executor;
    if (WF_UNLIKELY(spec->note))
        keep_note(graph, &node->op, spec->note, &edges->data);
    wf_ref *pred = wf_node_set_pred_counts(node, edges->data.count, pred_count);
    for (uint32_t k = 0; k < edges->data.count; k++)
        *pred++ = wf_refs_items(&edges->data)[k];
    for (uint32_t k = 0; k < edges->order.count; k++)
        *pred++ = wf_refs_items(&edges->order)[k];
    wf_node_end(node);
    *op = &node->op;
    if ((spec->kind == WF_OP_TASK || spec->kind == WF_OP_BATCH) && WF_UNLIKELY(wf_inside_task()))
        wf_scope_add(graph, node->op.id);
    if (WF_UNLIKELY(graph->trace))
        wf_graph_trace_node(graph, spec, node);
    return WEFT_OK;
}

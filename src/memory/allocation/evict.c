/* Makes room on a device. Allocations that need no write-back are evicted first, and then the least
 * recently used ones.
 *
 * A write-back is planned like any other copy, so an eviction never blocks. The block is free at
 * once, and its next owner waits for the write-back. */
#include "memory/internal.h"

void wf_allocation_unlist(wf_allocation *allocation)
{
    if (!allocation->list)
        return;
    *(allocation->older ? &allocation->older->newer : &allocation->list->oldest) =
        allocation->newer;
    *(allocation->newer ? &allocation->newer->older : &allocation->list->newest) =
        allocation->older;
    allocation->list = NULL;
}

static void list_between(wf_allocation_list *list, wf_allocation *older, wf_allocation *allocation,
                         wf_allocation *newer)
{
    allocation->list = list;
    allocation->older = older;
    allocation->newer = newer;
    *(older ? &older->newer : &list->oldest) = allocation;
    *(newer ? &newer->older : &list->newest) = allocation;
}

static void list_as_newest(wf_allocation_list *list, wf_allocation *allocation)
{
    wf_allocation_unlist(allocation);
    list_between(list, list->newest, allocation, NULL);
}

void wf_allocation_touch(wf_memory *memory, wf_allocation *allocation)
{
    wf_eviction_lists *const lists = &memory->eviction[allocation->device];
    allocation->stamp = lists->clock;
    list_as_newest(&lists->unsorted, allocation);
}

void wf_allocation_may_be_clean(wf_memory *memory, wf_allocation *allocation)
{
    wf_eviction_lists *const lists = &memory->eviction[allocation->device];
    if (allocation->list != &lists->dirty)
        return;
    wf_allocation_unlist(allocation);
    list_between(&lists->unsorted, NULL, allocation, lists->unsorted.oldest);
}

static bool is_only_in(wf_graph *graph, const wf_fragment *fragment,
                       const wf_allocation *allocation)
{
    if (fragment->is_zero || !wf_replica_in(fragment, allocation))
        return false;
    for (uint32_t k = 0; k < fragment->replica_count; k++)
        if (fragment->replicas[k].allocation != allocation &&
            wf_replica_is_usable(graph, fragment, &fragment->replicas[k]))
            return false;
    return true;
}

/* Counts the bytes that are current only in this allocation. It stops once it has `enough`. */
static int64_t dirty_bytes(wf_graph *graph, const wf_allocation *allocation, int64_t enough)
{
    int64_t bytes = 0;
    WF_FOR_FRAGMENTS (fragment, allocation->buffer, &allocation->box) {
        if (is_only_in(graph, fragment, allocation))
            bytes += wf_buffer_bytes(allocation->buffer, &fragment->cell.box);
        if (bytes >= enough)
            break;
    }
    return bytes;
}

/* Chooses among the allocations that none of the latest `spared` nodes uses. May return NULL. */
static wf_allocation *choose_victim(wf_memory *memory, uint8_t device, uint64_t spared)
{
    wf_eviction_lists *const lists = &memory->eviction[device];
    wf_allocation *allocation = NULL;
    while ((allocation = lists->unsorted.oldest) && lists->clock - allocation->stamp >= spared) {
        if (!dirty_bytes(memory->graph, allocation, 1))
            return allocation;
        list_as_newest(&lists->dirty, allocation);
    }
    allocation = lists->dirty.oldest;
    return allocation && lists->clock - allocation->stamp >= spared ? allocation : NULL;
}

static void trace_eviction(const wf_memory *memory, const wf_allocation *allocation, int64_t dirty)
{
    const wf_box_text box = wf_box_describe(&allocation->box);
    const wf_trace_fact facts[] = {
        {"device", memory->graph->devices->list[allocation->device].name, 0},
        {"box", box.text, 0},
        {"bytes", NULL, wf_buffer_bytes(allocation->buffer, &allocation->box)},
        {"dirty_bytes", NULL, dirty}};
    wf_trace_decision(memory->row,
                      &(wf_decision){allocation->buffer->name, "eviction", facts, WF_COUNT(facts)});
}

static weft_status evict(wf_memory *memory, wf_allocation *allocation)
{
    wf_buffer *const buffer = allocation->buffer;
    const int64_t dirty = dirty_bytes(memory->graph, allocation, memory->row ? INT64_MAX : 1);
    if (dirty) {
        WF_TRY(wf_backing_ensure(buffer, &allocation->box));
        memory->is_evicting = true;
        const weft_status status =
            wf_fetch(memory, buffer, &allocation->box, wf_buffer_backing(buffer), allocation);
        memory->is_evicting = false;
        WF_TRY(status);
    }
    if (memory->row)
        trace_eviction(memory, allocation, dirty);
    wf_allocation_drop_replicas(allocation);
    wf_allocation_free(memory, allocation);
    return WEFT_OK;
}

weft_status wf_evict_one(wf_memory *memory, uint8_t device, uint64_t spared, bool *evicted)
{
    wf_allocation *allocation = spared ? choose_victim(memory, device, spared + 1) : NULL;
    allocation = allocation ? allocation : choose_victim(memory, device, 1);
    *evicted = allocation != NULL;
    return allocation ? evict(memory, allocation) : WEFT_OK;
}

weft_status wf_evict_all(wf_memory *memory, uint8_t device)
{
    for (wf_allocation *allocation; (allocation = choose_victim(memory, device, 0));)
        WF_TRY(evict(memory, allocation));
    wf_heap_coalesce_all(&memory->heaps[device], memory->graph);
    return WEFT_OK;
}

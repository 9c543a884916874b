/* The table that maps handles to buffers, and the release of buffers. */
#include <stdlib.h>

#include "memory/internal.h"
#include "memory/refused.h"
#include "memory/summaries.h"
#include "util/error.h"

static weft_status make_room(wf_memory *memory)
{
    if (memory->first_free)
        return WEFT_OK;
    if (memory->entry_count == memory->entry_capacity) {
        const size_t capacity = 2 * (size_t)memory->entry_capacity + 64;
        wf_buffer_entry *const entries =
            capacity < UINT32_MAX ? realloc(memory->entries, capacity * sizeof *entries) : NULL;
        if (!entries)
            return wf_no_memory();
        memory->entries = entries;
        memory->entry_capacity = (uint32_t)capacity;
    }
    memory->entries[memory->entry_count++] = (wf_buffer_entry){.generation = 1};
    memory->first_free = memory->entry_count;
    return WEFT_OK;
}

weft_status wf_memory_add(wf_memory *memory, wf_buffer *buffer)
{
    weft_status status = make_room(memory);
    if (status == WEFT_OK)
        status = wf_loans_add_buffer(&memory->loans, buffer);
    if (status == WEFT_OK && wf_buffer_is_wrapped(buffer))
        status = wf_wrap_registry_add(&memory->wraps, buffer);
    if (status != WEFT_OK) {
        wf_loans_remove_buffer(&memory->loans, buffer);
        wf_buffer_delete(buffer);
        return status;
    }
    buffer->index = memory->first_free - 1;
    memory->first_free = memory->entries[buffer->index].next_free;
    memory->entries[buffer->index].buffer = buffer;
    buffer->memory = memory;
    memory->entries[buffer->index].first_fragment = (uintptr_t)buffer->whole;
    if (memory->row)
        wf_memory_trace_buffer(memory, buffer);
    return WEFT_OK;
}

static void forget(wf_memory *memory, wf_buffer *buffer)
{
    while (buffer->allocations)
        wf_allocation_free(memory, buffer->allocations);
    wf_refused_forget(buffer);
    wf_loans_remove_buffer(&memory->loans, buffer);
    if (wf_buffer_is_wrapped(buffer))
        wf_wrap_registry_remove(&memory->wraps, buffer);
    if (memory->row)
        wf_memory_trace_release(memory, buffer);
    wf_buffer_entry *const entry = &memory->entries[buffer->index];
    *entry =
        (wf_buffer_entry){.generation = entry->generation + 1, .next_free = memory->first_free};
    /* An entry whose generation has overflowed is not reused, because old handles would become
     * valid again. */
    if (entry->generation)
        memory->first_free = buffer->index + 1;
    wf_buffer_delete(buffer);
}

weft_status wf_host_allocation_free_later(wf_memory *memory, wf_buffer *buffer)
{
    wf_edges *const edges = &memory->scratch;
    WF_TRY(wf_fragments_expand(buffer, wf_buffer_shape(buffer)));
    wf_edges_clear(edges);
    wf_refs_put(&edges->order, buffer->pinning);
    WF_FOR_FRAGMENTS (fragment, buffer, wf_buffer_shape(buffer))
        WF_TRY(wf_fragment_add_users(fragment, &edges->order));
    const wf_node_spec spec = {.kind = WF_OP_FREE, .payload_size = sizeof(wf_free_op)};
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(memory->graph, &spec, edges, &op));
    *(wf_free_op *)op->payload = wf_host_allocation_free_op(buffer);
    wf_graph_launch(memory->graph, op);
    return WEFT_OK;
}

weft_status wf_memory_release(wf_memory *memory, wf_buffer *buffer)
{
    if (buffer->host.data && buffer->home != &buffer->host)
        WF_TRY(wf_host_allocation_free_later(memory, buffer));
    forget(memory, buffer);
    return WEFT_OK;
}

void wf_memory_free(wf_memory *memory)
{
    for (uint32_t k = 0; k < memory->entry_count; k++) {
        wf_buffer *const buffer = memory->entries[k].buffer;
        if (!buffer)
            continue;
        wf_pin_delete(buffer->pin);
        if (buffer->host.data && buffer->home != &buffer->host) {
            const wf_free_op freeing = wf_host_allocation_free_op(buffer);
            freeing.release(freeing.memory, freeing.size);
        }
        forget(memory, buffer);
    }
    for (uint32_t device = 0; device < WF_MAX_DEVICES; device++) {
        int64_t size = 0;
        wf_ref busy = 0;
        wf_heap *const heap = &memory->heaps[device];
        for (void *slab; (slab = wf_heap_remove_slab(heap, memory->graph, &size, &busy));)
            wf_gpu_release(wf_devices_gpu(memory->graph->devices, device), slab, (size_t)size);
    }
    wf_loans_free(&memory->loans);
    wf_section_table_free(&memory->sections);
    free(memory->entries);
    wf_edges_free(&memory->scratch);
}

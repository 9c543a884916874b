/* Reports buffers, their uses, copies and memory consumption to the trace. */
#include "graph/groups.h"
#include "memory/internal.h"
#include "trace/planned.h"

static int64_t size_of(const wf_buffer *buffer)
{
    return wf_buffer_bytes(buffer, wf_buffer_shape(buffer));
}

/* Host memory is allocated just before its first use, so it is counted then. Wrapped memory belongs
 * to the program, and is not counted. */
static void count_host_memory(wf_memory *memory, wf_buffer *buffer)
{
    if (buffer->is_host_traced || !buffer->host.data)
        return;
    buffer->is_host_traced = true;
    if (buffer->home == &buffer->host)
        return;
    memory->host_bytes += size_of(buffer);
    wf_trace_memory(memory->row, "cpu", memory->host_bytes);
}

void wf_memory_trace_buffer(wf_memory *memory, wf_buffer *buffer)
{
    buffer->traced_by = memory;
    wf_trace_add_buffer(memory->graph->trace, buffer->index, buffer->name, wf_buffer_shape(buffer),
                        buffer->origin == WF_TOKEN ? 0 : (int64_t)buffer->type.size);
}

void wf_memory_trace_release(wf_memory *memory, const wf_buffer *buffer)
{
    wf_trace_release_buffer(memory->graph->trace, buffer->index);
    if (!buffer->is_host_traced || buffer->home == &buffer->host)
        return;
    memory->host_bytes -= size_of(buffer);
    wf_trace_memory(memory->row, "cpu", memory->host_bytes);
}

void wf_memory_trace_heap(const wf_memory *memory, uint8_t device)
{
    wf_trace_memory(memory->row, memory->graph->devices->list[device].name,
                    memory->heaps[device].used);
}

void wf_memory_trace_uses(wf_memory *memory, const wf_use *uses, size_t count, wf_ref node)
{
    wf_graph *const graph = memory->graph;
    const bool is_member = graph->traces_edges && wf_group_is_member(graph, node);
    for (const wf_use *use = uses, *const end = uses + count; use < end;) {
        wf_record_words *const record = wf_trace_begin_uses(graph->trace, node);
        if (!record)
            return;
        uint64_t *word = record->words;
        for (const wf_use *const stop = use + wf_min(end - use, WF_TRACE_USES_AT_ONCE); use < stop;
             use++) {
            wf_buffer *const buffer = use->buffer;
            const bool commutes =
                WF_UNLIKELY(is_member) && wf_group_commutes(graph, node, use->box);
            if (WF_UNLIKELY(!buffer->is_host_traced))
                count_host_memory(memory, buffer);
            word = wf_trace_put_use(word, buffer->index,
                                    use->mode | (commutes ? WF_TRACE_COMMUTES : 0),
                                    use->box == wf_buffer_shape(buffer) ? NULL : use->box);
        }
        wf_trace_end_uses(graph->trace, record, word);
    }
}

void wf_memory_trace_copy(wf_memory *memory, const wf_use *to, const wf_allocation *from,
                          wf_ref node)
{
    const wf_graph *const graph = memory->graph;
    const wf_device *const devices = graph->devices->list;
    const char *const name = wf_graph_planning_name(graph);
    count_host_memory(memory, to->buffer);
    wf_trace_add_copy(graph->trace, node,
                      &(wf_trace_copy){to->buffer->index, to->box,
                                       from ? devices[from->device].name : NULL,
                                       devices[to->allocation->device].name,
                                       memory->is_evicting ? NULL
                                       : name              ? name
                                                           : "Weft"});
}

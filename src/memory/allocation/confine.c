/* Confines a buffer of which this process uses only a part, as a rank does with a distributed
 * buffer. In its host memory a row is only as long as that part needs. So indices stay global, and
 * the part is dense. The rows of other parts are address space that is never touched. */
#include <string.h>

#include "memory/internal.h"
#include "memory/summaries.h"

static bool must_move(const wf_buffer *buffer, const wf_fragment *fragment)
{
    return !fragment->is_zero && wf_replica_in(fragment, &buffer->host);
}

/* Adds a node that copies the fragment to the new memory, as the fragment's last reader. It changes
 * nothing that the buffer's old memory relies on. */
static weft_status move_fragment(wf_memory *memory, wf_buffer *buffer, wf_fragment *fragment,
                                 wf_allocation *fresh)
{
    wf_edges *const edges = &memory->scratch;
    const wf_use to = {.buffer = buffer, .box = &fragment->cell.box, .allocation = fresh};
    const wf_use from = {.buffer = buffer, .box = to.box, .allocation = &buffer->host};
    wf_op *op = NULL;
    wf_edges_clear(edges);
    wf_refs_put(&edges->data, wf_replica_in(fragment, &buffer->host)->producer);
    WF_TRY(wf_graph_make_room(memory->graph, &fragment->readers));
    WF_TRY(wf_memory_add_move(memory, (wf_node_spec){.kind = WF_OP_MOVE}, edges, WF_LOCAL, &to,
                              &from, NULL, &op));
    wf_refs_put(&fragment->readers, op->id);
    wf_graph_launch(memory->graph, op);
    return WEFT_OK;
}

static weft_status move_contents(wf_memory *memory, wf_buffer *buffer, wf_allocation *fresh)
{
    WF_TRY(wf_fragments_expand(buffer, wf_buffer_shape(buffer)));
    WF_FOR_FRAGMENTS (fragment, buffer, wf_buffer_shape(buffer))
        if (must_move(buffer, fragment))
            WF_TRY(move_fragment(memory, buffer, fragment, fresh));
    WF_TRY(wf_host_allocation_free_later(memory, buffer));
    WF_FOR_FRAGMENTS (fragment, buffer, wf_buffer_shape(buffer))
        if (must_move(buffer, fragment))
            wf_replica_in(fragment, &buffer->host)->producer =
                wf_refs_items(&fragment->readers)[fragment->readers.count - 1];
    return WEFT_OK;
}

/* Allocates the memory of `fresh`, by making it the buffer's host allocation for a moment. */
static weft_status make_memory(wf_buffer *buffer, wf_allocation *fresh)
{
    const wf_allocation old = buffer->host;
    buffer->host = *fresh;
    const weft_status status = wf_host_allocation_ensure(buffer, &buffer->usual);
    *fresh = buffer->host;
    buffer->host = old;
    return status;
}

weft_status wf_memory_confine(wf_memory *memory, wf_buffer *buffer, const weft_box *usual,
                              const int64_t *pitch)
{
    wf_allocation fresh = buffer->host;
    fresh.data = NULL;
    for (int32_t d = fresh.box.rank - 1; d > 0; d--)
        fresh.stride[d - 1] = fresh.stride[d] * pitch[d];
    buffer->usual = *usual;
    if (memcmp(fresh.stride, buffer->host.stride, sizeof fresh.stride) == 0)
        return WEFT_OK;
    if (buffer->host.data) {
        WF_TRY(make_memory(buffer, &fresh));
        /* After a failure some copies may be under way, so the new memory is never freed. */
        WF_TRY(move_contents(memory, buffer, &fresh));
    }
    buffer->host = fresh;
    return WEFT_OK;
}

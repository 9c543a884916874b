/* Takes the padding out of a created buffer's host memory, once a section needs it to be dense.
 *
 * Nodes that are planned already keep the old addresses. So each fragment that is current on the
 * host is copied to the new memory, and the old memory is freed after its last users. */
#include "graph/node.h"
#include "memory/internal.h"
#include "memory/summaries.h"

/* Adds the copies, and lists them in `nodes` in the order of their fragments. `users` gets all that
 * may still use the old memory. */
static weft_status add_copies(wf_memory *memory, wf_buffer *buffer, wf_allocation *dense,
                              wf_refs *nodes, wf_refs *users)
{
    WF_FOR_FRAGMENTS (fragment, buffer, wf_buffer_shape(buffer)) {
        const wf_replica *const replica = wf_replica_in(fragment, &buffer->host);
        WF_TRY(wf_fragment_add_users(fragment, users));
        if (!replica)
            continue;
        const wf_use to = {.buffer = buffer, .box = &fragment->cell.box, .allocation = dense};
        const wf_use from = {.buffer = buffer, .box = to.box, .allocation = &buffer->host};
        wf_op *op = NULL;
        wf_edges_clear(&memory->scratch);
        WF_TRY(wf_refs_add(&memory->scratch.data, replica->producer));
        WF_TRY(wf_graph_make_room(memory->graph, &fragment->readers));
        WF_TRY(wf_refs_reserve(nodes, 1));
        WF_TRY(wf_memory_add_move(memory, (wf_node_spec){.kind = WF_OP_MOVE}, &memory->scratch,
                                  WF_LOCAL, &to, &from, NULL, &op));
        wf_refs_put(nodes, op->id);
    }
    return wf_refs_add_all(users, nodes);
}

static weft_status add_nodes(wf_memory *memory, wf_buffer *buffer, wf_allocation *dense,
                             wf_refs *nodes)
{
    wf_edges users = {0};
    wf_op *op = NULL;
    wf_refs_put(&users.order, buffer->pinning);
    weft_status status = add_copies(memory, buffer, dense, nodes, &users.order);
    if (status == WEFT_OK)
        status = wf_graph_add(
            memory->graph, &(wf_node_spec){.kind = WF_OP_FREE, .payload_size = sizeof(wf_free_op)},
            &users, &op);
    wf_edges_free(&users);
    WF_TRY(status);
    *(wf_free_op *)op->payload = wf_host_allocation_free_op(buffer);
    wf_graph_launch(memory->graph, op);
    return WEFT_OK;
}

static void commit(wf_buffer *buffer, const wf_allocation *dense, const wf_ref *copies)
{
    WF_FOR_FRAGMENTS (fragment, buffer, wf_buffer_shape(buffer)) {
        wf_replica *const replica = wf_replica_in(fragment, &buffer->host);
        if (!replica)
            continue;
        wf_summaries_forget_writers(&fragment->cell);
        replica->producer = *copies++;
        wf_refs_put(&fragment->readers, replica->producer);
    }
    buffer->host = *dense;
    buffer->pin = NULL;
    buffer->pinning = 0;
}

weft_status wf_host_allocation_unpad(wf_memory *memory, wf_buffer *buffer)
{
    wf_buffer dense = {.index = buffer->index, .type = buffer->type, .name = buffer->name};
    dense.host = buffer->host;
    dense.host.data = NULL;
    wf_allocation_lay_out(&dense.host, wf_buffer_shape(buffer));
    if (!buffer->host.data) {
        buffer->host = dense.host;
        return WEFT_OK;
    }
    WF_TRY(wf_fragments_expand(buffer, wf_buffer_shape(buffer)));
    WF_TRY(wf_host_allocation_ensure(&dense, wf_buffer_shape(buffer)));
    wf_refs nodes = {0};
    const weft_status status = add_nodes(memory, buffer, &dense.host, &nodes);
    if (status == WEFT_OK) {
        commit(buffer, &dense.host, wf_refs_items(&nodes));
    } else {
        const wf_free_op freeing = wf_host_allocation_free_op(&dense);
        freeing.release(freeing.memory, freeing.size);
    }
    /* A node that has been added must be launched, so after a failure the copies do nothing. */
    for (uint32_t k = 0; k < nodes.count; k++) {
        wf_op *const op = &wf_node_at(memory->graph, wf_refs_items(&nodes)[k])->op;
        op->kind = status == WEFT_OK ? op->kind : WF_OP_JOIN;
        wf_graph_launch(memory->graph, op);
    }
    wf_refs_free(&nodes);
    return status;
}

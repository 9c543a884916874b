#include "memory/spoil.h"

#include "util/error.h"

/* Spoils the box by adding a node that writes it and has already failed. */
static weft_status spoil(wf_memory *memory, wf_buffer *buffer, wf_edges *edges)
{
    wf_use use = {.buffer = buffer, .mode = WEFT_WRITE, .box = &buffer->to_spoil.box};
    wf_op *op = NULL;
    WF_TRY(wf_memory_place(memory, WF_HOST, &use, 1, &(wf_demand){0}));
    WF_TRY(wf_memory_gather(memory, &use, 1, edges));
    WF_TRY(wf_graph_add(memory->graph, &(wf_node_spec){.kind = WF_OP_JOIN}, edges, &op));
    wf_failures_add(&memory->graph->failures, op->id, buffer->spoil_cause, false);
    wf_memory_commit(&use, 1, op->id);
    wf_graph_launch(memory->graph, op);
    return WEFT_OK;
}

weft_status wf_spoil_retry(wf_buffer *buffer)
{
    wf_edges edges = {0};
    if (spoil(buffer->to_spoil.memory, buffer, &edges) == WEFT_OK)
        buffer->spoil_cause = NULL;
    wf_edges_free(&edges);
    return wf_cause_to_message(buffer->spoil_cause);
}

void wf_memory_spoil(wf_memory *memory, wf_buffer *buffer, const weft_box *box,
                     const wf_cause *cause)
{
    if (wf_box_empty(box))
        return;
    if (!buffer->spoil_cause) {
        buffer->spoil_cause = cause;
        buffer->to_spoil.memory = memory;
        buffer->to_spoil.box = *box;
    }
    wf_box_enclose(&buffer->to_spoil.box, box);
    wf_kept_message kept;
    wf_message_keep(&kept);
    (void)wf_spoil_retry(buffer);
    wf_message_restore(&kept);
}

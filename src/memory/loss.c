#include "memory/loss.h"

#include "util/error.h"

/* A node that has failed writes the box. */
static weft_status spoil(wf_memory *memory, wf_buffer *buffer, wf_edges *edges)
{
    wf_use use = {.buffer = buffer, .mode = WEFT_WRITE, .box = &buffer->loss.box};
    wf_op *op = NULL;
    WF_TRY(wf_memory_place(memory, WF_HOST, &use, 1, &(wf_demand){0}));
    WF_TRY(wf_memory_gather(memory, &use, 1, edges));
    WF_TRY(wf_graph_add(memory->graph, &(wf_node_spec){.kind = WF_OP_JOIN}, edges, &op));
    wf_failures_add(&memory->graph->failures, op->id, buffer->lost, false);
    wf_memory_commit(&use, 1, op->id);
    wf_graph_launch(memory->graph, op);
    return WEFT_OK;
}

weft_status wf_loss_settle(wf_buffer *buffer)
{
    wf_edges edges = {0};
    if (spoil(buffer->loss.memory, buffer, &edges) == WEFT_OK)
        buffer->lost = NULL;
    wf_edges_free(&edges);
    return wf_cause_tell(buffer->lost);
}

void wf_memory_lose(wf_memory *memory, wf_buffer *buffer, const weft_box *box,
                    const wf_cause *cause)
{
    if (wf_box_empty(box))
        return;
    if (!buffer->lost) {
        buffer->lost = cause;
        buffer->loss.memory = memory;
        buffer->loss.box = *box;
    }
    wf_box_enclose(&buffer->loss.box, box);
    wf_kept_message kept;
    wf_message_keep(&kept);
    (void)wf_loss_settle(buffer);
    wf_message_restore(&kept);
}

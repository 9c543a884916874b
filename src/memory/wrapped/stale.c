/* Under the option `check`, fills wrapped memory with poison once a device has written the only
 * replica. A program that reads the memory before a wait or a flush then cannot get plausible
 * values. */
#include "memory/internal.h"

static bool was_just_written_elsewhere(const wf_buffer *buffer, const wf_fragment *fragment)
{
    return fragment->replica_count == 1 && fragment->replicas[0].allocation != &buffer->host &&
           fragment->replicas[0].producer == fragment->writer && !fragment->readers.count;
}

/* The fill follows the writer, and so all earlier readers too. It is skipped if the writer fails.
 * The fill then becomes the fragment's writer, so that a later download comes after it. */
weft_status wf_memory_poison_stale(wf_memory *memory, wf_buffer *buffer, const weft_box *box,
                                   wf_refs *fills)
{
    if (buffer->origin != WF_WRAPPED || buffer->home != &buffer->host || wf_box_empty(box))
        return WEFT_OK;
    WF_FOR_FRAGMENTS (fragment, buffer, box) {
        if (!was_just_written_elsewhere(buffer, fragment))
            continue;
        wf_edges_clear(&memory->scratch);
        WF_TRY(wf_refs_add(&memory->scratch.data, fragment->writer));
        WF_TRY(wf_refs_reserve(fills, 1));
        const wf_use home = {
            .buffer = buffer, .box = &fragment->cell.box, .allocation = &buffer->host};
        wf_op *op = NULL;
        WF_TRY(wf_memory_add_move(memory, (wf_node_spec){.kind = WF_OP_MOVE}, &memory->scratch,
                                  WF_POISON, &home, NULL, NULL, &op));
        fragment->writer = fragment->replicas[0].producer = op->id;
        wf_refs_put(fills, op->id);
        wf_graph_launch(memory->graph, op);
    }
    return WEFT_OK;
}

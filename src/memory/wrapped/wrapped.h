/* memory/wrapped/ deals with buffers that wrap the program's own memory. It checks that no memory
 * is wrapped twice (registry.h), tracks which boxes Weft is using (loans.h), and gives them back at
 * a wait (give_back.h). It calls the rest of memory/, and may call whatever memory/ may.
 *
 * This header marks the nodes that must be deferred while the process exits: see
 * graph/deferral.h. */
#ifndef WF_MEMORY_WRAPPED_WRAPPED_H
#define WF_MEMORY_WRAPPED_WRAPPED_H

#include "graph/deferral.h"
#include "memory/memory.h"

/* Call this before the node is launched. A read of a replica on a device does not need the wrapped
 * memory. A write needs it wherever the write happens, because the result belongs there. */
static inline void wf_note_wrapped_uses(wf_graph *graph, const wf_use *uses, size_t count,
                                        wf_ref node)
{
    for (const wf_use *use = uses; use < uses + count; use++)
        if (wf_buffer_is_wrapped(use->buffer) &&
            (use->mode != WEFT_READ || use->allocation == use->buffer->home))
            wf_graph_needs_wrapped(graph, node);
}

#endif

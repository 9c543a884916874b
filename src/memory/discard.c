#include "memory/discard.h"

#include "memory/internal.h"

weft_status wf_memory_discard(wf_memory *memory, wf_buffer *buffer, const weft_box *box)
{
    if (buffer->origin != WF_CREATED || wf_box_empty(box))
        return WEFT_OK;
    WF_TRY(wf_fragments_cut(buffer, box));
    WF_FOR_FRAGMENTS (fragment, buffer, box) {
        for (uint32_t k = 0; k < fragment->replica_count; k++)
            wf_allocation_may_be_clean(memory, fragment->replicas[k].allocation);
        fragment->replica_count = 0;
        fragment->is_zero = fragment->was_discarded = true;
    }
    return WEFT_OK;
}

/* Discards contents that nothing will read, so that they are never written back. */
#ifndef WF_MEMORY_DISCARD_H
#define WF_MEMORY_DISCARD_H

#include "memory/memory.h"

/* Call this under the graph's lock. It affects only a created buffer. The box has undefined
 * contents until it is written. The allocations are kept, and later uses still follow earlier ones.
 */
weft_status wf_memory_discard(wf_memory *memory, wf_buffer *buffer, const weft_box *box);

#endif

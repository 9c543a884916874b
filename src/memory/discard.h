/* Dropping contents that nothing will read, so that they are never written back. */
#ifndef WF_MEMORY_DISCARD_H
#define WF_MEMORY_DISCARD_H

#include "memory/memory.h"

/* For a created buffer, under the graph's lock. The box must be written before it is read again.
 * Its windows stay, and later uses follow earlier ones. */
weft_status wf_memory_discard(wf_memory *memory, wf_buffer *buffer, const weft_box *box);

#endif

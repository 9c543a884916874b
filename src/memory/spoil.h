/* Spoils what a submission would have written, when only a part of the submission could be planned.
 * Both functions need the graph's lock. */
#ifndef WF_MEMORY_SPOIL_H
#define WF_MEMORY_SPOIL_H

#include "memory/memory.h"

/* Cannot fail, and keeps the thread's message. If there is no memory to spoil the box now, the
 * spoil stays pending in the buffer until there is. */
void wf_memory_spoil(wf_memory *memory, wf_buffer *buffer, const weft_box *box,
                     const wf_cause *cause);

/* Call this before any use of a buffer that has a pending spoil. If there is still no memory for
 * the spoil, this fails with the spoil's cause. */
weft_status wf_spoil_retry(wf_buffer *buffer);

#endif

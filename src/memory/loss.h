/* Spoiling what a submission would have written, when only part of it could be planned. All under
 * the graph's lock. */
#ifndef WF_MEMORY_LOSS_H
#define WF_MEMORY_LOSS_H

#include "memory/memory.h"

/* Cannot fail, and keeps the thread's message. Without memory to spoil the box now, the buffer is
 * `lost` until there is. */
void wf_memory_lose(wf_memory *memory, wf_buffer *buffer, const weft_box *box,
                    const wf_cause *cause);

/* Before any use of a buffer that is `lost`. Fails with that cause if it still is. */
weft_status wf_loss_settle(wf_buffer *buffer);

#endif

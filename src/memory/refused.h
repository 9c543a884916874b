/* Buffers that a refused submission would have written, until that is reported. All under the
 * graph's lock. A buffer's first refusal needs no memory, since a lack of it may be the cause. */
#ifndef WF_MEMORY_REFUSED_H
#define WF_MEMORY_REFUSED_H

#include "memory/memory.h"

bool wf_refused_has(const wf_buffer *buffer, const wf_report *report);
void wf_refused_add(wf_memory *memory, wf_buffer *buffer, const wf_report *report,
                    const wf_cause *cause);

/* Forgets the refusals of one report; or of one buffer. */
void wf_refused_reported(wf_memory *memory, const wf_report *report);
void wf_refused_forget(wf_buffer *buffer);

#endif

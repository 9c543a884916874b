/* Remembers which buffers a refused submission would have written, until the refusal is reported.
 * All functions need the graph's lock. Recording a buffer's first refusal allocates nothing,
 * because a lack of memory may be the reason for the refusal. */
#ifndef WF_MEMORY_REFUSED_H
#define WF_MEMORY_REFUSED_H

#include "memory/memory.h"

bool wf_refused_has(const wf_buffer *buffer, const wf_report *report);
void wf_refused_add(wf_memory *memory, wf_buffer *buffer, const wf_report *report,
                    const wf_cause *cause);

/* The first forgets all refusals of one report, and the second all refusals of one buffer. */
void wf_refused_reported(wf_memory *memory, const wf_report *report);
void wf_refused_forget(wf_buffer *buffer);

#endif

/* Finds the data hazards between operations, from the last writer and the readers of each part
 * of a buffer.
 *
 * The planner (memory/coherence.c) finds the same hazards, but its edges cannot serve the trace:
 *
 * - The planner needs only unfinished predecessors, and forgets finished nodes. A trace needs
 *   every dependency, or the critical path would depend on how far the submitter ran ahead.
 * - The planner's edges do not say which buffer, box or kind of hazard caused them.
 *
 * Keeping both in the planner would add work to each submission, under the graph's lock. Here
 * that work is done on the writer thread. The two share the map of boxes and its summaries
 * (region/map.h, region/summary.h). */
#ifndef WF_TRACE_HAZARDS_H
#define WF_TRACE_HAZARDS_H

#include <stdlib.h>

#include "region/map.h"
#include "trace/part_history.h"

/* A buffer as the writer knows it. `holders` is a reference count: the program has one
 * reference, and so has each dependency that is not yet written. */
typedef struct {
    int64_t holders;
    char number[15]; /* its id as text; the whole array may be copied */
    uint8_t number_length;
    wf_part_history *whole; /* its only part, or NULL when there are several */
    wf_map parts;
    weft_box shape;
    char name[];
} wf_traced_buffer;

/* Returns NULL if memory runs out. */
wf_traced_buffer *wf_traced_buffer_new(int64_t id, const char *name, const weft_box *shape);
void wf_traced_buffer_release(wf_hazards *hazards, wf_traced_buffer *buffer);

static inline void wf_traced_buffer_unref(wf_traced_buffer *buffer)
{
    if (buffer && !--buffer->holders)
        free(buffer);
}

/* Writes the buffer's id. `at` needs room for WF_JSON_NUMBER bytes. */
static inline char *wf_json_buffer(char *at, const wf_traced_buffer *buffer)
{
    memcpy(at, buffer->number, sizeof buffer->number);
    return at + buffer->number_length;
}

/* Adds a join of the operations to the trace, and returns the number that stands for it. It is
 * called on the writer thread, under no lock. */
typedef int64_t wf_hazard_joiner(void *self, const uint64_t *ids, uint32_t count, bool are_writers);

/* These two call `take` for each operation that the access depends on, and record the access for
 * later ones. Where many accesses would each depend on the same many operations, they depend on
 * one join of those instead. */
void wf_hazards_access_box(wf_hazards *hazards, wf_traced_buffer *buffer, wf_traced_access access,
                           const weft_box *box, wf_hazard_callback *take, wf_hazard_joiner *join,
                           void *self);

/* An access to a whole buffer that has only one part. */
WF_INLINE void wf_hazards_access_all(wf_hazards *hazards, wf_traced_buffer *buffer,
                                     wf_traced_access access, wf_hazard_callback *take, void *self)
{
    wf_part_history *const whole = buffer->whole;
    wf_part_history_access(hazards, whole, access, NULL, take, self);
    if (wf_access_overwrites(access))
        wf_part_history_overwrite(hazards, whole, access.id, access.as == WF_AS_A_GROUP);
}

#endif

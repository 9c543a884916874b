/* What the planner remembers of each buffer in order to cut and place later launches well. Hints
 * change only the speed, and the memory layer knows nothing of them. All under the graph's lock. */
#ifndef WF_PLAN_HINTS_H
#define WF_PLAN_HINTS_H

#include "memory/memory.h"

/* How a buffer's data is arriving in chunks, so that later launches can follow the same cuts. */
typedef struct {
    wf_ref last;   /* all of the data has arrived once this node has finished */
    int32_t depth; /* the number of launches since the transfer */
    double slack;  /* nanoseconds of the transfer that those launches do not yet overlap */
    /* Along each dimension, the position of one cut and the distance between cuts. A step of 0
     * means that the dimension is not cut. */
    int64_t border[WEFT_MAX_RANK], step[WEFT_MAX_RANK];
} wf_pipeline;

typedef struct {
    uint32_t generation; /* of the buffer that these hints are for */
    wf_pipeline pipeline;
    double regret; /* nanoseconds lost so far by leaving the buffer on a slower device */
    int32_t moves; /* how often regret has moved it to another device */
} wf_hints;

/* Indexed by the buffer's index. A zeroed table is empty. */
typedef struct {
    uint32_t count;
    wf_hints *of;
} wf_hint_table;

/* Returns zeros for a buffer that has no hints. */
static inline const wf_hints *wf_hints_of(const wf_hint_table *table, const wf_memory *memory,
                                          const wf_buffer *buffer)
{
    static const wf_hints none;
    const uint32_t index = buffer->index;
    return index < table->count && table->of[index].generation == memory->entries[index].generation
               ? &table->of[index]
               : &none;
}

/* Returns NULL if there is no memory for the hints, or if the buffer is not one of the
 * context's. */
wf_hints *wf_hints_for_update(wf_hint_table *table, const wf_memory *memory,
                              const wf_buffer *buffer);

#endif

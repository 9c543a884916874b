/* The writer's own account of who last wrote and read each part of a buffer. The planner forgets
 * what has finished, and knows no causes; this keeps both, at no cost to the submitter. */
#ifndef WF_TRACE_HAZARDS_H
#define WF_TRACE_HAZARDS_H

#include <stdlib.h>

#include "region/map.h"
#include "trace/past.h"

/* It lives until the last of its holders lets go: the program, and each dependency in waiting. */
typedef struct {
    int64_t holders;
    char number[15]; /* its id, as text; all of it may be copied */
    uint8_t number_length;
    wf_past *whole; /* its only part, or NULL when there are several */
    wf_map parts;
    weft_box shape;
    char name[];
} wf_traced_buffer;

/* NULL when memory runs out. */
wf_traced_buffer *wf_traced_buffer_new(int64_t id, const char *name, const weft_box *shape);
void wf_traced_buffer_release(wf_hazards *hazards, wf_traced_buffer *buffer);

static inline void wf_traced_buffer_let_go(wf_traced_buffer *buffer)
{
    if (buffer && !--buffer->holders)
        free(buffer);
}

/* Needs the room of a number. */
static inline char *wf_json_buffer(char *at, const wf_traced_buffer *buffer)
{
    memcpy(at, buffer->number, sizeof buffer->number);
    return at + buffer->number_length;
}

/* Each tells `take` whom the access must follow, and notes it for later ones. */
void wf_hazards_meet_box(wf_hazards *hazards, wf_traced_buffer *buffer, wf_traced_access access,
                         const weft_box *box, wf_hazard_taker *take, void *self);

/* Only for a buffer of one part. */
WF_INLINE void wf_hazards_meet_all(wf_hazards *hazards, wf_traced_buffer *buffer,
                                   wf_traced_access access, wf_hazard_taker *take, void *self)
{
    wf_past *const whole = buffer->whole;
    wf_past_meet(hazards, whole, access, NULL, take, self);
    if (wf_access_overwrites(access))
        wf_past_overwrite(hazards, whole, access.id, access.as == WF_AS_A_GROUP);
}

#endif

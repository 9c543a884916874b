/* The writer's own account of who last wrote and read each part of a buffer. The planner forgets
 * what has finished, and knows no causes; this keeps both, at no cost to the submitter. */
#ifndef WF_TRACE_HAZARDS_H
#define WF_TRACE_HAZARDS_H

#include <stdlib.h>

#include "region/map.h"
#include "trace/records.h"

typedef enum {
    WF_READ_AFTER_WRITE,
    WF_WRITE_AFTER_READ,
    WF_WRITE_AFTER_WRITE,
    WF_AFTER_COPY,
    WF_AFTER_QUEUE,
    WF_AFTER_EVENT,
    WF_AFTER_MEMORY,
    WF_AFTER_GATE,
    WF_AFTER_JOIN,
} wf_trace_cause;

typedef struct wf_past wf_past;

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

/* What all buffers' accounts take together. Past a limit they forget, and count what that loses. */
typedef struct {
    int64_t parts, reader_room;
    int64_t lost; /* dependencies */
} wf_hazards;

/* `box` is NULL for the whole buffer. */
typedef void wf_hazard_taker(void *self, int64_t from, wf_trace_cause cause,
                             wf_traced_buffer *buffer, const weft_box *box);

typedef struct {
    int64_t id; /* of the operation, from 1 */
    wf_traced_buffer *buffer;
    const weft_box *box; /* NULL for all of it */
    uint32_t mode;       /* a weft_mode, and perhaps WF_TRACE_COMMUTES */
    enum {
        WF_AS_ITSELF,
        WF_AS_A_COPY, /* it reads, and leaves no mark */
        WF_AS_A_GROUP /* it only becomes the writer */
    } as;
} wf_traced_access;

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

/* Tells `take` whom the access must follow, and notes it for later ones. */
void wf_hazards_meet(wf_hazards *hazards, const wf_traced_access *access, wf_hazard_taker *take,
                     void *self);

#endif

/* Costs: what the compiler knows of an operation. Operations that are alike share one cost, which
 * the trace has only once. These functions work on any thread, and under the graph's lock. */
#ifndef WF_TRACE_COSTS_H
#define WF_TRACE_COSTS_H

#include "trace/trace.h"

typedef enum { WF_NO_PHASE, WF_FORWARD, WF_RECOMPUTED, WF_REVERSE } wf_gradient_phase;

/* A name, with the place where it is defined if it is a kernel's. */
typedef struct {
    const char *name;
    const char *file; /* NULL for anything but a kernel of the program's */
    uint32_t line;
} wf_traced_name;

/* What the submissions of one name add to an operation. */
typedef struct {
    wf_traced_name of;
    bool is_kernel, is_recorded;
    uint8_t accuracy; /* of `flops`: a wf_count_accuracy */
    uint8_t phase;
    uint32_t gradient;     /* from wf_trace_gradient, or 0 */
    int64_t launches;      /* a launch that has several chunks counts only in its first */
    int64_t gradient_ends; /* how many of those are the last step of the gradient */
    double bytes;          /* read and written, so what is updated counts twice */
    double data;           /* the same, with each byte counted once */
    double flops[2];       /* in single, and in double precision */
} wf_cost_part;

typedef enum { WF_FUSION, WF_TILING } wf_transformation;

/* How some submissions were fused or tiled, and why the next was not taken along. */
typedef struct {
    wf_transformation transformation;
    bool is_recorded;
    bool awaits_program; /* the next launch had not been submitted */
    const char *names;   /* the distinct names of the submissions, as in "a + b" */
    int64_t submissions; /* 1 if nothing was fused or tiled */
    int64_t count;       /* how often the operation has this */
    double bytes;        /* of all those times */
    wf_traced_name by;   /* the submission that is the obstacle; its name may be NULL */
    const char *why;     /* must be a string literal */
    const char *buffer;  /* NULL, or a name that completes `why` */
} wf_loop_note;

/* Returns the number of the cost, from 1. */
uint32_t wf_trace_cost(wf_trace *trace, const wf_cost_part *parts, size_t part_count,
                       const wf_loop_note *notes, size_t note_count);

/* For a note that is known only after the node has been planned. */
void wf_trace_loop_note(wf_trace *trace, uint64_t node, const wf_loop_note *note);

/* Adds a part to a list that has `count`, or to the entry for the same submissions. Returns the new
 * count. */
size_t wf_cost_parts_add(wf_cost_part *parts, size_t count, const wf_cost_part *part);

enum { WF_LONGEST_NAMES = 160 };

/* Writes the distinct names of the parts, for a note. */
void wf_cost_parts_name(const wf_cost_part *parts, size_t count, char names[WF_LONGEST_NAMES]);

/* Sizes are in bytes. */
typedef struct {
    const char *output, *input; /* the names of the first buffers */
    int64_t outputs, inputs;
    int64_t tape, whole_tape, tape_limit, derivatives;
} wf_traced_gradient;

/* Returns the number of the gradient, from 1. */
uint32_t wf_trace_gradient(wf_trace *trace, const wf_traced_gradient *gradient);

enum { WF_MAX_BANDWIDTHS = 16 };

/* What a device reached in a measurement. Rates are for each second. */
typedef struct {
    int64_t flops[2]; /* in single, and in double precision */
    int64_t count;
    int64_t sizes[WF_MAX_BANDWIDTHS], bandwidths[WF_MAX_BANDWIDTHS]; /* from small to large data */
} wf_device_limits;

void wf_trace_limits(wf_trace *trace, const char *device, const wf_device_limits *limits);
void wf_trace_no_limits(wf_trace *trace, const char *device, const char *why);

/* The nanoseconds since the trace was opened. */
int64_t wf_trace_age(const wf_trace *trace);

#endif

/* What the compiler knew of a run's operations, and the limits of its devices. doc/trace-format.md
 * describes the events that these come from. Names are indices into the run's `names`. */
#ifndef WF_TOOLS_TRACE_RUN_COSTS_H
#define WF_TOOLS_TRACE_RUN_COSTS_H

#include "tools/trace/tables.h"

typedef enum { WF_NO_KERNEL, WF_EXACT_COUNT, WF_ROUGH_COUNT, WF_UNKNOWN_COUNT } wf_accuracy;
typedef enum { WF_FORWARD_PHASE, WF_RECOMPUTED_PHASE, WF_REVERSE_PHASE, WF_PHASES } wf_phase;

/* The words of the format, which the reports use too. */
extern const char *const wf_accuracy_words[WF_UNKNOWN_COUNT + 1];
extern const char *const wf_phase_words[WF_PHASES];

/* The name of a submission, and where its kernel is defined. `file` may be WF_NO_NAME. */
typedef struct {
    uint32_t name, file, line;
} wf_place;

/* What the submissions of one name add to an operation. */
typedef struct {
    uint32_t next; /* of the same cost, or WF_NONE */
    wf_place of;
    uint32_t gradient; /* or WF_NONE */
    uint8_t accuracy, phase;
    bool is_recorded;
    double launches, gradient_ends, bytes, data;
    double flops[2]; /* in single, and in double precision */
} wf_run_part;

/* How some submissions were fused or tiled, and why the next was not taken along. */
typedef struct {
    uint32_t next;      /* of the same cost, or WF_NONE */
    uint32_t operation; /* WF_NONE if it belongs to a cost */
    uint32_t names, why, buffer;
    wf_place by;
    bool is_tiling, is_recorded, awaits_program;
    double submissions, times, bytes;
} wf_run_note;

/* The parts and the notes are in the order of the file. The indices may be WF_NONE. */
typedef struct {
    uint32_t first_part, last_part, first_note, last_note;
    double bytes;
} wf_run_cost;

typedef struct {
    uint32_t output, input;
    double outputs, inputs, tape, whole_tape, tape_limit, derivatives;
} wf_run_gradient;

enum { WF_MOST_BANDWIDTHS = 16 };

/* Rates are for each second. */
typedef struct {
    uint32_t device;
    uint32_t why; /* the measurement failed, or WF_NO_NAME */
    uint16_t process;
    double flops[2];
    uint32_t count;
    double sizes[WF_MOST_BANDWIDTHS], bandwidths[WF_MOST_BANDWIDTHS];
} wf_run_limits;

/* A zeroed struct is empty. */
typedef struct {
    wf_index cost_index, gradient_index, limits_index; /* by wf_key() */
    WF_ARRAY(wf_run_cost) costs;
    WF_ARRAY(wf_run_part) parts;
    WF_ARRAY(wf_run_note) notes;
    WF_ARRAY(wf_run_gradient) gradients;
    WF_ARRAY(wf_run_limits) limits;
} wf_run_costs;

void wf_run_costs_free(wf_run_costs *costs);

#define WF_EACH_PART(part, all, cost)                                                              \
    for (const wf_run_part *part =                                                                 \
             (cost)->first_part == WF_NONE ? NULL : &(all)->parts.at[(cost)->first_part];          \
         part; part = part->next == WF_NONE ? NULL : &(all)->parts.at[part->next])

#define WF_EACH_NOTE(note, all, cost)                                                              \
    for (const wf_run_note *note =                                                                 \
             (cost)->first_note == WF_NONE ? NULL : &(all)->notes.at[(cost)->first_note];          \
         note; note = note->next == WF_NONE ? NULL : &(all)->notes.at[note->next])

#endif

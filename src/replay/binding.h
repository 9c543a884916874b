/* A segment as a batch, for the windows that its buffers have. */
#ifndef WF_REPLAY_BINDING_H
#define WF_REPLAY_BINDING_H

#include "replay/scheme.h"

/* Where a step's values are in the batch. */
typedef struct {
    char *values;
    uint32_t item;
} wf_place;

struct wf_binding {
    wf_binding *next;
    wf_arena arena;
    const wf_segment *segment;
    wf_window *windows; /* copies: of each holding's, and then of the work's */
    wf_batch batch;
    wf_place *places;

    /* Under the graph's lock. */
    wf_ref runs[2];      /* the latest, and the one before */
    uint64_t serials[2]; /* the first and last of the latest's nodes */

    /* The present run's: why each step, and then each piece, is spoiled. */
    const wf_cause **causes;
    atomic_bool has_causes;
};

/* Under the lock: a binding with only its windows, which are those of the segment's uses. */
weft_status wf_binding_start(const wf_segment *segment, wf_binding **made);
bool wf_binding_fits(const wf_binding *binding);

/* Without it. May compile. */
weft_status wf_binding_complete(wf_binding *binding, const wf_scheme *scheme,
                                const wf_planner *planner);

/* ---- retire.c. Without the lock. */

void wf_binding_free(wf_binding *binding, wf_gpu *gpu);

/* Frees the scheme's bindings that have been replaced, and whose runs have finished. */
void wf_scheme_tidy(wf_scheme *scheme, wf_planner *planner);

/* Frees the list's schemes once their runs have finished, and any earlier ones whose runs have. */
void wf_schemes_retire(wf_replays *replays, wf_planner *planner, wf_scheme *list);

/* All runs must have finished, and all schemes be retired. */
void wf_replays_free(wf_replays *replays, wf_planner *planner);

#endif

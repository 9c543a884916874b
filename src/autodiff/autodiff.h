/* autodiff/ makes recordings from recordings: tangents and adjoints. It submits nothing. It may
 * call replay/ and all layers below that, and compiler/derive/ gives it the derived kernels.
 *
 *     program.c    lists the steps, and finds which are active
 *     rewrite.c    replaces teams, sorts and most reductions and scans by plain kernels
 *     tangent.c    adds a derivative to each step
 *     tape.c       finds what the adjoints of the steps read, and runs steps forwards
 *     checkpoints.c   chooses what to run again, so that the tape fits
 *     adjoint.c    reverses the steps
 *
 * doc/internals/derivatives.md has the terms and the reasons. */
#ifndef WF_AUTODIFF_AUTODIFF_H
#define WF_AUTODIFF_AUTODIFF_H

#include <weft/derivative.h>

#include "replay/recording.h"

typedef struct {
    bool is_adjoint;
    size_t input_count, output_count;
    const weft_dual *inputs, *outputs;
    int64_t tape_memory;
} wf_differentiation;

/* Call it without the graph lock. `derived` starts empty, and stays so after a failure. */
weft_status wf_differentiate(wf_planner *planner, const wf_recording *original,
                             const wf_differentiation *wanted, wf_recording *derived);

typedef struct {
    weft_buffer handle;
    int64_t size;
    const wf_type *element; /* set only for the value of a dual */
    void *contents;         /* for the caller */
} wf_saved_slice;

/* The values of the inputs, then those of the outputs, and then all else that a replay of the
 * recording or of its derivatives may change. */
typedef struct {
    size_t count;
    wf_saved_slice *slices;
} wf_graph_state;

/* Call it without the graph lock. The list is in the arena. */
weft_status wf_find_graph_state(wf_planner *planner, const wf_recording *recording,
                                const wf_differentiation *wanted, wf_arena *arena,
                                wf_graph_state *state);

#endif

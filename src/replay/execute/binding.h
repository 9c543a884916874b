/* Bindings. A binding is a segment as a batch of operations, with the addresses of one set of
 * allocations. It is reused for as long as the buffers keep those allocations. */
#ifndef WF_REPLAY_EXECUTE_BINDING_H
#define WF_REPLAY_EXECUTE_BINDING_H

#include "replay/passes/exec_plan.h"

/* Where the batch keeps the values of a step, so that an amendment can patch them. */
typedef struct {
    char *values;
    uint32_t item;
} wf_step_location;

struct wf_binding {
    wf_binding *next;
    wf_arena arena;
    const wf_segment *segment;
    wf_allocation *allocations; /* copies: one for each resident buffer, then the workspace's */
    wf_batch batch;
    wf_step_location *locations; /* by step */

    /* Under the graph lock. */
    wf_ref runs[2];      /* the latest run, and the one before it */
    uint64_t serials[2]; /* the serial numbers of the latest run's first and last nodes */

    /* For the current run: why each step, and after them each piece, is spoiled; or NULL. */
    const wf_cause **causes;
    atomic_bool has_causes;
};

/* Call these two under the graph lock, once the segment's uses have their allocations. The first
 * makes a binding that holds only copies of those. The second says whether they are still the
 * same. */
weft_status wf_binding_start(const wf_segment *segment, wf_binding **made);
bool wf_binding_fits(const wf_binding *binding);

/* Builds the batch. Call it without the graph lock, because it may compile. */
weft_status wf_binding_complete(wf_binding *binding, const wf_exec_plan *plan,
                                const wf_planner *planner);

/* ---- retire.c. Call these without the graph lock. */

void wf_binding_free(wf_binding *binding, wf_gpu *gpu);

/* Frees the plan's bindings that have been replaced and whose runs have finished. */
void wf_exec_plan_free_old_bindings(wf_exec_plan *plan, wf_planner *planner);

/* Adds a list of plans to the retired ones, and frees each retired plan whose runs have
 * finished. */
void wf_exec_plans_retire(wf_replays *replays, wf_planner *planner, wf_exec_plan *list);

/* All runs must have finished, and all plans must be retired. */
void wf_replays_free(wf_replays *replays, wf_planner *planner);

#endif

/* The passes that build an execution plan, and the state that they share. exec_plan.c runs them.
 *
 * Every pass runs on the thread that replays the graph or writes it for Graphviz. That thread holds
 * the recorded graph's own lock, but not the graph lock. Results belong in the plan's arena. */
#ifndef WF_REPLAY_PASSES_PASSES_H
#define WF_REPLAY_PASSES_PASSES_H

#include "replay/passes/exec_plan.h"

/* ---- Passes over a whole plan */

typedef struct {
    wf_exec_plan *plan;
    wf_planner *planner;
    wf_fusions *fusions;
    wf_step_range steps; /* all steps of all rounds */
} wf_plan_builder;

typedef weft_status wf_plan_pass(const wf_plan_builder *builder);

/* partition.c */
weft_status wf_pass_partition(const wf_plan_builder *builder);

/* fusion.c */
weft_status wf_pass_group_steps(const wf_plan_builder *builder);
weft_status wf_pass_elide_temporaries(const wf_plan_builder *builder);
weft_status wf_pass_fuse_kernels(const wf_plan_builder *builder);

/* temporaries.c */
weft_status wf_pass_share_temporaries(const wf_plan_builder *builder);

/* ---- Passes over one segment */

typedef struct {
    wf_exec_plan *plan;
    wf_planner *planner;
    const wf_partition *partition;
    wf_segment *segment;
    int64_t workspace_bytes;
    /* A pass sets this if the steps are better submitted live. No later pass runs then. */
    bool is_rejected;
} wf_segment_builder;

typedef weft_status wf_segment_pass(wf_segment_builder *builder);

/* segment.c */
weft_status wf_pass_find_hazards(wf_segment_builder *builder);
weft_status wf_pass_reject_sparse(wf_segment_builder *builder);
weft_status wf_pass_size_workspace(wf_segment_builder *builder);
weft_status wf_pass_find_properties(wf_segment_builder *builder);
weft_status wf_pass_form_units(wf_segment_builder *builder);
weft_status wf_pass_allocate_scratch(wf_segment_builder *builder);

/* costs.c */
weft_status wf_pass_trace_costs(wf_segment_builder *builder);

/* edges.c */
weft_status wf_pass_link_units(wf_segment_builder *builder);

#endif

/* The steps of wf_plan_launch, for launches whose chunks take turns. All under the graph's lock. */
#ifndef WF_PLAN_CHUNKS_H
#define WF_PLAN_CHUNKS_H

#include "plan/launch.h"

typedef struct {
    wf_attempt *attempt;
    wf_planner *planner;
    wf_launch *launch;
    bool is_split;
    wf_ref gate;
    wf_refs nodes; /* those that no later node of the launch reads from */
    int32_t part_count;
    wf_part parts[WF_MOST_CHOICES];
} wf_plan;

/* Gives the plan a part for each assignment. It needs the end even after a failure. */
weft_status wf_plan_start(wf_plan *p, wf_attempt *attempt, wf_launch *launch);

/* `speed` is NULL unless the chunk is to be timed. */
weft_status wf_plan_chunk(wf_plan *p, const wf_part *part, int64_t nth, const weft_box *tile,
                          wf_speed *speed);

/* The merges and the join. The attempt's event then stands for the launch. */
weft_status wf_plan_last_nodes(wf_plan *p);
void wf_plan_end(wf_plan *p, weft_status status);

#endif

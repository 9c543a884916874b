/* split/ turns a launch whose devices are assigned into nodes. launch.h defines the terms. The
 * folder may call the rest of plan/, and memory/, graph/ and device/. It runs under the graph's
 * lock.
 *
 *   chunks.c        adds the nodes; start at wf_plan_launch
 *   split.c         decides whether to cut a part, and into how many chunks
 *   chunk_shape.c   decides along which dimensions to cut
 *   streaming.c     cuts a part that does not fit on its device
 *   pipeline.c      passes the cuts from one launch to the next
 *   gate.c          makes all chunks skip if any input is spoiled
 *   periodic*.c     make joined copies for chunks at a periodic boundary
 *
 * This header has the steps of wf_plan_launch. A streamed replay calls them itself, to interleave
 * the chunks of several launches. */
#ifndef WF_PLAN_SPLIT_CHUNKS_H
#define WF_PLAN_SPLIT_CHUNKS_H

#include "plan/launch.h"

typedef struct {
    wf_attempt *attempt;
    wf_planner *planner;
    wf_launch *launch;
    bool is_split;
    wf_ref gate;
    wf_refs nodes; /* the nodes that the launch's last join must follow */
    int32_t part_count;
    wf_part parts[WF_MAX_CHOICES];
} wf_launch_plan;

/* Gives the plan a part for each assignment. Call wf_plan_end even if this fails. */
weft_status wf_plan_start(wf_launch_plan *plan, wf_attempt *attempt, wf_launch *launch);

/* Adds the nth chunk of the part, whose box is `tile`. `speed` is NULL unless the chunk is to be
 * timed. */
weft_status wf_plan_chunk(wf_launch_plan *plan, const wf_part *part, int64_t nth,
                          const weft_box *tile, wf_speed *speed);

/* Adds the merges and the last join. The attempt's event then stands for the launch. */
weft_status wf_plan_last_nodes(wf_launch_plan *plan);
void wf_plan_end(wf_launch_plan *plan, weft_status status);

#endif

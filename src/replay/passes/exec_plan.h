/* Execution plans: how a graph IR runs on one device. replay/replay.h defines the terms.
 *
 * This folder analyses and transforms recordings. It submits no work, knows no addresses, and must
 * not call replay/execute/. graph_ir.c builds the IR, and exec_plan.c lists the passes over it. */
#ifndef WF_REPLAY_PASSES_EXEC_PLAN_H
#define WF_REPLAY_PASSES_EXEC_PLAN_H

#include "replay/passes/fusion.h"
#include "replay/passes/time_tiling.h"

/* What becomes one item of a batch. A work unit has groups. Any other unit is a join. */
typedef struct {
    uint32_t first, count; /* its steps, counted from the segment's first */
    const wf_step_group *groups;
    const wf_skew *skew;       /* NULL unless the unit is a time tiling of several groups */
    wf_tile_obstacle tile_end; /* why the next group is not tiled with it, if its data is large */
    bool is_own_tile_end;      /* that obstacle is its own first group, and not the next */
    uint32_t cost;             /* for a trace on the host, or 0 */
    uint32_t *after;           /* the units that it waits for */
    uint32_t after_count;
    uint32_t first_exit, exit_count; /* the exits that stand for it */
    int32_t priority;
} wf_unit;

/* The exits that stand for the last users of a piece. `writer` is WF_NONE if the segment does not
 * write the piece. `readers` is WF_NONE if the readers have no exit. For a piece that is only read,
 * the run's own node then stands for them. */
typedef struct {
    uint32_t writer, readers;
} wf_piece_exits;

typedef struct wf_binding wf_binding;

/* An ordinary segment waits for the earlier users of all its pieces before it starts. It has only
 * work units and, on the host, a final join.
 *
 * A fine-grained segment lets each unit wait only for what it conflicts with. Its units are, in
 * this order:
 *
 * - a join for each piece, which waits for the earlier users of the piece;
 * - the work units;
 * - a join for each piece that has several last readers;
 * - the final join. */
typedef struct {
    wf_step_range steps;
    wf_hazards hazards;
    bool is_fine_grained;
    bool feeds_a_flush; /* the next partition contains a flush */
    bool may_speed_up;  /* a kernel of it may still get a faster loop on the host */
    bool has_elided;    /* a step uses an elided temporary */
    int32_t priority;   /* the highest priority of any step; a run starts with it */
    uint32_t cost;      /* for a trace on a device, or 0 */
    uint32_t unit_count;
    uint32_t first_work, end_work; /* the range of the work units */
    wf_unit *units;
    uint32_t exit_count;
    uint32_t *exit_steps;  /* the step of each exit, or WF_NONE for the exit of a join */
    wf_piece_exits *exits; /* by piece */

    /* Holds the partial results of reductions and, from the offset `patterns_at`, the scratch
     * memory of scans and sorts. NULL if there are none. */
    wf_buffer *workspace;
    int64_t patterns_at;

    /* Scratch for submitting a run: a use for each resident buffer and one for the workspace, then
     * a use for each piece and again one for the workspace. */
    wf_use *uses;
    wf_binding *binding; /* the latest, or NULL */
} wf_segment;

typedef struct {
    wf_step_range steps;
    wf_step_group *groups; /* only if it can be batched */
    uint32_t group_count;
    bool can_be_batched;
    wf_segment *segment; /* NULL if the steps are submitted live */
} wf_partition;

/* What a plan depends on, besides the IR and the context's options. */
typedef struct {
    uint8_t device;
    bool batches; /* false if all steps are submitted live */
    bool in_order;
    uint32_t rounds; /* how many times the plan repeats the IR */
} wf_exec_plan_key;

typedef struct wf_exec_plan {
    struct wf_exec_plan *next;
    wf_exec_plan_key key;
    wf_arena arena; /* must last until all runs have finished, unlike the IR */
    wf_gpu *gpu;    /* NULL on the host */
    wf_storage_plan storage;
    wf_obstacle *obstacles; /* by step */
    uint32_t partition_count;
    wf_partition *partitions;
    wf_binding *bindings; /* a list of those of all segments, including replaced ones */
} wf_exec_plan;

/* What all recorded graphs of a context share. A zeroed struct is empty. */
typedef struct {
    wf_fusions fusions;
    wf_exec_plan *retired;     /* plans that runs may still use; under the graph lock */
    _Atomic int64_t steps_run; /* for the counter "tasks" */
} wf_replays;

/* ---- Call these without the graph lock. */

wf_exec_plan_key wf_exec_plan_key_for(const wf_queue *queue, uint32_t rounds);

/* Runs the passes. The plan must be zeroed except for its key. It must be retired later, even if
 * this fails. */
weft_status wf_exec_plan_build(wf_exec_plan *plan, wf_replays *replays, wf_planner *planner,
                               const wf_graph_ir *ir);

/* In costs.c. Tells the trace that the first `count` of these steps are streamed through a device
 * as a time tiling. `node` is one of its chunks. This may be called under the graph lock. */
void wf_trace_streamed_tiling(wf_trace *trace, uint64_t node, const wf_step_range *rest,
                              uint32_t count, wf_tile_obstacle obstacle);

/* The workspace that a parameter needs for partial results: 0 unless it is a reduction over several
 * blocks. */
static inline int64_t wf_partials_bytes(const weft_parameter_ *parameter, int64_t blocks)
{
    return parameter->rank || blocks < 2
               ? 0
               : (int64_t)wf_align((size_t)blocks * parameter->type.size, WF_HEAP_ALIGNMENT);
}

#endif

/* Recorded graphs: storing submissions, optimising them, and running them many times.
 *
 * This folder stores recordings and drives replays. passes/ turns a recording into an execution
 * plan, and submits nothing. execute/ runs a plan, and may use passes/. Only the folders above it
 * call this code. It may call plan/ and all layers below plan/.
 *
 * TERMS
 *
 * A recorded graph keeps four forms. Each is made from the one before when a replay first needs it.
 *
 *   recording       The submissions as the program made them.
 *   graph IR        One step for each submission, with the boxes that it accesses and the affine
 *                   maps of its subscripts. It does not depend on a device.
 *   execution plan  How the IR runs on one device. It holds no addresses. A plan may cover several
 *                   rounds, which are repetitions of the recording.
 *   binding         One segment of a plan as a batch (device/batch.h), with all its addresses.
 *
 * A plan divides its steps like this:
 *
 *   partition  Consecutive steps that can all go into a batch, or of which none can. The steps of
 *              the second kind are submitted live: through the planner, as if not recorded.
 *   segment    What the passes make of a partition that becomes one batch.
 *   group      Consecutive steps that become one operation: a fusion of kernels, or a single step.
 *   unit       What becomes one item of the batch: a group, a time tiling of groups, or a join.
 *   piece      A box of a buffer whose elements the segment all accesses in the same way.
 *   run        One execution of a segment. It is one node of the task graph (execute/run.h).
 *
 * A temporary is a buffer that is created and released within the recording. It is elided if one
 * fusion holds all its uses, so that it needs no memory.
 *
 * In a time tiling, consecutive groups take turns on one tile while its data is in the cache.
 * timetile/skew.h has a drawing.
 *
 * INVARIANTS
 *
 * 1. A replay computes what its submissions would compute live, and skips the same ones after a
 *    failure. Only the contraction of a * b + c may differ, across fused kernels.
 * 2. Any segment can fall back to live submission of its steps. It does so before it changes data.
 * 3. The pieces of a segment do not overlap. The planner sees only the pieces, so its work for a
 *    run grows with their number, and not with the number of steps.
 * 4. The runs of one binding execute one after another, so a run may write into its batch.
 * 5. A running run uses its plan and its binding, but never the IR or the recording. So a graph can
 *    be amended or destroyed at any time, and its plans are freed later (execute/retire.c).
 *
 * LOCKS
 *
 * Each recorded graph has its own lock, which is taken first. "The graph lock" always means the
 * lock of the context's task graph (wf_graph_lock). Call the functions below without the graph
 * lock.
 *
 * To add an optimisation, see the lists of passes in passes/exec_plan.c. */
#ifndef WF_REPLAY_REPLAY_H
#define WF_REPLAY_REPLAY_H

#include "replay/execute/binding.h"

/* A finished recording, and all that is derived from it. */
typedef struct {
    /* Held throughout each call. It is recursive, because a call may run a task's GPU body, which
     * may use the same graph. */
    pthread_mutex_t lock;
    int32_t depth; /* how many nested calls hold the lock */
    wf_replays *replays;
    wf_planner *planner;
    wf_recording recording;
    bool runs_once; /* so a batch would not repay its making */
    bool has_ir;
    wf_graph_ir ir;
    wf_exec_plan *plans; /* a list, with one plan for each key that has been used */
} wf_replayable;

/* The caller then fills in the recording. */
void wf_replayable_init(wf_replayable *graph, wf_replays *replays, wf_planner *planner);
void wf_replayable_free(wf_replayable *graph);

/* These take and drop the recorded graph's lock, which all functions below need. The second returns
 * whether the outermost call has ended. */
void wf_replayable_enter(wf_replayable *graph);
bool wf_replayable_leave(wf_replayable *graph);

/* ---- replayable.c */

/* Finds the plan for the key. Builds the IR and the plan if they do not exist yet. */
weft_status wf_replayable_get_plan(wf_replayable *graph, wf_exec_plan_key key, wf_exec_plan **plan);

/* Replaces the recorded submission that has this id. If the new submission has no policy, it keeps
 * the policy of the old one. */
weft_status wf_replayable_amend(wf_replayable *graph, uint64_t id, const wf_submission *submission);

/* Exchanges the graph's recording with this one. */
weft_status wf_replayable_replace(wf_replayable *graph, wf_recording *recording);

/* ---- replay.c */

/* Nothing is submitted unless every submission passes its checks and can get its device memory. If
 * host memory runs out after the first submission, all that the graph writes is spoiled. The
 * policy's priority and events apply to every submission. */
weft_status wf_replay(wf_replayable *graph, wf_queue *queue, const weft_policy *policy,
                      int64_t times, wf_ref *event);

/* ---- dot.c */

weft_status wf_replayable_write_dot(wf_replayable *graph, const wf_queue *queue, const char *path);

#endif

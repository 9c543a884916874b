/* Runs. This folder executes plans: it binds segments to memory, adds their runs to the task graph,
 * and drives them. It may call replay/passes/, plan/ and the layers below.
 *
 * A run is one execution of a segment. In the task graph it is one node, whose payload is a wf_run,
 * and its exits. An exit is a join node that stands for a step as the last user of a piece.
 *
 * The run follows the earlier users of its pieces by ordering edges only, and looks at their
 * failures itself. So it skips exactly the steps that would be skipped if they were submitted one
 * by one. The exit of a step carries the failure of that step.
 *
 * A fine-grained run does not wait for the earlier users of its pieces before it starts. Each piece
 * that is still in use gets an entry node, which opens the piece when those users have finished.
 * The run finishes each exit as soon as its step has finished. */
#ifndef WF_REPLAY_EXECUTE_RUN_H
#define WF_REPLAY_EXECUTE_RUN_H

#include "replay/execute/binding.h"

/* An amended value, which a run copies into the batch when it starts. */
typedef struct {
    char *to;
    const char *from;
    size_t size;
    uint32_t item;
} wf_patch;

typedef struct {
    wf_batch_op op;
    wf_binding *binding;
    wf_replays *replays;
    wf_graph *graph;
    wf_op *node, **exits;
    wf_report *report; /* the queue's */
    uint64_t serial;   /* the serial number of the first step */

    uint32_t *source_starts; /* by piece, and one more for the end: indices into the next */
    wf_ref *sources;         /* the nodes that produce the contents of the pieces */
    size_t patch_count;
    wf_patch *patches; /* all values that have changed since the recording */

    _Atomic uint32_t skipped; /* how many steps */
    wf_report first_failure;
    uint32_t failed_sources; /* how many of `sources` were known to have failed at its start */

    /* The rest is for a run on the host. A piece opens when both the start of the run and its entry
     * node have arrived. The first to arrive sets this flag, and the second opens the piece. */
    atomic_bool *has_one_arrival;
    wf_observer observer;
    wf_step_op feeder;           /* a marker in the submit ring, at which more items are posted */
    uint32_t fed;                /* the next item to post */
    _Atomic uint32_t done_below; /* all items before this one have finished */
    int32_t priority;            /* that of the replay plus that of its queue */
} wf_run;

/* The payload of an entry node. */
typedef struct {
    wf_batch_op op;
    wf_run *run;
    uint32_t piece;
} wf_entry_node;

/* One call of weft_replay, and the plan that it is walking. */
typedef struct {
    wf_replays *replays;
    wf_queue *queue;
    const weft_policy *policy;
    wf_exec_plan *plan;
} wf_replay_call;

/* ---- acquire.c. Call it without the graph lock. */

/* Submits one run. Returns false if the steps must be submitted live instead; it has then changed
 * no data. If `event` is NULL this is a prepare pass, which submits nothing. */
bool wf_segment_run(const wf_replay_call *call, wf_segment *segment, wf_ref *event);

/* ---- run.c. Call it under the graph lock. */

/* Adds the nodes of a run. The segment's uses must have the allocations of its binding. */
weft_status wf_run_submit(const wf_replay_call *call, wf_segment *segment, wf_ref *event);

/* ---- failures.c. Called while a run executes, without the graph lock. */

/* On the host, workers make these calls, and `admits` and `fail` may come from several at once for
 * different items. On a GPU the thread that issues the run makes them, and on a sim device the
 * stream's thread; neither calls `start`. No slot is NULL. */
extern const wf_batch_calls wf_run_calls;

/* The two halves of `begin`, which a fine-grained run calls separately. The first clears the
 * failures of the previous run and applies the patches. The second notes whether the earlier
 * contents of a piece are spoiled. */
void wf_run_reset(wf_run *run);
void wf_run_check_piece(wf_run *run, uint32_t piece);

/* For an item that has been admitted but has not started. If the run has been cancelled since, this
 * skips the item and returns true. */
bool wf_run_cancels(wf_run *run, uint32_t item);

/* ---- host_run.c. Workers call these, without the graph lock. */

void wf_run_start(wf_op *op);
/* For entry nodes. They always run on the host, so all slots but `start` are NULL. */
extern const wf_batch_calls wf_entry_calls;

/* ---- streamed.c. Call these without the graph lock. */

/* Whether the data of these steps is too large for the device. The steps must be of a segment. */
bool wf_needs_streaming(const wf_replay_call *call, const wf_step_range *steps);

/* Submits the first steps band by band, if they form a time tiling and do not fit on the device.
 * Sets *taken to the number of steps submitted, which may be 0. */
weft_status wf_stream_time_tiling(const wf_replay_call *call, const wf_step_range *steps,
                                  uint32_t *taken, wf_ref *event);

#endif

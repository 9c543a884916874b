/* One run of a segment: a node, whose payload this is, and its exits.
 *
 * The run follows the earlier users of all pieces by ordering edges alone, and looks at their
 * failures itself. So it skips just the steps that would be skipped if submitted one by one, and
 * the exit of a step carries that step's failure.
 *
 * A loose run starts at once. Each piece that is still in use has an entry, a node that opens it,
 * and the run finishes each exit as soon as its step has. */
#ifndef WF_REPLAY_RUN_H
#define WF_REPLAY_RUN_H

#include "replay/binding.h"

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
    wf_report *report;
    uint64_t serial; /* of the first step */

    uint32_t *source_starts; /* of each piece, and the end */
    wf_ref *sources;         /* the nodes that the pieces' contents come from */
    size_t patch_count;
    wf_patch *patches; /* all values that have changed since the recording */

    _Atomic uint32_t skipped;
    wf_report first_failure;

    /* On the host. Of the start and a piece's entry, the second to come opens the piece. */
    atomic_bool *is_half_open;
    wf_observer observer;
    wf_step_op feeder;
    uint32_t fed;
    _Atomic uint32_t done_below; /* all items before this one are */
    int32_t priority; /* of the replay and its queue */
} wf_run;

typedef struct {
    wf_batch_op op;
    wf_run *run;
    uint32_t piece;
} wf_entry;

/* What the runs of one replay share. */
typedef struct {
    wf_replays *replays;
    wf_lane *lane;
    const weft_policy *policy;
    wf_scheme *scheme;
} wf_occasion;

/* ---- acquire.c. Without the lock. */

/* Returns false if the steps are to be submitted again instead, and has then changed no data.
 * Without `event` it is a rehearsal. */
bool wf_segment_run(const wf_occasion *occasion, wf_segment *segment, wf_ref *event);

/* ---- run.c. Under the lock, once the segment's uses have the windows of its binding. */

weft_status wf_run_plan(const wf_occasion *occasion, wf_segment *segment, wf_ref *event);

/* ---- outcome.c. As in wf_batch_calls, whose `start` is wf_run_start. */

extern const wf_batch_calls wf_run_calls;

/* `begin` is these two, the second for each piece. */
void wf_run_reset(wf_run *run);
void wf_run_judge_piece(wf_run *run, uint32_t piece);

/* For an item that was admitted and has not started. If the run has been cancelled since, this
 * skips the item, and says so. */
bool wf_run_cancels(wf_run *run, uint32_t item);

/* ---- dispatch.c */

void wf_run_start(wf_op *op);
extern const wf_batch_calls wf_entry_calls;

/* ---- streamed.c. Without the lock. */

/* For steps of a segment. */
bool wf_needs_streaming(const wf_occasion *occasion, const wf_stretch *steps);

/* Runs a chain of the first steps depth first, if they are one and do not fit on the device. Sets
 * *taken to their number, or 0. */
weft_status wf_stream_chain(const wf_occasion *occasion, const wf_stretch *steps, uint32_t *taken,
                            wf_ref *event);

#endif

/* The state of one submission while it is planned, and the steps that all kinds of submissions
 * share. Everything here runs under the graph's lock, unless its comment says otherwise.
 *
 * A node that uses buffers is added in four steps: place (give each use an allocation), gather
 * (fetch the data and collect the edges), add the node, and commit (record it as a reader or
 * writer). */
#ifndef WF_PLAN_ATTEMPT_H
#define WF_PLAN_ATTEMPT_H

#include "memory/wrapped/wrapped.h"
#include "plan/queue.h"
#include "plan/task_payload.h"
#include "util/error.h"
#include "util/text.h"

/* What must be done without the lock before the next try. A request for device memory is not listed
 * here: it is in `wf_attempt.demand`. */
typedef enum {
    WF_NO_RETRY_ACTION,
    WF_COMPILE,
    WF_COMPILE_FOR_HOST,
    WF_COMPILE_PATTERN,
    WF_AWAIT_TIMING
} wf_retry_action;

/* The attempt to plan one submission, which may take several tries. It belongs to the submitting
 * thread, so it survives when the lock is dropped between tries. */
typedef struct {
    wf_queue *queue;
    const wf_submission *submission;
    uint8_t device;           /* the device of the next node to be added */
    bool is_prepare_pass;     /* stop as soon as the code and the memory are sure to be there */
    bool has_traced_cost;     /* a chunk of it has, and the later ones count as no further launch */
    bool is_piece;            /* see wf_submit_locally */
    uint32_t candidates;      /* a bit for each of the queue's `choices` that could run it */
    int32_t assignment_count; /* may be 0 for a task or flush, which then runs on `device` */
    wf_assignment *assignments; /* points into `wf_planner.current`, so each try sets them again */
    wf_demand demand;
    wf_retry_action retry_action;
    wf_variant variant; /* what WF_COMPILE compiles */
    wf_ref awaited;     /* what WF_AWAIT_TIMING waits for */
    wf_ref event;       /* the last node committed, which in the end stands for the submission */
    wf_work_size size;  /* computed on first use; its `code` is 0 until then */

    /* For schedule/choice.c. Regret is counted once for a submission, however many tries it
     * takes. */
    bool has_counted_regret, has_earned_a_move;
    const char *why; /* the reason for the choice of devices; NULL without a trace */
    wf_text estimates;
} wf_attempt;

/* Assigns the whole submission to one device. `range` is NULL unless it is a launch. */
static inline void wf_attempt_assign(wf_attempt *attempt, uint8_t device, const weft_box *range)
{
    wf_assignment *const only = attempt->assignments;
    attempt->assignment_count = 1;
    attempt->device = only->device = device;
    if (range)
        only->range = *range;
    only->speed = NULL;
    only->timing = NULL;
    only->expected_end = 0;
}

/* ---- extended_modes.c. For accesses made by weft_scratch or weft_commute, and their tasks. */
weft_status wf_resolve_extended_mode(wf_planner *planner, const weft_access *access,
                                     wf_slice *slice);
weft_status wf_plan_extended_task(wf_attempt *attempt);

/* Looks up and checks every access, and fills in `planner->current.slices`. */
static inline weft_status wf_plan_resolve(wf_planner *planner, const wf_submission *submission)
{
    const bool needs_data =
        submission->kind != WF_SUBMIT_TASK && submission->kind < WF_SUBMIT_PREFETCH;
    WF_TRY(wf_planner_reserve(planner, submission->count));
    planner->current.has_extended_modes = false;
    for (size_t k = 0; k < submission->count; k++) {
        const weft_access *const access = &submission->accesses[k];
        if (WF_UNLIKELY(access->mode > WEFT_UPDATE)) {
            WF_TRY(wf_resolve_extended_mode(planner, access, &planner->current.slices[k]));
            continue;
        }
        WF_TRY(wf_planner_resolve(planner, &access->buffer, &planner->current.slices[k]));
        WF_TRY(wf_slice_check(&planner->current.slices[k], access->mode, needs_data));
    }
    return WEFT_OK;
}

/* Adds the copies that bring a node's input, and leaves all its predecessors in
 * `planner->current.edges`. */
static inline weft_status wf_plan_gather(wf_queue *queue, const wf_use *uses, size_t count)
{
    wf_planner *const planner = queue->planner;
    wf_edges_clear(&planner->current.edges);
    wf_refs_put(&planner->current.edges.order, queue->barrier);
    wf_refs_put(&planner->current.edges.order, planner->current.after);
    const weft_status status =
        wf_memory_gather(&planner->memory, uses, count, &planner->current.edges);
    if (WF_UNLIKELY(planner->memory.loans.is_recording))
        wf_loans_note(&planner->memory.loans, &queue->loans, uses, count);
    return status;
}

static inline const char *wf_label_of(const wf_submission *submission)
{
    return submission->policy ? submission->policy->label : NULL;
}

/* Describes the next node. The last node of a submission stands for all of it: only that node is
 * counted and reports a failure. */
static inline wf_node_spec wf_plan_spec(wf_attempt *attempt, wf_op_kind kind, bool is_last)
{
    is_last &= !attempt->is_piece;
    return (wf_node_spec){
        .kind = kind,
        .device = attempt->device,
        .is_submission = is_last && !attempt->submission->is_hidden,
        .report = is_last || !attempt->submission->is_hidden ? &attempt->queue->report : NULL,
        .is_silent = !is_last};
}

/* Records the node as a reader or writer of its uses, and lets it start once the lock is
 * dropped. */
static inline void wf_plan_commit(wf_attempt *attempt, const wf_use *uses, size_t count, wf_op *op)
{
    attempt->event = op->id;
    wf_note_wrapped_uses(&attempt->queue->planner->graph, uses, count, op->id);
    wf_memory_commit(uses, count, op->id);
    wf_graph_launch(&attempt->queue->planner->graph, op);
}

/* ---- schedule/candidates.c. These need no lock. */

/* Fails if the device has faulted. */
weft_status wf_check_not_faulted(const wf_planner *planner, uint8_t device);

/* Sets `attempt->candidates`. It stays zero for work that runs on the host although the queue may
 * not have the host: a flush, or a task that has no body for the queue's devices. */
weft_status wf_find_candidates(wf_attempt *attempt);
uint8_t wf_first_candidate(const wf_attempt *attempt);
bool wf_may_run_on_a_real_gpu(const wf_attempt *attempt);

/* Removes the present device from the candidates after a failure, since another device may be able
 * to compile or hold the work. Returns whether another try is worthwhile. */
bool wf_give_up_device(wf_attempt *attempt, weft_status status);

static inline bool wf_has_a_choice(const wf_attempt *attempt)
{
    return attempt->candidates & (attempt->candidates - 1);
}

/* ---- task.c */

static inline weft_body *wf_body_for(const weft_task *task, wf_device_kind kind)
{
    return kind == WF_CUDA ? task->cuda : kind == WF_HIP ? task->hip : task->cpu;
}

wf_work_size wf_task_size(const wf_attempt *attempt);

/* Makes a use of each slice that is not empty, then places and gathers those uses. After it,
 * wf_plan_task or wf_plan_join adds and commits the node. */
weft_status wf_plan_uses(wf_attempt *attempt, size_t *count);
weft_status wf_plan_task(wf_attempt *attempt, size_t use_count);
weft_status wf_plan_join(wf_attempt *attempt, size_t use_count);

/* These lay out and write a task's payload. They need no lock, so a replay can use them for an
 * operation that is not a node. */
wf_task_layout wf_task_lay_out(const wf_submission *submission, const wf_slice *slices);
void wf_task_write(wf_op *op, const wf_task_layout *layout, const wf_planner *planner,
                   const wf_submission *submission, const wf_slice *slices, const wf_use *uses);

/* Like wf_plan_task, but leaves the commit to the caller. */
weft_status wf_add_task(wf_attempt *attempt, wf_op **added);

#endif

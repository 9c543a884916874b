/* One replay, from start to end. Each partition of the plan becomes one run, or else its steps are
 * submitted live.
 *
 * A replay must be refused as a whole. So it may first walk the plan in a prepare pass, which
 * checks, compiles and gets device memory, but submits nothing. */
#include "replay/replay.h"

#include <stdlib.h>

#include "memory/discard.h"
#include "memory/spoil.h"
#include "replay/execute/run.h"

/* One plan covers several rounds of a short recording, so that the rounds fuse and share tiles. */
enum { MAX_ROUNDS = 16, MAX_UNROLLED_STEPS = 64 };

/* This many events are replaced by one join, which bounds the list. */
enum { MAX_EVENTS = 256 };

/* One walk over a plan. Both pointers are NULL in a prepare pass. */
typedef struct {
    wf_replay_call call;
    wf_refs *events; /* of all that has been submitted */
    bool *has_begun; /* set once a step, or a part of one, has been submitted */
} walk;

static weft_status keep_event(const walk *w, wf_ref event)
{
    if (!w->events)
        return WEFT_OK;
    WF_TRY(wf_refs_add(w->events, event));
    if (w->events->count < MAX_EVENTS)
        return WEFT_OK;
    const weft_status status = wf_submit_join(w->call.queue, w->events, &event);
    w->events->count = 0;
    wf_refs_put(w->events, event);
    return status;
}

/* Submits one step live, with the priority and the events of the replay's policy. */
static weft_status submit(const walk *w, wf_submission submission)
{
    const weft_policy *const policy = w->call.policy;
    submission.priority =
        (int32_t)wf_clamp(submission.priority + policy->priority, INT16_MIN, INT16_MAX);
    weft_policy own;
    if (policy->after_count) {
        own = submission.policy ? *submission.policy : (weft_policy){0};
        own.after = policy->after;
        own.after_count = policy->after_count;
        submission.policy = &own;
    }
    wf_ref event = 0;
    const weft_status status = wf_submit(w->call.queue, &submission, w->events ? &event : NULL);
    if (event && !submission.is_hidden)
        *w->has_begun = true;
    if (status != WEFT_OK)
        wf_submission_prefix_message(&submission);
    return status == WEFT_OK ? keep_event(w, event) : status;
}

/* A buffer that no node has used yet is still zero from its creation, and needs no fill. */
static weft_status zero_buffer(const walk *w, const wf_ir_buffer *buffer)
{
    wf_planner *const planner = w->call.queue->planner;
    wf_graph_lock(&planner->graph);
    const bool is_new = !wf_memory_find(&planner->memory, &buffer->handle)->last_user;
    wf_graph_unlock(&planner->graph);
    if (is_new)
        return WEFT_OK;
    void *const element = calloc(1, buffer->descriptor.type.size);
    const weft_access access = weft_write(buffer->handle);
    const weft_status status = element ? submit(w, (wf_submission){.kind = WF_SUBMIT_FILL,
                                                                   .accesses = &access,
                                                                   .count = 1,
                                                                   .args = element,
                                                                   .is_hidden = true})
                                       : wf_no_memory();
    free(element);
    return status;
}

/* Zeroes the temporaries that need it and that these steps are the first to use. `elided` selects
 * either the elided ones, which need memory only when their steps run live, or the others. A plan
 * with such temporaries has only one round. */
static weft_status zero_temporaries(const walk *w, const wf_step_range *steps, bool elided)
{
    const wf_graph_ir *const ir = steps->ir;
    for (uint32_t k = 0; ir->needs_zeros && w->events && k < ir->buffer_count; k++)
        if (ir->buffers[k]->needs_zeros && w->call.plan->storage.is_elided[k] == elided &&
            ir->buffers[k]->first_step - steps->first < steps->count)
            WF_TRY(zero_buffer(w, ir->buffers[k]));
    return WEFT_OK;
}

/* Discards the temporaries whose last use is this step. `later` is the number of steps after it
 * that have been submitted already. If those reach into the next round, they may have written the
 * temporary again, so it is kept. A discard that fails costs at most a write-back. */
static void discard_dead(const walk *w, const wf_ir_step *step, const wf_graph_ir *ir,
                         uint32_t later)
{
    wf_planner *const planner = w->call.queue->planner;
    for (const wf_ir_access *access = step->accesses; access < step->accesses + step->access_count;
         access++) {
        if (!access->buffer || !access->buffer->is_temporary ||
            step != &ir->steps[access->buffer->last_step] ||
            later >= ir->step_count - access->buffer->last_step + access->buffer->first_step)
            continue;
        wf_graph_lock(&planner->graph);
        wf_buffer *const buffer = wf_memory_find(&planner->memory, &access->buffer->handle);
        (void)wf_memory_discard(&planner->memory, buffer, wf_buffer_shape(buffer));
        wf_graph_unlock(&planner->graph);
    }
}

/* With `may_stream`, kernels whose data does not fit on the device run as a time tiling if they
 * can. */
static weft_status submit_live(const walk *w, wf_step_range rest, bool may_stream)
{
    while (rest.count) {
        uint32_t taken = 0;
        wf_ref event = 0;
        const weft_status status =
            may_stream ? wf_stream_time_tiling(&w->call, &rest, &taken, &event) : WEFT_OK;
        if (taken)
            *w->has_begun = true;
        WF_TRY(status);
        WF_TRY(taken ? keep_event(w, event) : submit(w, *wf_step_submission(wf_step_at(&rest, 0))));
        for (taken += !taken; taken; taken--, rest.first++, rest.count--)
            if (w->events)
                discard_dead(w, wf_step_at(&rest, 0), rest.ir, taken - 1);
    }
    return WEFT_OK;
}

/* `is_prepared` says that a prepare pass or an earlier round has already checked this partition. */
static weft_status run_partition(const walk *w, const wf_partition *partition, bool is_prepared)
{
    wf_ref event = 0;
    WF_TRY(zero_temporaries(w, &partition->steps, false));
    if (partition->segment &&
        wf_segment_run(&w->call, partition->segment, w->events ? &event : NULL)) {
        if (event)
            *w->has_begun = true;
        return keep_event(w, event);
    }
    /* The steps run live. Prepare them as such, unless that has been done: for a segment, the
     * prepare pass may have checked only the batch. */
    if (w->events && (partition->segment || !is_prepared))
        WF_TRY(submit_live(&(walk){.call = w->call}, partition->steps, false));
    WF_TRY(zero_temporaries(w, &partition->steps, true));
    return submit_live(w, partition->steps,
                       w->events && partition->segment &&
                           wf_needs_streaming(&w->call, &partition->steps));
}

static weft_status run_plan(walk w, wf_exec_plan *plan, int64_t times, bool is_prepared)
{
    w.call.plan = plan;
    for (int64_t round = 0; round < times; round++)
        for (uint32_t k = 0; k < plan->partition_count; k++)
            WF_TRY(run_partition(&w, &plan->partitions[k], is_prepared || round));
    return WEFT_OK;
}

/* Refuses a graph that names a released buffer. A segment would not notice the release of a buffer
 * in which it accesses only empty boxes. */
static weft_status check_buffers(const wf_graph_ir *ir, wf_planner *planner)
{
    weft_status status = WEFT_OK;
    wf_graph_lock(&planner->graph);
    for (uint32_t k = 0; k < ir->buffer_count && status == WEFT_OK; k++) {
        const wf_ir_buffer *const buffer = ir->buffers[k];
        if (wf_memory_find(&planner->memory, &buffer->handle))
            continue;
        status = wf_invalid("buffer '%s' has been released", buffer->descriptor.name);
        wf_submission_prefix_message(wf_step_submission(&ir->steps[buffer->first_step]));
    }
    wf_graph_unlock(&planner->graph);
    return status;
}

static uint32_t rounds_for(const wf_graph_ir *ir, int64_t times)
{
    uint32_t rounds = 1;
    while (!ir->needs_zeros && rounds < MAX_ROUNDS && 2 * rounds <= times &&
           2 * rounds * ir->step_count <= MAX_UNROLLED_STEPS)
        rounds *= 2;
    return rounds;
}

/* Runs the unrolled plan as often as it fits into `times`, and the plan of one round for the
 * rest. */
static weft_status replay(wf_replayable *graph, const walk *w, int64_t times)
{
    const wf_queue *const queue = w->call.queue;
    /* The depth exceeds 1 only in a task's body that an outer call on this graph is running. The
     * outer call is using the scratch of the segments, so the inner one submits all steps live. */
    if (graph->depth > 1 && graph->recording.temporaries.count)
        return wf_invalid(
            "a body that a call on the graph runs cannot replay it, since it has temporaries");
    wf_exec_plan *single = NULL;
    WF_TRY(wf_replayable_get_plan(graph,
                                  graph->depth > 1 || graph->runs_once
                                      ? (wf_exec_plan_key){.rounds = 1}
                                      : wf_exec_plan_key_for(queue, 1),
                                  &single));
    WF_TRY(check_buffers(&graph->ir, queue->planner));
    wf_exec_plan *unrolled = single;
    if (single->key.batches && times > 1)
        WF_TRY(wf_replayable_get_plan(
            graph, wf_exec_plan_key_for(queue, rounds_for(&graph->ir, times)), &unrolled));
    const int64_t rest = times % unrolled->key.rounds;
    /* One partition needs no prepare pass: it fails before it submits anything. */
    const bool needs_prepare_pass = single->partition_count > 1 || rest || !times;
    const walk prepare_pass = {.call = w->call};
    if (needs_prepare_pass)
        WF_TRY(run_plan(prepare_pass, unrolled, 1, true));
    if (rest)
        WF_TRY(run_plan(prepare_pass, single, 1, true));
    if (!single->partition_count)
        return WEFT_OK;
    WF_TRY(run_plan(*w, unrolled, times / unrolled->key.rounds, needs_prepare_pass));
    return run_plan(*w, single, rest, true);
}

/* After a failure halfway through a replay. The steps that were submitted cannot be taken back, so
 * all that the graph writes is marked as spoiled. */
static void spoil_outputs(const wf_graph_ir *ir, wf_planner *planner, weft_status status)
{
    wf_set_message("only part of the graph ran, and what it writes is spoiled: %s", wf_message());
    wf_graph_lock(&planner->graph);
    const wf_cause *const cause =
        wf_cause_make(&planner->graph.failures, status, planner->graph.serial);
    for (const wf_ir_step *step = ir->steps; step < ir->steps + ir->step_count; step++) {
        for (const wf_ir_access *one = step->accesses; one < step->accesses + step->access_count;
             one++) {
            wf_buffer *const buffer = one->buffer && !one->buffer->is_temporary
                                          ? wf_memory_find(&planner->memory, &one->buffer->handle)
                                          : NULL;
            if (buffer && one->mode & WEFT_WRITE && !buffer->distributed)
                wf_memory_spoil(&planner->memory, buffer, one->box, cause);
        }
    }
    wf_graph_unlock(&planner->graph);
}

weft_status wf_replay(wf_replayable *graph, wf_queue *queue, const weft_policy *policy,
                      int64_t times, wf_ref *event)
{
    wf_refs events = {0};
    bool has_begun = false;
    wf_stream_captures_allow(&queue->planner->devices.captures);
    weft_status status =
        replay(graph, &(walk){{graph->replays, queue, policy, NULL}, &events, &has_begun}, times);
    wf_stream_captures_forbid(&queue->planner->devices.captures);
    if (status == WEFT_OK && events.count == 1)
        *event = wf_refs_items(&events)[0];
    else if (status == WEFT_OK)
        status = wf_submit_join(queue, &events, event);
    wf_refs_free(&events);
    if (status != WEFT_OK && has_begun)
        spoil_outputs(&graph->ir, queue->planner, status);
    return status;
}

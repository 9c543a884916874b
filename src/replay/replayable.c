/* The life of a recorded graph: its lock, its cached IR and plans, and amendments. */
#include <stdlib.h>
#include <string.h>

#include "replay/replay.h"

void wf_replayable_init(wf_replayable *graph, wf_replays *replays, wf_planner *planner)
{
    *graph = (wf_replayable){.replays = replays, .planner = planner};
    pthread_mutexattr_t attributes;
    (void)pthread_mutexattr_init(&attributes);
    (void)pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    (void)pthread_mutex_init(&graph->lock, &attributes);
    (void)pthread_mutexattr_destroy(&attributes);
}

/* The next replay builds the IR and the plans again. */
static void drop_derived(wf_replayable *graph)
{
    wf_exec_plans_retire(graph->replays, graph->planner, graph->plans);
    wf_graph_ir_free(&graph->ir);
    graph->plans = NULL;
    graph->has_ir = false;
}

void wf_replayable_free(wf_replayable *graph)
{
    drop_derived(graph);
    wf_recording_free(&graph->recording, graph->planner);
    (void)pthread_mutex_destroy(&graph->lock);
}

void wf_replayable_enter(wf_replayable *graph)
{
    (void)pthread_mutex_lock(&graph->lock);
    graph->depth++;
}

bool wf_replayable_leave(wf_replayable *graph)
{
    const bool is_last = --graph->depth == 0;
    (void)pthread_mutex_unlock(&graph->lock);
    return is_last;
}

static bool same_key(const wf_exec_plan_key *a, const wf_exec_plan_key *b)
{
    return a->device == b->device && a->batches == b->batches && a->in_order == b->in_order &&
           a->rounds == b->rounds;
}

weft_status wf_replayable_get_plan(wf_replayable *graph, wf_exec_plan_key key, wf_exec_plan **plan)
{
    if (!graph->has_ir) {
        const weft_status status = wf_graph_ir_build(&graph->ir, graph->planner, &graph->recording);
        if (status != WEFT_OK)
            wf_graph_ir_free(&graph->ir);
        WF_TRY(status);
        graph->has_ir = true;
    }
    for (*plan = graph->plans; *plan; *plan = (*plan)->next)
        if (same_key(&(*plan)->key, &key))
            return WEFT_OK;
    wf_exec_plan *const made = calloc(1, sizeof *made);
    if (!made)
        return wf_no_memory();
    made->key = key;
    const weft_status status = wf_exec_plan_build(made, graph->replays, graph->planner, &graph->ir);
    if (status != WEFT_OK) {
        wf_exec_plans_retire(graph->replays, graph->planner, made);
        return status;
    }
    made->next = graph->plans;
    *plan = graph->plans = made;
    return WEFT_OK;
}

/* Whether an amendment changes only values, which runs can patch into their batches. The first
 * amendment of a step that is not a kernel needs new plans, because that step must then leave a
 * GPU's graph. */
static bool keeps_plans(wf_replayable *graph, uint32_t place, wf_recorded *entry, bool has_policy)
{
    const wf_ir_step *const step = graph->has_ir ? &graph->ir.steps[place] : NULL;
    return step && !has_policy && (step->kernel || step->recorded->is_amended) &&
           wf_step_differs_only_in_values(step, graph->planner, entry);
}

static weft_status check_is_outermost(const wf_replayable *graph)
{
    return graph->depth > 1 ? wf_invalid("a body that a call on the graph runs cannot amend it")
                            : WEFT_OK;
}

weft_status wf_replayable_replace(wf_replayable *graph, wf_recording *recording)
{
    WF_TRY(check_is_outermost(graph));
    drop_derived(graph);
    const wf_recording old = graph->recording;
    graph->recording = *recording;
    *recording = old;
    return WEFT_OK;
}

weft_status wf_replayable_amend(wf_replayable *graph, uint64_t id, const wf_submission *submission)
{
    const uint32_t place = wf_recording_find(&graph->recording, id);
    if (place == graph->recording.count)
        return wf_invalid("the event to amend is that of no submission in the graph");
    WF_TRY(check_is_outermost(graph));
    wf_recorded *const old = graph->recording.entries[place];
    wf_submission wanted = *submission;
    if (!submission->policy) {
        wanted.policy = old->submission.policy;
        wanted.priority = old->submission.priority;
    }
    wf_recorded *entry = NULL;
    WF_TRY(wf_recorded_make(graph->planner, &wanted, &graph->recording.temporaries, &entry));
    entry->id = id;
    entry->is_amended = true;
    if (keeps_plans(graph, place, entry, submission->policy != NULL)) {
        graph->ir.steps[place].recorded = entry;
        if (!old->is_amended)
            graph->ir.amended[graph->ir.amended_count++] = place;
    } else {
        drop_derived(graph);
    }
    graph->recording.entries[place] = entry;
    wf_recorded_free(old);
    return WEFT_OK;
}

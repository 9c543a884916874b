/* A graph's life, and what is derived from its recording. */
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

static void forget(wf_replayable *graph)
{
    wf_schemes_retire(graph->replays, graph->planner, graph->schemes);
    wf_script_free(&graph->script);
    graph->schemes = NULL;
    graph->has_script = false;
}

void wf_replayable_free(wf_replayable *graph)
{
    forget(graph);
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

static bool same_key(const wf_scheme_key *a, const wf_scheme_key *b)
{
    return a->device == b->device && a->batches == b->batches && a->in_order == b->in_order &&
           a->rounds == b->rounds;
}

weft_status wf_replayable_scheme(wf_replayable *graph, wf_scheme_key key, wf_scheme **scheme)
{
    if (!graph->has_script) {
        const weft_status status =
            wf_script_make(&graph->script, graph->planner, &graph->recording);
        if (status != WEFT_OK)
            wf_script_free(&graph->script);
        WF_TRY(status);
        graph->has_script = true;
    }
    for (*scheme = graph->schemes; *scheme; *scheme = (*scheme)->next)
        if (same_key(&(*scheme)->key, &key))
            return WEFT_OK;
    wf_scheme *const made = calloc(1, sizeof *made);
    if (!made)
        return wf_no_memory();
    made->key = key;
    const weft_status status = wf_scheme_make(made, graph->replays, graph->planner, &graph->script);
    if (status != WEFT_OK) {
        wf_schemes_retire(graph->replays, graph->planner, made);
        return status;
    }
    made->next = graph->schemes;
    *scheme = graph->schemes = made;
    return WEFT_OK;
}

/* The first change of what is no kernel moves it out of a GPU's graph. */
static bool keeps_schemes(wf_replayable *graph, uint32_t place, wf_recorded *entry, bool has_policy)
{
    const wf_step *const step = graph->has_script ? &graph->script.steps[place] : NULL;
    return step && !has_policy && (step->facts || step->entry->is_amended) &&
           wf_step_differs_only_in_values(step, graph->planner, entry);
}

weft_status wf_replayable_amend(wf_replayable *graph, uint64_t id, const wf_submission *submission)
{
    const uint32_t place = wf_recording_find(&graph->recording, id);
    if (place == graph->recording.count)
        return wf_invalid("the event to amend is that of no submission in the graph");
    if (graph->depth > 1)
        return wf_invalid("a body that a call on the graph runs cannot amend it");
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
    if (keeps_schemes(graph, place, entry, submission->policy != NULL)) {
        graph->script.steps[place].entry = entry;
        if (!old->is_amended)
            graph->script.amended[graph->script.amended_count++] = place;
    } else {
        forget(graph);
    }
    graph->recording.entries[place] = entry;
    wf_recorded_free(old);
    return WEFT_OK;
}

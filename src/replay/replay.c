/* The way of a replay: each passage is one run, or else its steps are submitted again. */
#include "replay/replay.h"

#include <stdlib.h>

#include "memory/discard.h"
#include "memory/loss.h"
#include "replay/run.h"

/* Several rounds of a short script are one scheme, so that they fuse and share tiles. */
enum { MOST_ROUNDS = 16, MOST_UNROLLED_STEPS = 64, MOST_EVENTS = 256 };

typedef struct {
    wf_occasion occasion;
    wf_refs *events; /* NULL in a rehearsal */
    bool *has_begun; /* likewise: a step, or part of one, has been submitted */
} pass;

static weft_status keep_event(const pass *p, wf_ref event)
{
    if (!p->events)
        return WEFT_OK;
    WF_TRY(wf_refs_add(p->events, event));
    if (p->events->count < MOST_EVENTS)
        return WEFT_OK;
    const weft_status status = wf_submit_join(p->occasion.lane, p->events, &event);
    p->events->count = 0;
    wf_refs_put(p->events, event);
    return status;
}

static weft_status submit(const pass *p, wf_submission submission)
{
    const weft_policy *const policy = p->occasion.policy;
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
    const weft_status status = wf_submit(p->occasion.lane, &submission, p->events ? &event : NULL);
    if (event && !submission.is_hidden)
        *p->has_begun = true;
    if (status != WEFT_OK)
        wf_submission_blame(&submission);
    return status == WEFT_OK ? keep_event(p, event) : status;
}

/* Its first replay finds it as it was created. */
static weft_status zero(const pass *p, const wf_prop *prop)
{
    wf_planner *const planner = p->occasion.lane->planner;
    wf_graph_lock(&planner->graph);
    const bool is_new = !wf_memory_find(&planner->memory, &prop->handle)->last_user;
    wf_graph_unlock(&planner->graph);
    if (is_new)
        return WEFT_OK;
    void *const element = calloc(1, prop->like.type.size);
    const weft_access access = weft_write(prop->handle);
    const weft_status status = element ? submit(p, (wf_submission){.kind = WF_SUBMIT_FILL,
                                                                   .accesses = &access,
                                                                   .count = 1,
                                                                   .args = element,
                                                                   .is_hidden = true})
                                       : wf_no_memory();
    free(element);
    return status;
}

/* Those that these steps are the first to use, and that are elided or not. Such a script has one
 * round. */
static weft_status zero_temporaries(const pass *p, const wf_stretch *steps, bool elided)
{
    const wf_script *const script = steps->script;
    for (uint32_t k = 0; script->needs_zeros && p->events && k < script->prop_count; k++)
        if (script->props[k]->needs_zeros && p->occasion.scheme->is_elided[k] == elided &&
            script->props[k]->first_step - steps->first < steps->count)
            WF_TRY(zero(p, script->props[k]));
    return WEFT_OK;
}

/* What is not discarded is at worst written back. `later` more steps have been submitted, and those
 * of the next round may have written a temporary again. */
static void discard_spent(const pass *p, const wf_step *step, const wf_script *script,
                          uint32_t later)
{
    wf_planner *const planner = p->occasion.lane->planner;
    for (const wf_touch *touch = step->touches; touch < step->touches + step->touch_count;
         touch++) {
        if (!touch->prop || !touch->prop->is_temporary ||
            step != &script->steps[touch->prop->last_step] ||
            later >= script->step_count - touch->prop->last_step + touch->prop->first_step)
            continue;
        wf_graph_lock(&planner->graph);
        wf_buffer *const buffer = wf_memory_find(&planner->memory, &touch->prop->handle);
        (void)wf_memory_discard(&planner->memory, buffer, wf_buffer_shape(buffer));
        wf_graph_unlock(&planner->graph);
    }
}

static weft_status submit_again(const pass *p, wf_stretch rest, bool may_stream)
{
    while (rest.count) {
        uint32_t taken = 0;
        wf_ref event = 0;
        const weft_status status =
            may_stream ? wf_stream_chain(&p->occasion, &rest, &taken, &event) : WEFT_OK;
        if (taken)
            *p->has_begun = true;
        WF_TRY(status);
        WF_TRY(taken ? keep_event(p, event)
                     : submit(p, *wf_step_submission(wf_stretch_step(&rest, 0))));
        for (taken += !taken; taken; taken--, rest.first++, rest.count--)
            if (p->events)
                discard_spent(p, wf_stretch_step(&rest, 0), rest.script, taken - 1);
    }
    return WEFT_OK;
}

static weft_status run_passage(const pass *p, const wf_passage *passage, bool is_rehearsed)
{
    wf_ref event = 0;
    WF_TRY(zero_temporaries(p, &passage->steps, false));
    if (passage->segment &&
        wf_segment_run(&p->occasion, passage->segment, p->events ? &event : NULL)) {
        if (event)
            *p->has_begun = true;
        return keep_event(p, event);
    }
    if (p->events && (passage->segment || !is_rehearsed))
        WF_TRY(submit_again(&(pass){.occasion = p->occasion}, passage->steps, false));
    WF_TRY(zero_temporaries(p, &passage->steps, true));
    return submit_again(p, passage->steps,
                        p->events && passage->segment &&
                            wf_needs_streaming(&p->occasion, &passage->steps));
}

static weft_status run_scheme(pass p, wf_scheme *scheme, int64_t times, bool is_rehearsed)
{
    p.occasion.scheme = scheme;
    for (int64_t round = 0; round < times; round++)
        for (uint32_t k = 0; k < scheme->passage_count; k++)
            WF_TRY(run_passage(&p, &scheme->passages[k], is_rehearsed || round));
    return WEFT_OK;
}

/* A segment does not look at the buffers of which it touches nothing. */
static weft_status check_buffers(const wf_script *script, wf_planner *planner)
{
    weft_status status = WEFT_OK;
    wf_graph_lock(&planner->graph);
    for (uint32_t k = 0; k < script->prop_count && status == WEFT_OK; k++) {
        const wf_prop *const prop = script->props[k];
        if (wf_memory_find(&planner->memory, &prop->handle))
            continue;
        status = wf_invalid("buffer '%s' has been released", prop->like.name);
        wf_submission_blame(wf_step_submission(&script->steps[prop->first_step]));
    }
    wf_graph_unlock(&planner->graph);
    return status;
}

static uint32_t rounds_for(const wf_script *script, int64_t times)
{
    uint32_t rounds = 1;
    while (!script->needs_zeros && rounds < MOST_ROUNDS && 2 * rounds <= times &&
           2 * rounds * script->step_count <= MOST_UNROLLED_STEPS)
        rounds *= 2;
    return rounds;
}

/* A single passage is its own rehearsal. Only a body that is called meanwhile finds the graph in
 * use, and it must leave the segments' scratch alone. */
static weft_status replay(wf_replayable *graph, const pass *p, int64_t times)
{
    const wf_lane *const lane = p->occasion.lane;
    if (graph->depth > 1 && graph->recording.temporaries.count)
        return wf_invalid(
            "a body that a call on the graph runs cannot replay it, since it has temporaries");
    wf_scheme *single = NULL;
    WF_TRY(wf_replayable_scheme(
        graph, graph->depth > 1 ? (wf_scheme_key){.rounds = 1} : wf_scheme_key_for(lane, 1),
        &single));
    WF_TRY(check_buffers(&graph->script, lane->planner));
    wf_scheme *unrolled = single;
    if (single->key.batches && times > 1)
        WF_TRY(wf_replayable_scheme(
            graph, wf_scheme_key_for(lane, rounds_for(&graph->script, times)), &unrolled));
    const int64_t rest = times % unrolled->key.rounds;
    const bool rehearses = single->passage_count > 1 || rest || !times;
    const pass rehearsal = {.occasion = p->occasion};
    if (rehearses)
        WF_TRY(run_scheme(rehearsal, unrolled, 1, true));
    if (rest)
        WF_TRY(run_scheme(rehearsal, single, 1, true));
    if (!single->passage_count)
        return WEFT_OK;
    WF_TRY(run_scheme(*p, unrolled, times / unrolled->key.rounds, rehearses));
    return run_scheme(*p, single, rest, true);
}

/* Steps that were submitted cannot be taken back. */
static void give_up_outputs(const wf_script *script, wf_planner *planner, weft_status status)
{
    wf_say("only part of the graph ran, and what it writes is spoiled: %s", wf_message());
    wf_graph_lock(&planner->graph);
    const wf_cause *const cause =
        wf_cause_make(&planner->graph.failures, status, planner->graph.serial);
    for (const wf_step *step = script->steps; step < script->steps + script->step_count; step++) {
        for (const wf_touch *one = step->touches; one < step->touches + step->touch_count; one++) {
            wf_buffer *const buffer = one->prop && !one->prop->is_temporary
                                          ? wf_memory_find(&planner->memory, &one->prop->handle)
                                          : NULL;
            if (buffer && one->mode & WEFT_WRITE && !buffer->distributed)
                wf_memory_lose(&planner->memory, buffer, one->box, cause);
        }
    }
    wf_graph_unlock(&planner->graph);
}

weft_status wf_replay(wf_replayable *graph, wf_lane *lane, const weft_policy *policy, int64_t times,
                      wf_ref *event)
{
    wf_refs events = {0};
    bool has_begun = false;
    weft_status status =
        replay(graph, &(pass){{graph->replays, lane, policy, NULL}, &events, &has_begun}, times);
    if (status == WEFT_OK && events.count == 1)
        *event = wf_refs_items(&events)[0];
    else if (status == WEFT_OK)
        status = wf_submit_join(lane, &events, event);
    wf_refs_free(&events);
    if (status != WEFT_OK && has_begun)
        give_up_outputs(&graph->script, lane->planner, status);
    return status;
}

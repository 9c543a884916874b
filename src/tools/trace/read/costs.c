/* Reads the events that say what the compiler knew. They are rare, so their keys are looked up by
 * name. */
#include <math.h>
#include <string.h>

#include "tools/trace/read/fields.h"

static double number_in(const wf_event *event, const char *key)
{
    json_object *value = NULL;
    double number = 0;
    return json_object_object_get_ex(event->args, key, &value) && wf_fields_number(value, &number)
               ? number
               : 0;
}

static uint32_t text_in(const wf_source *source, const wf_event *event, const char *key)
{
    json_object *value = NULL;
    return json_object_object_get_ex(event->args, key, &value) ? wf_fields_text(source->run, value)
                                                               : WF_NO_NAME;
}

/* Returns the place of the key's text among the words, or `otherwise`. */
static uint8_t word_in(const wf_source *source, const wf_event *event, const char *key,
                       const char *const *words, size_t count, uint8_t otherwise)
{
    const char *const text = wf_name(source->run, text_in(source, event, key));
    for (size_t k = 0; k < count; k++)
        if (strcmp(text, words[k]) == 0)
            return (uint8_t)k;
    return otherwise;
}

static wf_place place_in(const wf_source *source, const wf_event *event, const char *name)
{
    const uint32_t own = text_in(source, event, name);
    return (wf_place){own, text_in(source, event, "file"),
                      (uint32_t)fmin(number_in(event, "line"), INT32_MAX)};
}

uint32_t wf_cost_for(const wf_source *source, double number)
{
    wf_run_costs *const all = &source->run->costs;
    const uint32_t cost = wf_index_of(&all->cost_index, wf_key(source->process, number));
    if (cost >= all->costs.count)
        WF_PUSH(all->costs) = (wf_run_cost){WF_NONE, WF_NONE, WF_NONE, WF_NONE, 0};
    return cost;
}

static uint32_t gradient_for(const wf_source *source, double number)
{
    wf_run_costs *const all = &source->run->costs;
    const uint32_t gradient = wf_index_of(&all->gradient_index, wf_key(source->process, number));
    if (gradient >= all->gradients.count)
        WF_PUSH(all->gradients) = (wf_run_gradient){0};
    return gradient;
}

static wf_run_limits *limits_for(const wf_source *source, const wf_event *event)
{
    wf_run_costs *const all = &source->run->costs;
    const uint32_t device = text_in(source, event, "device");
    const uint32_t limits = wf_index_of(&all->limits_index, wf_key(source->process, device));
    if (limits >= all->limits.count)
        WF_PUSH(all->limits) = (wf_run_limits){.device = device, .process = source->process};
    return &all->limits.at[limits];
}

static void take_part(const wf_source *source, const wf_event *event)
{
    wf_run_costs *const all = &source->run->costs;
    const double gradient = number_in(event, "gradient");
    const wf_run_part part = {
        WF_NONE,
        place_in(source, event, "name"),
        gradient >= 1 ? gradient_for(source, gradient) : WF_NONE,
        word_in(source, event, "count", wf_accuracy_words, WF_UNKNOWN_COUNT + 1, WF_UNKNOWN_COUNT),
        word_in(source, event, "phase", wf_phase_words, WF_PHASES, WF_REVERSE_PHASE),
        number_in(event, "recorded") > 0,
        number_in(event, "launches"),
        number_in(event, "ends"),
        number_in(event, "bytes"),
        number_in(event, "data"),
        {number_in(event, "single"), number_in(event, "double")}};
    const uint32_t index = wf_cost_for(source, number_in(event, "cost"));
    wf_run_cost *const cost = &all->costs.at[index];
    *(cost->last_part == WF_NONE ? &cost->first_part : &all->parts.at[cost->last_part].next) =
        all->parts.count;
    cost->last_part = all->parts.count;
    cost->bytes += part.bytes;
    WF_PUSH(all->parts) = part;
}

static void take_note(const wf_source *source, const wf_event *event, uint32_t operation)
{
    static const char *const kinds[] = {"fusion", "tiling"};
    wf_run_costs *const all = &source->run->costs;
    const uint8_t kind = word_in(source, event, "kind", kinds, WF_COUNT(kinds), WF_COUNT(kinds));
    wf_run_note note = {.next = WF_NONE,
                        .operation = operation,
                        .by = place_in(source, event, "by"),
                        .is_tiling = kind == 1,
                        .is_recorded = number_in(event, "recorded") > 0,
                        .awaits_program = number_in(event, "awaits_program") > 0,
                        .submissions = number_in(event, "submissions"),
                        .times = number_in(event, "times"),
                        .bytes = number_in(event, "bytes")};
    note.names = text_in(source, event, "names");
    note.why = text_in(source, event, "why");
    note.buffer = text_in(source, event, "buffer");
    if (kind == WF_COUNT(kinds))
        return;
    if (operation == WF_NONE) {
        const uint32_t index = wf_cost_for(source, number_in(event, "cost"));
        wf_run_cost *const cost = &all->costs.at[index];
        *(cost->last_note == WF_NONE ? &cost->first_note : &all->notes.at[cost->last_note].next) =
            all->notes.count;
        cost->last_note = all->notes.count;
    }
    WF_PUSH(all->notes) = note;
}

static void take_gradient(const wf_source *source, const wf_event *event)
{
    const uint32_t index = gradient_for(source, number_in(event, "gradient"));
    const uint32_t output = text_in(source, event, "output");
    source->run->costs.gradients.at[index] = (wf_run_gradient){output,
                                                               text_in(source, event, "input"),
                                                               number_in(event, "outputs"),
                                                               number_in(event, "inputs"),
                                                               number_in(event, "tape"),
                                                               number_in(event, "whole_tape"),
                                                               number_in(event, "tape_limit"),
                                                               number_in(event, "derivatives")};
}

static void take_peak(const wf_source *source, const wf_event *event)
{
    wf_run_limits *const limits = limits_for(source, event);
    limits->flops[0] = number_in(event, "single");
    limits->flops[1] = number_in(event, "double");
    limits->why = text_in(source, event, "why");
}

/* Keeps the list sorted by size. */
static void take_bandwidth(const wf_source *source, const wf_event *event)
{
    wf_run_limits *const limits = limits_for(source, event);
    const double size = number_in(event, "bytes"), bandwidth = number_in(event, "bandwidth");
    if (limits->count == WF_MOST_BANDWIDTHS || bandwidth < 1)
        return;
    uint32_t k = limits->count++;
    for (; k && limits->sizes[k - 1] > size; k--) {
        limits->sizes[k] = limits->sizes[k - 1];
        limits->bandwidths[k] = limits->bandwidths[k - 1];
    }
    limits->sizes[k] = size;
    limits->bandwidths[k] = bandwidth;
}

void wf_costs_take(const wf_source *source, const wf_event *event, uint32_t operation)
{
    const char *const name = wf_name(source->run, wf_event_text(event, WF_KEY_NAME));
    if (strcmp(name, "weft_cost") == 0)
        take_part(source, event);
    else if (strcmp(name, "weft_loop") == 0)
        take_note(source, event, operation);
    else if (strcmp(name, "weft_gradient") == 0)
        take_gradient(source, event);
    else if (strcmp(name, "weft_peak") == 0)
        take_peak(source, event);
    else if (strcmp(name, "weft_bandwidth") == 0)
        take_bandwidth(source, event);
}

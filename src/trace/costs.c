#include "trace/costs.h"

#include <math.h>

#include "trace/records.h"
#include "util/clock.h"

static int64_t whole(double number)
{
    return (int64_t)fmin(number + 0.5, 0x1p62);
}

static uint64_t mix_numbers(uint64_t hash, const int64_t *numbers, size_t count)
{
    for (size_t k = 0; k < count; k++)
        hash = wf_mix(hash ^ (uint64_t)numbers[k]) + 1;
    return hash;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    const size_t length = wf_name_length(text);
    for (size_t done = 0; done < length; done += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, text + done, length - done < sizeof word ? length - done : sizeof word);
        hash = wf_mix(hash ^ word);
    }
    return wf_mix(hash ^ length) + 1;
}

static uint64_t mix_part(uint64_t hash, const wf_cost_part *part)
{
    const int64_t numbers[] = {(int64_t)(uintptr_t)part->of.file,
                               part->of.line,
                               part->is_kernel | part->is_recorded << 1 | part->accuracy << 2 |
                                   part->phase << 4,
                               part->gradient,
                               part->launches,
                               part->gradient_ends,
                               whole(part->bytes),
                               whole(part->data),
                               whole(part->flops[0]),
                               whole(part->flops[1])};
    return mix_text(mix_numbers(hash, numbers, WF_COUNT(numbers)), part->of.name);
}

static uint64_t mix_note(uint64_t hash, const wf_loop_note *note)
{
    const int64_t numbers[] = {
        note->transformation,         note->submissions, note->count,
        whole(note->bytes),           note->by.line,     (int64_t)(uintptr_t)note->by.file,
        (int64_t)(uintptr_t)note->why};
    hash = mix_text(mix_numbers(hash, numbers, WF_COUNT(numbers)), note->names);
    return mix_text(mix_text(hash, note->by.name), note->buffer);
}

/* Returns the number that this hash had the last time. If the table has forgotten the hash, it gets
 * a new number, and the caller must write its events. */
static uint32_t number_for(wf_trace *trace, uint64_t hash, bool *is_new)
{
    wf_lock_take(&trace->lock);
    wf_known_cost *const known = &trace->costs[hash % WF_COUNT(trace->costs)];
    *is_new = !known->number || known->hash != hash;
    if (*is_new)
        *known = (wf_known_cost){hash, ++trace->cost_count};
    const uint32_t number = known->number;
    wf_lock_drop(&trace->lock);
    return number;
}

/* Leaves out the facts that have neither a text nor a number. */
static void write_facts(wf_trace *trace, const char *name, uint64_t node, wf_trace_fact *facts,
                        size_t count)
{
    size_t kept = 0;
    for (size_t k = 0; k < count; k++)
        if (facts[k].text || facts[k].number)
            facts[kept++] = facts[k];
    wf_trace_metadata(trace, node, &(wf_decision){name, NULL, facts, kept});
}

static void write_part(wf_trace *trace, uint32_t cost, const wf_cost_part *part)
{
    static const char *const accuracies[] = {"exact", "rough", "unknown"};
    static const char *const phases[] = {NULL, "forward", "recomputed", "reverse"};
    wf_trace_fact facts[] = {{"cost", NULL, cost},
                             {"launches", NULL, part->launches},
                             {"recorded", NULL, part->is_recorded},
                             {"bytes", NULL, whole(part->bytes)},
                             {"data", NULL, whole(part->data)},
                             {"single", NULL, whole(part->flops[0])},
                             {"double", NULL, whole(part->flops[1])},
                             {"count", part->is_kernel ? accuracies[part->accuracy] : NULL, 0},
                             {"gradient", NULL, part->gradient},
                             {"phase", part->gradient ? phases[part->phase] : NULL, 0},
                             {"ends", NULL, part->gradient_ends},
                             {"line", NULL, part->of.line},
                             {"name", part->of.name, 0},
                             {"file", part->of.file, 0}};
    write_facts(trace, "weft_cost", 0, facts, WF_COUNT(facts));
}

static void write_note(wf_trace *trace, uint32_t cost, uint64_t node, const wf_loop_note *note)
{
    wf_trace_fact facts[] = {{"cost", NULL, cost},
                             {"kind", note->transformation == WF_FUSION ? "fusion" : "tiling", 0},
                             {"recorded", NULL, note->is_recorded},
                             {"submissions", NULL, note->submissions},
                             {"times", NULL, note->count},
                             {"bytes", NULL, whole(note->bytes)},
                             {"awaits_program", NULL, note->awaits_program},
                             {"line", NULL, note->by.line},
                             {"why", note->why, 0},
                             {"names", note->names, 0},
                             {"buffer", note->buffer, 0},
                             {"by", note->by.name, 0},
                             {"file", note->by.file, 0}};
    write_facts(trace, "weft_loop", node, facts, WF_COUNT(facts));
}

uint32_t wf_trace_cost(wf_trace *trace, const wf_cost_part *parts, size_t part_count,
                       const wf_loop_note *notes, size_t note_count)
{
    uint64_t hash = 0;
    for (size_t k = 0; k < part_count; k++)
        hash = mix_part(hash, &parts[k]);
    for (size_t k = 0; k < note_count; k++)
        hash = mix_note(hash, &notes[k]);
    bool is_new = false;
    const uint32_t cost = number_for(trace, hash, &is_new);
    for (size_t k = 0; k < part_count && is_new; k++)
        write_part(trace, cost, &parts[k]);
    for (size_t k = 0; k < note_count && is_new; k++)
        write_note(trace, cost, 0, &notes[k]);
    return cost;
}

void wf_trace_loop_note(wf_trace *trace, uint64_t node, const wf_loop_note *note)
{
    write_note(trace, 0, node, note);
}

static bool are_alike(const wf_cost_part *a, const wf_cost_part *b)
{
    return a->of.file == b->of.file && a->of.line == b->of.line && a->gradient == b->gradient &&
           a->phase == b->phase && a->is_kernel == b->is_kernel &&
           strcmp(a->of.name, b->of.name) == 0;
}

size_t wf_cost_parts_add(wf_cost_part *parts, size_t count, const wf_cost_part *part)
{
    enum { LOOK_BACK = 256 };
    for (size_t k = count; k > 0 && k + LOOK_BACK > count; k--) {
        wf_cost_part *const sum = &parts[k - 1];
        if (!are_alike(sum, part))
            continue;
        sum->accuracy = (uint8_t)wf_max(sum->accuracy, part->accuracy);
        sum->launches += part->launches;
        sum->gradient_ends += part->gradient_ends;
        sum->bytes += part->bytes;
        sum->data += part->data;
        sum->flops[0] += part->flops[0];
        sum->flops[1] += part->flops[1];
        return count;
    }
    parts[count] = *part;
    return count + 1;
}

/* The first name is cut if it is too long. Later names that do not fit are left out. */
void wf_cost_parts_name(const wf_cost_part *parts, size_t count, char names[WF_LONGEST_NAMES])
{
    static const char plus[] = " + ";
    size_t length = count ? strnlen(parts->of.name, WF_LONGEST_NAMES - 1) : 0;
    wf_name_copy(names, count ? parts->of.name : NULL, length);
    for (size_t k = 1; k < count; k++) {
        const char *const name = parts[k].of.name;
        size_t first = 0;
        while (strcmp(parts[first].of.name, name) != 0)
            first++;
        if (first < k || length + strlen(plus) + strlen(name) >= WF_LONGEST_NAMES)
            continue;
        length = (size_t)(stpcpy(stpcpy(names + length, plus), name) - names);
    }
}

uint32_t wf_trace_gradient(wf_trace *trace, const wf_traced_gradient *gradient)
{
    wf_trace_fact facts[] = {{"gradient", NULL, 0},
                             {"tape", NULL, gradient->tape},
                             {"whole_tape", NULL, gradient->whole_tape},
                             {"derivatives", NULL, gradient->derivatives},
                             {"outputs", NULL, gradient->outputs},
                             {"inputs", NULL, gradient->inputs},
                             {"output", gradient->output, 0},
                             {"input", gradient->input, 0},
                             {"tape_limit", NULL, gradient->tape_limit}};
    uint64_t hash = 0;
    for (size_t k = 0; k < WF_COUNT(facts); k++)
        hash = mix_text(mix_numbers(hash, &facts[k].number, 1), facts[k].text);
    bool is_new = false;
    const uint32_t number = number_for(trace, hash, &is_new);
    facts[0].number = number;
    if (is_new)
        write_facts(trace, "weft_gradient", 0, facts, WF_COUNT(facts));
    return number;
}

void wf_trace_limits(wf_trace *trace, const char *device, const wf_device_limits *limits)
{
    wf_trace_fact peaks[] = {{"device", device, 0},
                             {"single", NULL, limits->flops[0]},
                             {"double", NULL, limits->flops[1]}};
    write_facts(trace, "weft_peak", 0, peaks, WF_COUNT(peaks));
    for (int64_t k = 0; k < limits->count; k++) {
        wf_trace_fact facts[] = {{"device", device, 0},
                                 {"bytes", NULL, limits->sizes[k]},
                                 {"bandwidth", NULL, limits->bandwidths[k]}};
        write_facts(trace, "weft_bandwidth", 0, facts, WF_COUNT(facts));
    }
}

void wf_trace_no_limits(wf_trace *trace, const char *device, const char *why)
{
    wf_trace_fact facts[] = {{"device", device, 0}, {"why", why, 0}};
    write_facts(trace, "weft_peak", 0, facts, WF_COUNT(facts));
}

int64_t wf_trace_age(const wf_trace *trace)
{
    return wf_now() - trace->origin;
}

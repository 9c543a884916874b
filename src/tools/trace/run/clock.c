/* Puts all processes on one clock, and cuts the run down to an excerpt. */
#include <math.h>
#include <string.h>

#include "tools/trace/words.h"

#define KEEP_IF(type, item, array, condition)                                                      \
    do {                                                                                           \
        uint32_t kept = 0;                                                                         \
        WF_EACH (type, item, array)                                                                \
            if (condition)                                                                         \
                (array).at[kept++] = *item;                                                        \
        (array).count = kept;                                                                      \
    } while (0)

static void shift_all(wf_run *run, const double *shifts)
{
    WF_EACH (wf_operation, operation, run->operations) {
        operation->submitted += shifts[operation->process];
        operation->start += shifts[operation->process];
        operation->end += shifts[operation->process];
    }
    WF_EACH (wf_run_span, span, run->spans) {
        span->start += shifts[run->rows.at[span->row].process];
        span->end += shifts[run->rows.at[span->row].process];
    }
    WF_EACH (wf_activity, activity, run->activities) {
        activity->start += shifts[run->rows.at[activity->row].process];
        activity->end += shifts[run->rows.at[activity->row].process];
    }
    WF_EACH (wf_activity, range, run->ranges) {
        range->start += shifts[run->rows.at[range->row].process];
        range->end += shifts[run->rows.at[range->row].process];
    }
    WF_EACH (wf_run_decision, decision, run->decisions)
        decision->time += shifts[run->rows.at[decision->row].process];
    WF_EACH (wf_memory_sample, sample, run->memory)
        sample->time += shifts[sample->process];
    WF_EACH (wf_message, message, run->messages) {
        message->sent.time += shifts[message->sent.process];
        message->received.time += shifts[message->received.process];
    }
    WF_EACH (wf_message_end, end, run->unmatched)
        end->time += shifts[end->process];
}

/* The run starts with its first submission, which may compile before it adds an operation. This
 * function frees `shifts`. */
static void start_at_zero(wf_run *run, double *shifts)
{
    double first = INFINITY, last = -INFINITY;
    WF_EACH (const wf_operation, operation, run->operations) {
        const double shift = shifts[operation->process];
        if (operation->kind != WF_UNSEEN)
            first = fmin(first, fmin(operation->submitted, operation->start) + shift);
        if (operation->has_run)
            last = fmax(last, operation->end + shift);
    }
    WF_EACH (const wf_activity, activity, run->activities)
        if (activity->kind == WF_COMPILE || activity->kind == WF_ALLOCATE)
            first = fmin(first, activity->start + shifts[run->rows.at[activity->row].process]);
    run->makespan = last > first ? last - first : 0;
    for (uint32_t k = 0; k < run->processes.count && isfinite(first); k++)
        shifts[k] -= first;
    shift_all(run, shifts);
    free(shifts);
}

static bool find_range(wf_run *run, wf_excerpt *excerpt)
{
    const wf_activity *last = NULL;
    WF_EACH (const wf_activity, range, run->ranges)
        if (strcmp(wf_name(run, range->name), excerpt->range) == 0 &&
            (!last || range->start > last->start))
            last = range;
    if (!last)
        return wf_run_refuse(run, "'%s' has no range named '%s'", run->processes.at->path,
                             excerpt->range);
    excerpt->from = last->start;
    excerpt->to = last->end;
    return true;
}

/* Clips an interval to the excerpt. Returns whether anything is left. */
static bool clip(const wf_excerpt *excerpt, double *start, double *end)
{
    const bool is_within = *end >= excerpt->from && *start <= excerpt->to;
    *start = fmax(*start, excerpt->from);
    *end = fmin(*end, excerpt->to);
    return is_within;
}

/* Joins from before the excerpt are kept, since they may link operations that are kept. */
static void keep_excerpt(wf_run *run, const wf_excerpt *excerpt)
{
    KEEP_IF(wf_run_span, span, run->spans, clip(excerpt, &span->start, &span->end));
    KEEP_IF(wf_activity, activity, run->activities,
            clip(excerpt, &activity->start, &activity->end));
    KEEP_IF(wf_activity, range, run->ranges, clip(excerpt, &range->start, &range->end));
    KEEP_IF(wf_run_decision, decision, run->decisions,
            clip(excerpt, &decision->time, &decision->time));
    KEEP_IF(wf_message, message, run->messages,
            clip(excerpt, &message->sent.time, &message->received.time));
    KEEP_IF(wf_message_end, end, run->unmatched, clip(excerpt, &end->time, &end->time));
    bool *const has_a_span = wf_zeroed(run->operations.count, sizeof *has_a_span);
    WF_EACH (const wf_run_span, span, run->spans)
        has_a_span[span->operation] = true;
    for (uint32_t k = 0; k < run->operations.count; k++) {
        wf_operation *const operation = &run->operations.at[k];
        const bool was_earlier = operation->submitted < excerpt->from;
        const bool is_kept = operation->has_run ? has_a_span[k]
                                                : operation->kind != WF_UNSEEN &&
                                                      operation->submitted <= excerpt->to;
        const double length = wf_length(operation);
        clip(excerpt, &operation->start, &operation->end);
        operation->cut_off = length > 0 && is_kept ? (float)(1 - wf_length(operation) / length) : 0;
        operation->submitted = fmax(operation->submitted, excerpt->from);
        if (!is_kept)
            *operation = (wf_operation){.by = WF_NONE,
                                        .first_span = WF_NONE,
                                        .copy = WF_NONE,
                                        .process = operation->process};
        else if (!operation->has_run && was_earlier)
            operation->tasks = operation->skipped = 0;
    }
    free(has_a_span);
    KEEP_IF(wf_copy, copy, run->copies, run->operations.at[copy->operation].kind != WF_UNSEEN);
    WF_EACH (wf_operation, operation, run->operations)
        operation->copy = WF_NONE;
    for (uint32_t k = 0; k < run->copies.count; k++)
        run->operations.at[run->copies.at[k].operation].copy = k;
}

bool wf_run_set_the_clock(wf_run *run, const wf_excerpt *excerpt)
{
    start_at_zero(run, wf_run_clock_shifts(run));
    WF_EACH (wf_activity, range, run->ranges) {
        range->end = isfinite(range->end) ? range->end : fmax(run->makespan, range->start);
        range->operation = WF_NONE;
    }
    if (!excerpt)
        return true;
    wf_excerpt found = *excerpt;
    if (found.range && !find_range(run, &found))
        return false;
    if (found.from > run->makespan)
        return wf_run_refuse(run, "that part is after the run, which takes %s",
                             wf_time_words(run->makespan).text);
    keep_excerpt(run, &found);
    start_at_zero(run, wf_zeroed(run->processes.count, sizeof(double)));
    return true;
}

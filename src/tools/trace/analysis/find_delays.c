/* Findings about time that is lost on the host: overhead, the submitter, waits and compiles. */
#include <math.h>
#include <string.h>

#include "tools/trace/analysis/analysis.h"
#include "tools/trace/words.h"

#define SUBMITTER_SHARE 0.2

enum { FEWEST_SMALL = 100, SMALL_IN_AN_EXAMPLE = 20 };

static wf_example example_on_a_thread(const wf_run *run, const wf_activity *activity,
                                      uint32_t operation)
{
    return (wf_example){activity->start, activity->end, operation,
                        WF_NONE,         activity->row, (uint32_t)(activity - run->activities.at)};
}

/* Returns a series of the group's small operations on one row. It is from the middle of the
 * busiest such row, because the first ones of a run are seldom typical. */
static wf_example example_of_small(const wf_run *run, const wf_group_total *group, uint32_t *count)
{
    WF_ARRAY(uint32_t) most = {0};
    WF_EACH (const wf_row, row, run->rows) {
        WF_ARRAY(uint32_t) own = {0};
        for (uint32_t k = 0; k < row->span_count && row->device == group->device; k++) {
            const uint32_t index = run->spans.at[row->first_span + k].operation;
            const wf_operation *const operation = &run->operations.at[index];
            if (operation->name == group->name && operation->category == group->category &&
                wf_length(operation) < wf_small_time(group, operation))
                WF_PUSH(own) = index;
        }
        free(own.count > most.count ? most.at : own.at);
        if (own.count > most.count) {
            most.at = own.at;
            most.count = own.count;
        }
    }
    *count = most.count < SMALL_IN_AN_EXAMPLE ? most.count : SMALL_IN_AN_EXAMPLE;
    const uint32_t first = (most.count - *count) / 2;
    const wf_example example = most.at
                                   ? wf_example_of(run, most.at[first], most.at[first + *count - 1])
                                   : wf_example_of(run, group->longest, group->longest);
    free(most.at);
    return example;
}

/* Returns the time that the overhead of small tasks takes. */
static double find_small_tasks(wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    const wf_group_total *most = NULL;
    double count = 0, time = 0, limit = 0;
    WF_EACH (const wf_group_total, group, analysis->groups) {
        if (!wf_computes(&run->operations.at[group->longest]) ||
            2 * group->small_count < group->count)
            continue;
        count += group->small_count;
        time += group->small_time;
        limit += wf_small_time(group, &run->operations.at[group->longest]) * group->small_count;
        most = !most || group->small_count > most->small_count ? group : most;
    }
    const double overhead = analysis->spent[WF_SPENT_SUBMITTING] +
                            analysis->spent[WF_SPENT_STARTING] + analysis->spent[WF_SPENT_TRACING];
    /* On a device, most of a tiny kernel's own time is its launch. */
    const double cost = fmin(limit, overhead + (most && !most->is_on_cpu ? time : 0));
    if (!most || count < FEWEST_SMALL || !wf_is_worth_reporting(analysis, cost))
        return 0;
    uint32_t shown = 0;
    const wf_example example = example_of_small(run, most, &shown);
    wf_add_finding(
        analysis,
        (wf_finding){
            "small_tasks", cost, most->name, example,
            wf_formatted("Tasks are too small for their overhead"),
            wf_formatted("%s take %s on average, and %s of them are %s. Submitting and "
                         "starting each takes about %s. For example, %u run on one row %s.",
                         wf_counted(count, "task or kernel", "tasks and kernels").text,
                         wf_time_words(time / count).text, wf_count_words(most->small_count).text,
                         wf_quoted(run, most->name).text, wf_time_words(cost / count).text, shown,
                         wf_interval_words(example.start, example.end).text),
            wf_formatted("Do more in each: %s or longer is cheap. One kernel over a range "
                         "can replace a loop of tasks, and a loop of kernels can be "
                         "recorded and replayed.",
                         most->is_on_cpu ? "10 " WF_MICROSECONDS : "100 " WF_MICROSECONDS)});
    return cost;
}

/* The innermost of the program's ranges around a time, or WF_NO_NAME. */
static uint32_t range_around(const wf_run *run, uint32_t row, double time)
{
    uint32_t name = WF_NO_NAME;
    WF_EACH (const wf_activity, range, run->ranges)
        if (range->row == row && range->start <= time && time < range->end)
            name = range->name;
    return name;
}

typedef struct {
    double time;
    uint32_t row, operation;
} submission;

typedef WF_ARRAY(submission) submissions;

static int compare_submissions(const void *first, const void *second)
{
    const submission *const a = first, *const b = second;
    return a->row != b->row     ? wf_compare(a->row, b->row)
           : a->time != b->time ? wf_compare(a->time, b->time)
                                : wf_compare(a->operation, b->operation);
}

/* Lists what the program asked for, by thread and then by time. */
static submissions list_submissions(const wf_run *run)
{
    submissions list = {0};
    WF_EACH (const wf_operation, operation, run->operations)
        if (operation->tasks || operation->kind == WF_HOLD)
            WF_PUSH(list) = (submission){operation->submitted, operation->by,
                                         (uint32_t)(operation - run->operations.at)};
    WF_SORT(list, compare_submissions);
    return list;
}

/* Returns the place in the list of the thread's first submission after a time. */
static uint32_t first_after(const submissions *list, uint32_t row, double time)
{
    const submission key = {time, row, WF_NONE};
    uint32_t lo = 0;
    for (uint32_t hi = list->count; lo < hi;) {
        const uint32_t middle = lo + (hi - lo) / 2;
        if (compare_submissions(&list->at[middle], &key) < 0)
            lo = middle + 1;
        else
            hi = middle;
    }
    return lo;
}

/* Returns the longest time without a submission, among the times in which the run waited for the
 * program. A pause that other work hides costs nothing. The example's operation is the submission
 * that comes next. */
static wf_example longest_pause(const wf_analysis *analysis)
{
    const submissions list = list_submissions(analysis->run);
    wf_example longest = {0, 0, WF_NONE, WF_NONE, 0, WF_NONE};
    WF_EACH (const wf_own_time, own, analysis->own_times) {
        double start = own->start;
        for (uint32_t k = first_after(&list, own->row, start); start < own->end; k++) {
            const bool has_next = k < list.count && list.at[k].row == own->row;
            const double end = has_next ? fmin(list.at[k].time, own->end) : own->end;
            if (end - start > longest.end - longest.start)
                longest = (wf_example){start,   end,      has_next ? list.at[k].operation : WF_NONE,
                                       WF_NONE, own->row, WF_NONE};
            start = end;
        }
    }
    free(list.at);
    return longest;
}

static void find_slow_submitter(wf_analysis *analysis, double explained)
{
    const wf_run *const run = analysis->run;
    const double own = analysis->spent[WF_SPENT_SUBMITTING], cost = own - explained;
    if (cost < SUBMITTER_SHARE * run->makespan || !wf_is_worth_reporting(analysis, cost))
        return;
    const wf_example pause = longest_pause(analysis);
    const uint32_t range = range_around(run, pause.row, (pause.start + pause.end) / 2);
    const uint32_t name =
        pause.operation == WF_NONE ? WF_NO_NAME : run->operations.at[pause.operation].name;
    wf_add_finding(
        analysis,
        (wf_finding){
            "submitter", cost, name, pause, wf_formatted("The submitter is the bottleneck"),
            wf_formatted("For %s the run waits for the program itself, which is in its own "
                         "code or submitting. Its longest pause is %s, %s, on %s%s%s%s%s.",
                         wf_time_words(own).text, wf_time_words(pause.end - pause.start).text,
                         wf_interval_words(pause.start, pause.end).text,
                         wf_row_words(run, &run->rows.at[pause.row]).text, name ? ", before " : "",
                         name ? wf_quoted(run, name).text : "", range ? ", in the range " : "",
                         range ? wf_quoted(run, range).text : ""),
            wf_formatted("Move that work into tasks, or submit from several threads. "
                         "weft_trace_begin and weft_trace_end show what the program does "
                         "meanwhile.")});
}

/* Returns how long the busiest resource was idle between the start of a wait and the start of
 * the next work. */
static double idle_in(const wf_analysis *analysis, wf_cover *drains)
{
    const wf_run *const run = analysis->run;
    const double length = wf_cover_close(drains);
    const wf_resource *busiest = NULL;
    WF_EACH (const wf_resource, resource, analysis->resources)
        busiest = !busiest || resource->load > busiest->load ? resource : busiest;
    double busy = 0;
    WF_EACH (const wf_run_span, span, run->spans)
        if (&analysis->resources.at[analysis->resource_of_row[span->row]] == busiest)
            busy += wf_cover_within(drains, span->start, span->end);
    return length - (busiest && busiest->role == WF_WORKER_ROW ? busy / busiest->rows : busy);
}

/* The waits divide the run into phases. Without the waits, all phases would at best overlap the
 * longest. */
static double longest_phase(const wf_analysis *analysis)
{
    double longest = 0, end = analysis->run->makespan;
    WF_EACH (const wf_drain, drain, analysis->drains) { /* latest first */
        longest = fmax(longest, end - drain->resumed);
        end = analysis->run->activities.at[drain->wait].end;
    }
    return fmax(longest, end);
}

/* Says what a wait was for. A get or a flush is named after its call, and a join does no work, so
 * their own names would not tell. The caller frees the text. */
static char *awaited_words(const wf_run *run, const wf_operation *operation)
{
    while (operation->kind == WF_JOIN && !operation->use_count && !operation->tasks) {
        const wf_operation *last = NULL;
        WF_EACH_LINK (link, run, operation) {
            const wf_operation *const from = &run->operations.at[link->from];
            if (from->place < operation->place && (!last || from->end > last->end))
                last = from;
        }
        if (!last)
            return wf_formatted("earlier work");
        operation = last;
    }
    const uint32_t buffer = operation->copy != WF_NONE ? run->copies.at[operation->copy].buffer
                            : operation->use_count     ? run->uses.at[operation->first_use].buffer
                                                       : WF_NONE;
    const bool is_a_launch =
        operation->kind == WF_JOIN && strncmp(wf_name(run, operation->name), "weft_", 5) != 0;
    if (wf_computes(operation) || is_a_launch || buffer == WF_NONE)
        return wf_formatted("%s", wf_quoted(run, operation->name).text);
    return wf_formatted("buffer %s", wf_quoted(run, run->buffers.at[buffer].name).text);
}

static void find_draining_waits(wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    wf_cover drains = {0};
    const wf_drain *longest = NULL;
    WF_EACH (const wf_drain, drain, analysis->drains) {
        const double start = run->activities.at[drain->wait].start;
        wf_cover_add(&drains, start, drain->resumed);
        if (!longest ||
            drain->resumed - start > longest->resumed - run->activities.at[longest->wait].start)
            longest = drain;
    }
    const double best = fmax(analysis->span, wf_lower_bound(analysis)) +
                        analysis->spent[WF_SPENT_COMPILING] + analysis->spent[WF_SPENT_ON_MEMORY] +
                        analysis->spent[WF_SPENT_TRACING];
    const double cost = longest ? fmin(run->makespan - fmax(best, longest_phase(analysis)),
                                       idle_in(analysis, &drains))
                                : 0;
    free(drains.at);
    if (!longest || !wf_is_worth_reporting(analysis, cost))
        return;
    const wf_activity *const wait = &run->activities.at[longest->wait];
    char *const awaited = awaited_words(run, &run->operations.at[wait->operation]);
    wf_add_finding(
        analysis,
        (wf_finding){
            "draining_wait", cost, wait->name, example_on_a_thread(run, wait, longest->next),
            wf_formatted("A wait drains the pipeline"),
            wf_formatted("The program waits until work runs out before it submits more, %s. At "
                         "worst, %s waits %s for %s, %s, and only then is %s submitted.",
                         analysis->drains.count == 1
                             ? "once"
                             : wf_counted(analysis->drains.count, "time", "times").text,
                         wf_visible(wf_name(run, wait->name), 32).text,
                         wf_time_words(wait->end - wait->start).text, awaited,
                         wf_interval_words(wait->start, wait->end).text,
                         wf_quoted(run, run->operations.at[longest->next].name).text),
            wf_formatted("Drop the wait, since Weft orders work by its data. If the program "
                         "needs a result, submit the next step before reading it, or read "
                         "it in a task.")});
    free(awaited);
}

static void find_compiles(wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    wf_cover compiling = {0};
    const wf_activity *longest = NULL;
    double count = 0, cached = 0;
    WF_EACH (const wf_activity, activity, run->activities) {
        if (activity->kind != WF_COMPILE)
            continue;
        wf_cover_add(&compiling, activity->start, activity->end);
        count++;
        cached += activity->was_cached;
        if (!longest || activity->end - activity->start > longest->end - longest->start)
            longest = activity;
    }
    const double cost = wf_cover_close(&compiling);
    free(compiling.at);
    if (!longest || !wf_is_worth_reporting(analysis, cost))
        return;
    wf_add_finding(
        analysis,
        (wf_finding){
            "compile", cost, longest->name, example_on_a_thread(run, longest, WF_NONE),
            wf_formatted("Compiling takes much of the run"),
            wf_formatted(
                "%s compiled, and %s loaded from the cache. The longest is %s, which takes %s, %s.",
                wf_counted(count - cached, "kernel was", "kernels were").text,
                wf_count_words(cached).text, wf_quoted(run, longest->name).text,
                wf_time_words(longest->end - longest->start).text,
                wf_interval_words(longest->start, longest->end).text),
            wf_formatted("%s",
                         cached < count
                             ? "Run it again: the next run finds the code on disk, unless "
                               "the option cache is off or its folder cannot be written."
                             : "Each context loads a kernel once, at its first launch. "
                               "Keep the context open, and leave that launch out of timings.")});
}

void wf_find_host_delays(wf_analysis *analysis)
{
    find_slow_submitter(analysis, find_small_tasks(analysis));
    find_draining_waits(analysis);
    find_compiles(analysis);
}

/* Findings about time that is lost on the host: overhead, the submitter, waits and compiles. */
#include <math.h>

#include "tools/trace/analysis/analysis.h"
#include "tools/trace/words.h"

#define SUBMITTER_SHARE 0.2

enum { FEWEST_SMALL = 100 };

/* The times at which the program submitted, in order. */
typedef struct {
    double time;
    uint32_t operation;
} submission;

typedef WF_ARRAY(submission) submissions;

static int compare_times(const void *first, const void *second)
{
    return wf_compare(*(const double *)first, *(const double *)second);
}

/* Lists the submissions of the thread that submitted most. */
static submissions list_submissions(const wf_run *run, uint32_t *row)
{
    uint32_t *const counts = wf_zeroed(run->rows.count, sizeof *counts);
    *row = 0;
    WF_EACH (const wf_operation, operation, run->operations)
        if (operation->tasks && ++counts[operation->by] > counts[*row])
            *row = operation->by;
    free(counts);
    submissions list = {0};
    WF_EACH (const wf_operation, operation, run->operations)
        if (operation->tasks && operation->by == *row)
            WF_PUSH(list) =
                (submission){operation->submitted, (uint32_t)(operation - run->operations.at)};
    WF_SORT(list, compare_times);
    return list;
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
    wf_add_finding(
        analysis,
        (wf_finding){
            "small_tasks", cost, most->name, most->longest,
            wf_formatted("Tasks are too small for their overhead"),
            wf_formatted("%s take %s on average, and %s of them are %s. Submitting and "
                         "starting each takes about %s.",
                         wf_counted(count, "task or kernel", "tasks and kernels").text,
                         wf_time_words(time / count).text, wf_count_words(most->small_count).text,
                         wf_quoted(run, most->name).text, wf_time_words(cost / count).text),
            wf_formatted("Do more in each: %s or longer is cheap. One kernel over a range "
                         "can replace a loop of tasks, and a loop of kernels can be "
                         "recorded and replayed.",
                         most->is_on_cpu ? "10 us" : "100 us")});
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

static void find_slow_submitter(wf_analysis *analysis, double explained)
{
    const wf_run *const run = analysis->run;
    const double own = analysis->spent[WF_SPENT_SUBMITTING], cost = own - explained;
    if (cost < SUBMITTER_SHARE * run->makespan || !wf_is_worth_reporting(analysis, cost))
        return;
    uint32_t index = 0;
    const submissions list = list_submissions(run, &index);
    const wf_row *const row = &run->rows.at[index];
    wf_cover away = {0};
    for (uint32_t k = row->first_activity; k < row->first_activity + row->activity_count; k++)
        wf_cover_add(&away, run->activities.at[k].start, run->activities.at[k].end);
    wf_cover_close(&away);
    double longest = 0, middle = 0;
    uint32_t next = WF_NONE;
    for (uint32_t k = 0; k < list.count; k++) {
        const double from = k ? list.at[k - 1].time : 0, to = list.at[k].time;
        const double pause = to - from - wf_cover_within(&away, from, to);
        if (pause <= longest)
            continue;
        longest = pause;
        middle = to - pause / 2;
        next = list.at[k].operation;
    }
    const uint32_t range = range_around(run, index, middle);
    const uint32_t name = next == WF_NONE ? WF_NO_NAME : run->operations.at[next].name;
    char *const pause =
        next == WF_NONE
            ? NULL
            : wf_formatted(" Its longest pause is %s, before %s%s%s.", wf_time_words(longest).text,
                           wf_quoted(run, name).text, range ? ", in the range " : "",
                           range ? wf_quoted(run, range).text : "");
    wf_add_finding(
        analysis,
        (wf_finding){
            "submitter", cost, name, next, wf_formatted("The submitter is the bottleneck"),
            wf_formatted("For %s the run waits for the program itself, which is in its own "
                         "code or submitting.%s",
                         wf_time_words(own).text, pause ? pause : ""),
            wf_formatted("Move that work into tasks, or submit from several threads. "
                         "weft_trace_begin and weft_trace_end show what the program does "
                         "meanwhile.")});
    free(pause);
    free(away.at);
    free(list.at);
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
    wf_add_finding(
        analysis,
        (wf_finding){
            "draining_wait", cost, wait->name, longest->next,
            wf_formatted("A wait drains the pipeline"),
            wf_formatted("The program waits until work runs out before it submits more, %s. At "
                         "worst, %s is submitted after %s has waited %s for %s.",
                         analysis->drains.count == 1
                             ? "once"
                             : wf_counted(analysis->drains.count, "time", "times").text,
                         wf_quoted(run, run->operations.at[longest->next].name).text,
                         wf_visible(wf_name(run, wait->name), 32).text,
                         wf_time_words(wait->end - wait->start).text,
                         wf_quoted(run, run->operations.at[wait->operation].name).text),
            wf_formatted("Drop the wait, since Weft orders work by its data. If the program "
                         "needs a result, submit the next step before reading it, or read "
                         "it in a task.")});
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
            "compile", cost, longest->name, WF_NONE,
            wf_formatted("Compiling takes much of the run"),
            wf_formatted("%s compiled, and %s loaded from the cache. The longest is %s, at %s.",
                         wf_counted(count - cached, "kernel was", "kernels were").text,
                         wf_count_words(cached).text, wf_quoted(run, longest->name).text,
                         wf_time_words(longest->end - longest->start).text),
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

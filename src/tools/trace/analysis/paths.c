/* Finds two paths through a run. The critical path is the longest chain of dependencies, and is
 * a lower bound for any schedule. The second path goes back from the end through whatever each
 * step waited for last: an operation, a busy row or the program. So it accounts for every moment
 * of the actual schedule. */
#include <math.h>

#include "tools/trace/analysis/analysis.h"

const wf_spending_name wf_spending_names[WF_SPENDING_COUNT] = {
    {"compute", "tasks and kernels"},
    {"copy", "copies between memories"},
    {"host_access", "gets, puts, maps and other holds"},
    {"message", "messages on their way"},
    {"compile", "compiling"},
    {"memory", "allocating and preparing memory"},
    {"submitter", "the program and its submitting"},
    {"latency", "from ready to running"},
    {"tracing", "waiting for the trace to be written"}};

/* Sets `lengths` to the longest chain that ends with each operation. Returns the last operation
 * of the longest chain. */
static uint32_t find_chains(const wf_run *run, wf_link_filter *filter, const void *context,
                            double *lengths)
{
    uint32_t last = WF_NONE;
    for (uint32_t k = 0; k < run->operations.count; k++)
        lengths[k] = -1;
    WF_EACH (const uint32_t, index, run->order) {
        const wf_operation *const operation = &run->operations.at[*index];
        double before = 0;
        WF_EACH_LINK (link, run, operation)
            if (lengths[link->from] > before && !(filter && filter(run, operation, link, context)))
                before = lengths[link->from];
        lengths[*index] = before + wf_length(operation);
        if (last == WF_NONE || lengths[*index] > lengths[last])
            last = *index;
    }
    return last;
}

double wf_span_without(const wf_run *run, wf_link_filter *filter, const void *context)
{
    double *const lengths = wf_zeroed(run->operations.count, sizeof *lengths);
    const uint32_t last = find_chains(run, filter, context, lengths);
    const double span = last == WF_NONE ? 0 : lengths[last];
    free(lengths);
    return span;
}

void wf_find_critical_path(wf_analysis *analysis)
{
    wf_run *const run = analysis->run;
    double *const lengths = wf_zeroed(run->operations.count, sizeof *lengths);
    uint32_t next = find_chains(run, NULL, NULL, lengths);
    analysis->span = next == WF_NONE ? 0 : lengths[next];
    while (next != WF_NONE) {
        wf_operation *const operation = &run->operations.at[next];
        operation->is_critical = true;
        WF_PUSH(analysis->critical) = next;
        next = WF_NONE;
        WF_EACH_LINK (link, run, operation)
            if (run->operations.at[link->from].place < operation->place &&
                lengths[link->from] > (next == WF_NONE ? 0 : lengths[next]))
                next = link->from;
    }
    free(lengths);
    uint32_t *const path = analysis->critical.at;
    for (uint32_t k = 0, count = analysis->critical.count; k < count / 2; k++) {
        const uint32_t swapped = path[k];
        path[k] = path[count - 1 - k];
        path[count - 1 - k] = swapped;
    }
}

typedef struct {
    wf_analysis *analysis;
    const wf_run *run;
    double time;        /* everything after this time is accounted for */
    uint64_t steps;     /* a limit, so that a damaged file cannot cause an endless loop */
    uint32_t next_work; /* the latest task or kernel passed, or WF_NONE */
} walk;

static void go_back(walk *self, double time, wf_spending on)
{
    time = fmax(fmin(time, self->time), 0);
    self->analysis->spent[on] += self->time - time;
    self->time = time;
}

static void go_back_in_the_program(walk *self, const wf_row *row, double time)
{
    const double end = self->time;
    go_back(self, time, WF_SPENT_SUBMITTING);
    if (self->time < end)
        WF_PUSH(self->analysis->own_times) =
            (wf_own_time){self->time, end, (uint32_t)(row - self->run->rows.at)};
}

static wf_spending spending_of(const wf_run *run, const wf_operation *operation)
{
    if (operation->kind != WF_HOLD)
        return operation->kind == WF_TRANSFER ? WF_SPENT_COPYING
               : operation->kind == WF_UPKEEP ? WF_SPENT_ON_MEMORY
                                              : WF_SPENT_COMPUTING;
    WF_EACH_LINK (link, run, operation)
        if (link->cause == WF_BY_MESSAGE)
            return WF_SPENT_MESSAGING;
    return WF_SPENT_HOLDING;
}

/* Returns how many of the `count` sorted items at `first` start before `time`. Each item has
 * `size` bytes, and its first field is its start. */
static uint32_t count_before(const double *first, size_t size, uint32_t count, double time)
{
    uint32_t lo = 0;
    while (lo < count) {
        const uint32_t middle = lo + (count - lo) / 2;
        if (*(const double *)(const void *)((const char *)first + middle * size) < time)
            lo = middle + 1;
        else
            count = middle;
    }
    return lo;
}

/* Goes back along the thread that submitted something. Returns the operation that the thread was
 * running or last waited for, or WF_NONE at the start of the run. */
static uint32_t follow_thread(walk *self, const wf_row *row)
{
    static const wf_spending spendings[] = {[WF_WAIT] = WF_SPENT_STARTING,
                                            [WF_STALL] = WF_SPENT_TRACING,
                                            [WF_COMPILE] = WF_SPENT_COMPILING,
                                            [WF_ALLOCATE] = WF_SPENT_ON_MEMORY,
                                            [WF_ACCESS] = WF_SPENT_HOLDING};
    const wf_run *const run = self->run;
    if (row->span_count) {
        const wf_run_span *const spans = &run->spans.at[row->first_span];
        const uint32_t count =
            count_before(&spans->start, sizeof *spans, row->span_count, self->time);
        if (count)
            return spans[count - 1].operation;
    }
    const wf_activity *const all =
        row->activity_count ? &run->activities.at[row->first_activity] : NULL;
    for (uint32_t k = all ? count_before(&all->start, sizeof *all, row->activity_count, self->time)
                          : 0;
         k-- > 0;) {
        go_back_in_the_program(self, row, all[k].end);
        if (all[k].operation == WF_NONE || run->operations.at[all[k].operation].kind == WF_UNSEEN) {
            go_back(self, all[k].start, spendings[all[k].kind]);
            continue;
        }
        if (all[k].kind == WF_WAIT && self->next_work != WF_NONE &&
            run->operations.at[self->next_work].submitted >= all[k].end)
            WF_PUSH(self->analysis->drains) = (wf_drain){row->first_activity + k, self->next_work,
                                                         run->operations.at[self->next_work].start};
        return all[k].operation;
    }
    go_back_in_the_program(self, row, 0);
    return WF_NONE;
}

/* Accounts for the operation's time, and returns the operation that delayed it. */
static uint32_t follow_operation(walk *self, uint32_t index)
{
    const wf_run *const run = self->run;
    const wf_operation *const operation = &run->operations.at[index];
    go_back(self, wf_released_at(run, operation), WF_SPENT_STARTING);
    go_back(self, operation->end, WF_SPENT_MESSAGING);
    go_back(self, operation->start, spending_of(run, operation));
    if (wf_computes(operation))
        self->next_work = index;

    uint32_t last = WF_NONE;
    double ready = operation->submitted;
    WF_EACH_LINK (link, run, operation) {
        if (run->operations.at[link->from].place < operation->place &&
            wf_link_opens_at(run, link) > ready) {
            last = link->from;
            ready = wf_link_opens_at(run, link);
        }
    }
    if (operation->has_run && operation->kind != WF_HOLD &&
        operation->first_span > wf_row_of(run, operation)->first_span) {
        const wf_run_span *const ahead = &run->spans.at[operation->first_span - 1];
        if (ahead->end > ready && ahead->start < self->time)
            last = ahead->operation;
    }
    if (last != WF_NONE)
        return last;
    go_back(self, operation->submitted, WF_SPENT_STARTING);
    return follow_thread(self, &run->rows.at[operation->by]);
}

void wf_follow_the_run(wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    walk self = {analysis, run, run->makespan, 2 * (uint64_t)run->operations.count + 2, WF_NONE};
    const wf_run_span *last = NULL;
    WF_EACH (const wf_run_span, span, run->spans)
        if (!last || span->end > last->end)
            last = span;
    for (uint32_t next = last ? last->operation : WF_NONE;
         next != WF_NONE && self.time > 0 && self.steps; self.steps--)
        next = follow_operation(&self, next);
    go_back(&self, 0, WF_SPENT_STARTING);
}

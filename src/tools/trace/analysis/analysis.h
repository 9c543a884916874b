/* analysis/ works out what a prepared run shows: totals, the critical path, where the time went,
 * and findings. It calls run/ and the tool's helpers for tables and text. doc/tracing.md defines
 * the figures. */
#ifndef WF_TOOLS_TRACE_ANALYSIS_ANALYSIS_H
#define WF_TOOLS_TRACE_ANALYSIS_ANALYSIS_H

#include "tools/trace/analysis/cover.h"
#include "tools/trace/run/run.h"

/* Operations of one name and category, on one device. */
typedef struct {
    uint32_t name, category, device;
    uint32_t longest; /* the index of the longest operation */
    bool is_on_cpu;
    double count, launches; /* `launches` counts all chunks of a launch as one */
    double time, bytes;
    double small_count, small_time;
    double critical_count, critical_time;
} wf_group_total;

/* Returns the time in nanoseconds below which an operation counts as small. That is also the
 * most overhead that is charged to it. On an idle stream a kernel's time includes its launch, so
 * on a GPU the number of iterations counts too. */
static inline double wf_small_time(const wf_group_total *group, const wf_operation *operation)
{
    enum { FEW_ITERATIONS = 1 << 14 };
    if (group->is_on_cpu)
        return 2000;
    return operation->iterations > 0 && operation->iterations <= FEW_ITERATIONS ? 50000 : 10000;
}

/* Buffers of one name. */
typedef struct {
    uint32_t name;
    double up, down, peer, copies, time, evicted;
} wf_buffer_total;

/* Rows that share one limit: a CPU's workers, a device's compute streams, or one direction of a
 * link. */
typedef struct {
    uint32_t device, rows;
    uint16_t process;
    uint8_t role;
    double load; /* the least time that its work could take */
} wf_resource;

/* Where the time went. */
typedef enum {
    WF_SPENT_COMPUTING,
    WF_SPENT_COPYING,
    WF_SPENT_HOLDING,
    WF_SPENT_MESSAGING,
    WF_SPENT_COMPILING,
    WF_SPENT_ON_MEMORY,
    WF_SPENT_SUBMITTING,
    WF_SPENT_STARTING,
    WF_SPENT_TRACING,
    WF_SPENDING_COUNT,
} wf_spending;

typedef struct {
    const char *key, *words;
} wf_spending_name;

extern const wf_spending_name wf_spending_names[WF_SPENDING_COUNT];

/* A wait after which the program submitted more work, and the time at which that work started. */
typedef struct {
    uint32_t wait, next; /* an activity, an operation */
    double resumed;
} wf_drain;

/* An interval in which the run waited for the program's own code on one thread. */
typedef struct {
    double start, end;
    uint32_t row;
} wf_own_time;

/* The copies and the computing of the process that copies most. Work that runs at the same time
 * counts once. */
typedef struct {
    double together;      /* the time for which anything copied or computed */
    double in_turn;       /* the sum of the times of each device and each direction of a link */
    double limit;         /* the longest of those times */
    double both_ways;     /* the fraction of the less busy direction that is beside the other */
    double beside_copies; /* the fraction of the computing that is beside a copy */
    char *summary;        /* NULL if nothing was copied */
} wf_overlap;

/* The place in the run that a finding's evidence names. The indices may be WF_NONE. */
typedef struct {
    double start, end;
    uint32_t operation, other; /* what the example is about, and a second operation in it */
    uint32_t row, activity;    /* if it is about a thread: which, and what that was doing */
} wf_example;

typedef struct {
    const char *kind;
    double cost;      /* the most time that a fix could save */
    uint32_t subject; /* a name */
    wf_example example;
    char *title, *evidence, *advice;
} wf_finding;

typedef struct {
    wf_run *run;
    double tasks, operations, failed, skipped;
    double work, span;
    double copy_time, hidden_time;
    wf_overlap overlap;
    double *row_busy;
    uint32_t *resource_of_row;
    WF_ARRAY(uint32_t) critical;       /* operations in order, joins included */
    WF_ARRAY(wf_group_total) groups;   /* sorted by time */
    WF_ARRAY(wf_buffer_total) buffers; /* those that were copied or evicted, sorted by bytes */
    WF_ARRAY(wf_resource) resources;
    double spent[WF_SPENDING_COUNT];
    WF_ARRAY(wf_drain) drains;
    WF_ARRAY(wf_own_time) own_times;
    WF_ARRAY(wf_finding) findings; /* sorted by cost */
} wf_analysis;

/* ---- totals.c */

void wf_analyse(wf_analysis *analysis, wf_run *run);
void wf_analysis_free(wf_analysis *analysis);

static inline double wf_ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

bool wf_is_complete(const wf_run *run);

/* ---- overlap.c. Sets `overlap`, `copy_time`, `hidden_time`, and each copy's `exposed`. */
void wf_find_overlap(wf_analysis *analysis);

/* ---- paths.c */

/* Returns true for a link of the operation that is to be ignored. */
typedef bool wf_link_filter(const wf_run *run, const wf_operation *operation, const wf_link *link,
                            const void *context);

/* Returns the length of the critical path without the links that the filter selects. */
double wf_span_without(const wf_run *run, wf_link_filter *filter, const void *context);

/* Sets `span` and `critical`. */
void wf_find_critical_path(wf_analysis *analysis);

/* Sets `spent`, `drains` and `own_times`. */
void wf_follow_the_run(wf_analysis *analysis);

/* ---- findings.c, which calls the other three */

void wf_find_all(wf_analysis *analysis);
void wf_find_false_dependencies(wf_analysis *analysis);
void wf_find_needless_copies(wf_analysis *analysis);
void wf_find_host_delays(wf_analysis *analysis);

/* A lower bound for any schedule: the load of the busiest resource, or the time that the program
 * itself took. */
double wf_lower_bound(const wf_analysis *analysis);
bool wf_is_worth_reporting(const wf_analysis *analysis, double cost);

/* Returns an example that covers the bars of two operations, which may be the same. */
wf_example wf_example_of(const wf_run *run, uint32_t operation, uint32_t other);

/* The analysis becomes the owner of the finding's texts. */
void wf_add_finding(wf_analysis *analysis, wf_finding finding);

#endif

/* costs/ works out and shows what the compiler knew of a prepared run: the rates of kernels against
 * the limits of their devices, what was fused and tiled, and the phases of gradients. It calls
 * run/, and the tool's helpers for tables and text. doc/roofline.md defines the figures.
 *
 * Times are in nanoseconds, and rates are for each second. */
#ifndef WF_TOOLS_TRACE_COSTS_COSTS_H
#define WF_TOOLS_TRACE_COSTS_COSTS_H

#include "tools/trace/run/run.h"

/* The operations that have one cost and ran on one device. */
typedef struct {
    const wf_run_cost *cost;
    uint32_t device;
    uint32_t longest; /* the index of the longest operation */
    double count, time;
    double whole_count; /* an operation that an excerpt cuts counts with the part that is left */
} wf_cost_use;

typedef struct {
    wf_place of;
    uint8_t accuracy;
    double launches, bytes, flops;
} wf_rated_member;

typedef enum { WF_NO_BOUND, WF_MEMORY_BOUND, WF_CACHE_BOUND, WF_ARITHMETIC_BOUND } wf_bound;

/* Operations on one device that run the same kernels in the same way. */
typedef struct {
    uint32_t name, device, longest;
    bool is_recorded, is_fused, is_tiled, is_batch, lacks_limits;
    uint8_t accuracy;
    WF_ARRAY(wf_rated_member) members;
    double time, bytes, flops[2];
    /* The least time that the device could take, by what would then limit it. */
    double least_time[WF_ARITHMETIC_BOUND + 1];
} wf_rated_group;

typedef struct {
    wf_place by;
    uint32_t why, buffer;
    bool is_wait; /* `by` is the call in which the program waited */
    double times;
} wf_loop_obstacle;

/* Submissions that were fused or tiled together, or that were not. Those that were not for one
 * reason, with no other submission to blame, share an entry. */
typedef struct {
    uint32_t device, example;
    bool is_tiling, is_recorded, is_applied;
    WF_ARRAY(uint32_t) names;
    WF_ARRAY(wf_loop_obstacle) obstacles; /* sorted by `times` */
    double times, submissions, bytes;
} wf_loop_entry;

typedef struct {
    wf_run_gradient tape;
    double runs, time[WF_PHASES], steps[WF_PHASES];
    double shared_time; /* of operations with several phases, whose time is divided by bytes */
} wf_gradient_total;

typedef struct {
    wf_run *run;
    WF_ARRAY(wf_cost_use) uses;
    WF_ARRAY(wf_rated_group) groups; /* sorted by time */
    WF_ARRAY(wf_loop_entry) loops;   /* sorted by bytes */
    WF_ARRAY(wf_gradient_total) gradients;
} wf_cost_report;

/* ---- totals.c, which calls the next two. It adds names to the run. */

wf_cost_report wf_cost_report_make(wf_run *run);
void wf_cost_report_free(wf_cost_report *report);

/* ---- rates.c */

void wf_find_rates(wf_cost_report *report);

/* What limits the group for most of its time, and the fraction of that limit that it reached. */
wf_bound wf_bound_of(const wf_rated_group *group);
double wf_share_of_limit(const wf_rated_group *group);
extern const char *const wf_bound_words[WF_ARITHMETIC_BOUND + 1];

/* Such as "live" or "fused and tiled". */
const char *wf_manner_of(const wf_rated_group *group);

/* The bandwidth with the largest data, and the highest with data of at least about this size. */
double wf_memory_bandwidth(const wf_run_limits *limits);
double wf_best_bandwidth(const wf_run_limits *limits, double bytes);

static inline bool wf_has_limits(const wf_run_limits *limits)
{
    return limits && limits->count && limits->flops[0] >= 1 && limits->flops[1] >= 1;
}

/* ---- loops.c */

void wf_find_loops(wf_cost_report *report);

/* ---- text.c and json.c. These add to the text report, to the report as JSON, and to the data of
 * the page. The last two write keys, each with the comma before it. */

void wf_write_costs(FILE *out, wf_run *run);
void wf_write_costs_json(FILE *out, wf_run *run);
void wf_write_costs_for_page(FILE *out, const wf_run *run);

#endif

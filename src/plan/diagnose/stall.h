/* The option `stall`: a watchdog thread that notices when nothing makes progress, and prints what
 * each unfinished node waits for. */
#ifndef WF_PLAN_DIAGNOSE_STALL_H
#define WF_PLAN_DIAGNOSE_STALL_H

#include "plan/planner.h"
#include "util/text.h"

typedef struct wf_stall_watch wf_stall_watch;

/* Call the start before the first submission. If the context is not watched, *started stays NULL,
 * which the stop accepts. */
weft_status wf_stall_watch_start(wf_planner *planner, wf_stall_watch **started);
void wf_stall_watch_stop(wf_stall_watch *watch);

/* The nanoseconds without progress that make a stall, or 0 if the context is not watched. Under
 * stall=auto only waits for other ranks count, so a context without MPI is not watched. */
static inline int64_t wf_stall_limit(const wf_planner *planner)
{
    return planner->options.stall == WF_AUTOMATIC ? planner->extension.patience
                                                  : planner->options.stall;
}

/* In stall_report.c, under the graph's lock. Appends whole lines to the report. Under stall=auto it
 * appends none, unless the context waits for other ranks and has no work of its own that could go
 * on. */
void wf_stall_report(const wf_planner *planner, wf_text *report);

#endif

/* The option `stall`: a thread that watches for progress, and says who waits for what. */
#ifndef WF_PLAN_STALL_H
#define WF_PLAN_STALL_H

#include "plan/planner.h"
#include "util/text.h"

typedef struct wf_stall_watch wf_stall_watch;

/* Before the first submission. Without the option *started stays NULL, which the stop ignores. */
weft_status wf_stall_watch_start(wf_planner *planner, wf_stall_watch **started);
void wf_stall_watch_stop(wf_stall_watch *watch);

/* stall_report.c. Under the lock. Adds whole lines. */
void wf_stall_report(const wf_planner *planner, wf_text *report);

#endif

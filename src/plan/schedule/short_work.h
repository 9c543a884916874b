/* Short work: work that the host finishes before another device would have started it. A full
 * estimate would take longer than the work itself. If one of these functions returns true, it has
 * assigned the work to the host. */
#ifndef WF_PLAN_SCHEDULE_SHORT_WORK_H
#define WF_PLAN_SCHEDULE_SHORT_WORK_H

#include "plan/schedule/estimate.h"

/* Takes work that is known or guessed to be short, and whose data is on the host. */
bool wf_take_short_work(wf_query *query);

/* A cheaper test, which needs no query. It takes the same code as the queue's last short work, if
 * the size is no larger. `launch` is NULL for a task. */
bool wf_repeats_short_work(wf_attempt *attempt, const wf_launch *launch);

#endif

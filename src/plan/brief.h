/* Work that the host finishes before another device would have started it. Choosing would take
 * longer than the work. Each of these assigns it to the host if it returns true. */
#ifndef WF_PLAN_BRIEF_H
#define WF_PLAN_BRIEF_H

#include "plan/weigh.h"

bool wf_take_brief_work(wf_question *q);

/* Needs no question: it is the work last taken, and no larger. `launch` is NULL for a task. */
bool wf_repeats_brief_work(wf_attempt *attempt, const wf_launch *launch);

#endif

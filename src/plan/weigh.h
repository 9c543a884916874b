/* When a submission would finish, on one device or shared among several. */
#ifndef WF_PLAN_WEIGH_H
#define WF_PLAN_WEIGH_H

#include "plan/launch.h"

/* Of the runs of short work whose time is known. */
enum { WF_TIMED_ONE_IN = 32 };

/* Fractions of the work, one for each of the lane's choices. Times are nanoseconds from now. */
typedef struct {
    double share[WF_MOST_CHOICES];
    double run, move, finish;
    int32_t only; /* the one device, or -1 */
} wf_choice;

typedef struct {
    wf_attempt *attempt;
    wf_planner *planner;
    wf_lane *lane;
    wf_launch *launch; /* NULL for a task; the planner's slices are still those of the submission */
    const wf_work_size *work;
    int64_t now;
    double ready; /* when its inputs will have been written */
    int32_t dim;  /* along which it is shared */
    double alone[WF_MOST_CHOICES];
} wf_question;

/* The time to bring the data; for a launch, that of its present footprints. */
double wf_move_time(const wf_question *q, uint8_t device);

/* For `ready`. Needs `now`. */
double wf_time_ready(const wf_question *q);

/* Fills in the choice's times. With `given`, the attempt gets its assignments too. */
void wf_weigh(const wf_question *q, wf_choice *choice, wf_assignment *given);

#endif

/* schedule/ chooses the devices of a submission whose queue has several. It adds no nodes: it only
 * sets the attempt's assignments. It may call the launch's measures in plan/, and read memory/,
 * graph/ and device/. Apart from candidates.c, it runs under the graph's lock.
 *
 *   candidates.c     which devices can run the work at all
 *   short_work.c     a shortcut for work that is too short to be worth an estimate
 *   history.c        how long the work takes on each device
 *   estimate.c       when it would finish, on one device or shared among several
 *   divide_range.c   the box of the range that each share is
 *   choice.c         the decision; start here */
#ifndef WF_PLAN_SCHEDULE_ESTIMATE_H
#define WF_PLAN_SCHEDULE_ESTIMATE_H

#include "plan/launch.h"

/* Short work whose speed is known is timed again only once in this many runs. */
enum { WF_TIMED_ONE_IN = 32 };

/* One way to run the work, and its estimated times in nanoseconds. */
typedef struct {
    double share[WF_MAX_CHOICES]; /* the fraction of the work for each of the queue's `choices` */
    double run, move, finish; /* to run it, to move its data, and from now until it has finished */
    int32_t only; /* the index of its one device in the queue's `choices`, or -1 if it is shared */
} wf_choice;

/* What the estimates for one submission start from. They also read `planner->current.slices`, which
 * still are the slices of the submission. */
typedef struct {
    wf_attempt *attempt;
    wf_planner *planner;
    wf_queue *queue;
    wf_launch *launch; /* NULL for a task, a scan or a sort */
    const wf_work_size *work;
    int64_t now;
    double ready;                 /* nanoseconds from now until its inputs will have been written */
    int32_t dim;                  /* the dimension along which a launch is shared */
    double alone[WF_MAX_CHOICES]; /* how long all the work would take on each candidate */
} wf_query;

/* Returns the time to bring the data to the device. For a launch that is the data of its present
 * footprints. */
double wf_move_time(const wf_query *query, uint8_t device);

/* Returns the value for the query's `ready`. Its `now` must be set. */
double wf_time_ready(const wf_query *query);

/* Fills in the choice's times. Unless `given` is NULL, it also writes the choice's assignments
 * there, and counts them in the attempt. */
void wf_estimate_choice(const wf_query *query, wf_choice *choice, wf_assignment *given);

#endif

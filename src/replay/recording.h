/* Recorded submissions. A replay submits them again. */
#ifndef WF_REPLAY_RECORDING_H
#define WF_REPLAY_RECORDING_H

#include "plan/planner.h"

/* A submission with its own copy of all that it points to. */
typedef struct wf_recorded {
    struct wf_recorded *next;
    wf_submission submission;
    weft_task task;
    weft_box range;
} wf_recorded;

/* Zero is empty. */
typedef struct {
    wf_recorded *first, *last;
} wf_recording;

/* Checks and copies a submission. Call without the graph's lock. */
weft_status wf_recording_add(wf_recording *recording, wf_planner *planner,
                             const wf_submission *submission);

/* `priority` is added to each submission's. */
weft_status wf_recording_copy(wf_recording *copy, wf_planner *planner, const wf_recording *original,
                              int32_t priority);

/* Moves all of `more` to the end. */
void wf_recording_append(wf_recording *recording, wf_recording *more);
void wf_recording_free(wf_recording *recording);

/* Nothing is submitted unless every submission passes its checks and can have its device memory. If
 * the host's memory then runs out, the submissions before that one stand. Each gets the
 * policy's priority and events. */
weft_status wf_replay(wf_lane *lane, const wf_recording *recording, const weft_policy *policy,
                      wf_ref *event);

#endif

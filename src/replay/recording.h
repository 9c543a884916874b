/* Recorded submissions, as they were made. */
#ifndef WF_REPLAY_RECORDING_H
#define WF_REPLAY_RECORDING_H

#include "plan/drafts.h"

enum { WF_MOST_RECORDED = 1 << 24 };

/* A submission with its own copy of all that it points to. */
typedef struct {
    uint64_t id; /* rises through a recording */
    bool is_amended;
    wf_submission submission;
    weft_access *accesses; /* the submission's, as `args` are */
    void *args;
    weft_task task;
    weft_box range;
} wf_recorded;

/* Zero is empty. */
typedef struct {
    uint32_t count, capacity;
    wf_recorded **entries;
    wf_stand_ins temporaries;
} wf_recording;

/* ---- Without the graph's lock */

/* Copies a submission, and checks the copy once it names the stand-ins of the sorted list. */
weft_status wf_recorded_make(wf_planner *planner, const wf_submission *submission,
                             const wf_stand_ins *stand_ins, wf_recorded **made);
void wf_recorded_free(wf_recorded *entry);

weft_status wf_recording_add(wf_recording *recording, wf_planner *planner,
                             const wf_submission *submission);

/* Adds all of the original, with temporaries of its own. `priority` is added to each. */
weft_status wf_recording_copy(wf_recording *copy, wf_planner *planner, const wf_recording *original,
                              int32_t priority);

/* The place of the entry with this id, or the count. */
uint32_t wf_recording_find(const wf_recording *recording, uint64_t id);

void wf_recording_free(wf_recording *recording, wf_planner *planner);

/* ---- Under it */

/* Moves all of `more` to the end of a recording in the making, and gives each entry its id. */
weft_status wf_recording_append(wf_recording *recording, wf_planner *planner, wf_draft *draft,
                                wf_recording *more);

/* Ends the draft, and takes its stand-ins over. */
weft_status wf_recording_finish(wf_recording *recording, wf_planner *planner, wf_draft *draft);

#endif

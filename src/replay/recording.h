/* Recordings: lists of submissions as the program made them. */
#ifndef WF_REPLAY_RECORDING_H
#define WF_REPLAY_RECORDING_H

#include "plan/capture.h"

enum { WF_MAX_RECORDED = 1 << 24 };

/* A submission, with its own copy of all the data that it points to. */
typedef struct {
    uint64_t id; /* increases along a recording */
    bool is_amended;
    wf_submission submission;
    /* `submission` points to these copies, through pointers to const. */
    weft_access *accesses;
    void *args;
    weft_box range;
} wf_recorded;

/* A zeroed struct is an empty recording. */
typedef struct {
    uint32_t count, capacity;
    wf_recorded **entries;
    wf_substitutes temporaries;
} wf_recording;

/* ---- Call these without the graph lock. */

/* Copies a submission, replaces its released temporaries by their substitutes, and checks the copy.
 * The list of substitutes must be sorted. */
weft_status wf_recorded_make(wf_planner *planner, const wf_submission *submission,
                             const wf_substitutes *substitutes, wf_recorded **made);
void wf_recorded_free(wf_recorded *entry);

weft_status wf_recording_add(wf_recording *recording, wf_planner *planner,
                             const wf_submission *submission);

/* Adds all submissions of `original` to `copy`, which gets temporaries of its own. `priority` is
 * added to the priority of each submission. */
weft_status wf_recording_copy(wf_recording *copy, wf_planner *planner, const wf_recording *original,
                              int32_t priority);

/* Makes an empty recording a copy that can be amended as the original can. */
weft_status wf_recording_clone(wf_recording *copy, wf_planner *planner,
                               const wf_recording *original);

/* Returns the index of the entry with this id, or the number of entries if there is none. */
uint32_t wf_recording_find(const wf_recording *recording, uint64_t id);

void wf_recording_free(wf_recording *recording, wf_planner *planner);

/* ---- Call these under the graph lock. */

/* Moves all entries of `more` to the end of an open recording, and gives each its id. */
weft_status wf_recording_append(wf_recording *recording, wf_planner *planner,
                                wf_capture_state *capture, wf_recording *more);

/* Ends the capture. The recording takes over the substitutes of its temporaries, and its entries
 * name those from now on. */
weft_status wf_recording_finish(wf_recording *recording, wf_planner *planner,
                                wf_capture_state *capture);

#endif

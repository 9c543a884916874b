/* The boxes that an open recording has read and written so far.
 *
 * Recorded work runs only when it is replayed. Host accesses and live submissions act at once, and
 * so overtake it. If they conflict with the recorded work, the recording thread would not get the
 * order that it wrote. So such calls are refused. */
#ifndef WF_PLAN_RECORDED_BOXES_H
#define WF_PLAN_RECORDED_BOXES_H

#include "plan/planner.h"

/* Protected by the graph's lock. A zeroed one is empty. */
typedef struct {
    void *buffers; /* a tsearch tree with the boxes of each buffer */
    size_t thread_count;
    uint64_t *threads; /* the one that began the recording, and those that have added to it */
    bool has_refused;  /* a call, since the last addition: the program may be giving up */
} wf_recorded_boxes;

/* Under the lock. The open registers the calling thread as one that records. The close is safe even
 * if the open failed. */
weft_status wf_recorded_boxes_open(wf_recorded_boxes *boxes);
void wf_recorded_boxes_close(wf_recorded_boxes *boxes);

/* Without the lock. Adds what the submission touches, unless the recording has ended meanwhile. */
weft_status wf_recorded_boxes_add(wf_recorded_boxes *boxes, wf_planner *planner,
                                  const wf_submission *submission);

/* How many recordings are open in the process, so that a submission usually needs only one load. */
extern _Atomic int64_t wf_open_recordings;

weft_status wf_check_against_recordings_slowly(wf_planner *planner,
                                               const wf_submission *submission);

/* Without the lock. Refuses a live submission that conflicts with a recording of this thread. */
static inline weft_status wf_check_against_recordings(wf_planner *planner,
                                                      const wf_submission *submission)
{
    return WF_UNLIKELY(atomic_load_explicit(&wf_open_recordings, memory_order_relaxed))
               ? wf_check_against_recordings_slowly(planner, submission)
               : WEFT_OK;
}

/* The same check for a get, put or map. The close of the context reports the refusal too, since a
 * program that ignores the status would go on with wrong data. */
weft_status wf_check_host_access_against_recordings(wf_planner *planner, const char *call,
                                                    weft_buffer buffer, weft_mode mode);

#endif

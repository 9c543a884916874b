/* Recordings in the making, as far as they concern the lives of buffers. All under the graph's
 * lock.
 *
 * A buffer is a recording's temporary if it is created and released meanwhile, and nothing but that
 * recording uses it, unless it is distributed. Its handles die as usual, and a buffer that users
 * cannot name stands in. */
#ifndef WF_PLAN_DRAFTS_H
#define WF_PLAN_DRAFTS_H

#include "plan/planner.h"

typedef struct {
    weft_buffer released, stand_in;
} wf_stand_in;

/* Zero is empty. */
typedef struct {
    size_t count, capacity;
    wf_stand_in *of;
} wf_stand_ins;

struct wf_draft {
    wf_draft *next;
    size_t known_count;
    struct wf_known_buffer *known; /* by index */
    wf_stand_ins stand_ins;
};

/* Needs the end only after a success. The end leaves the stand-ins to the caller. */
weft_status wf_draft_begin(wf_planner *planner, wf_draft *draft);
void wf_draft_end(wf_planner *planner, wf_draft *draft);

weft_status wf_draft_note_use(wf_planner *planner, wf_draft *draft, const weft_buffer *handle);

/* Before a buffer that is not wrapped is released. */
weft_status wf_drafts_note_release(wf_planner *planner, const wf_buffer *buffer);

/* Adds a new buffer just like this one, to stand in for it. */
weft_status wf_stand_ins_add(wf_stand_ins *list, wf_planner *planner, const wf_buffer *buffer);
weft_status wf_stand_ins_append(wf_stand_ins *list, wf_stand_ins *more);

/* Releases the buffers too. */
void wf_stand_ins_free(wf_stand_ins *list, wf_planner *planner);

/* These two need no lock. The second takes a sorted list, and points handles at the stand-ins. */
void wf_stand_ins_sort(wf_stand_ins *list);
void wf_stand_ins_apply(const wf_stand_ins *list, weft_access *accesses, size_t count);

#endif

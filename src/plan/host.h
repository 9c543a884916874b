/* The calls that block: host access to buffers, and waits. Without the graph's lock, unless said
 * otherwise. */
#ifndef WF_PLAN_HOST_H
#define WF_PLAN_HOST_H

#include "plan/planner.h"

struct wf_mapping {
    wf_mapping *next; /* older */
    weft_buffer handle;
    wf_ref hold; /* zero for an empty slice */
    uint64_t thread;
    bool is_open; /* else its weft_map is still waiting */
};

/* ---- dense.c */

weft_status wf_get(wf_planner *planner, const weft_buffer *handle, void *dense);
weft_status wf_put(wf_planner *planner, const weft_buffer *handle, const void *dense);

/* ---- access.c */

/* The caller sets the first three. */
typedef struct {
    weft_mode mode;
    bool heeds_refusals;
    bool is_at_home; /* of a wrapped buffer; then there is no view */
    wf_ref node;     /* zero for an empty slice */
    weft_view view;
    weft_box box;
    int64_t element_size;
} wf_hold;

/* The steps of wf_hold_begin. The first two are under the lock. A hold that was planned must be
 * awaited; if that gives a cause, it has been ended. */
weft_status wf_hold_resolve(wf_planner *planner, const weft_buffer *handle, const wf_hold *held,
                            wf_slice *slice);
weft_status wf_hold_plan(wf_planner *planner, const wf_slice *slice, wf_hold *held);
const wf_cause *wf_hold_await(wf_planner *planner, const wf_hold *held);

/* After a failure there is nothing to end. */
weft_status wf_hold_begin(wf_planner *planner, const weft_buffer *handle, wf_hold *held);

/* A hold that ends at once: it brings the data to the host, and tells whether that is spoiled. */
weft_status wf_hold_look(wf_planner *planner, const weft_buffer *handle, wf_hold *held);

weft_status wf_map_slice(wf_planner *planner, const weft_buffer *handle, weft_mode mode,
                         weft_view *view);
weft_status wf_unmap_slice(wf_planner *planner, const weft_buffer *handle);
void wf_unmap_all(wf_planner *planner); /* for a close; tasks may still be running */

/* *node is the hold that did it, or zero if it was refused or had nothing to do. */
weft_status wf_write_back(wf_planner *planner, const weft_buffer *handle, wf_ref *node);

/* ---- release.c */

weft_status wf_release(wf_planner *planner, const weft_buffer *handle);

/* For a close, once all work has finished. */
weft_status wf_write_all_back(wf_planner *planner);

/* ---- wait.c */

weft_status wf_check_may_block(void);

/* Under the lock. Refuses if one of the nodes waits for a map of the calling thread. */
weft_status wf_check_not_held_up(wf_planner *planner, wf_refs *nodes);

/* Takes the lock held, and drops it. Waits for the nodes, unless that would never end. The
 * deadline is by wf_now(). */
weft_status wf_wait_unlocking(wf_planner *planner, wf_refs *nodes, int64_t deadline);

/* These return a refusal to wait or a timeout, and not the outcome of the work. */
weft_status wf_wait_for_lane(wf_lane *lane, int64_t deadline);
weft_status wf_wait_for_all(wf_planner *planner);

#endif

/* host/ has the calls that block the program's thread: get, put, map, release and the waits, and
 * the wait at exit (drain.h). It may call plan/ and the folders below that. Call its functions
 * without the graph's lock, unless their comments say otherwise.
 *
 * The program's access to a buffer is a hold: a node that is ordered like a task, but has no body.
 * The caller waits until the hold's predecessors have finished, touches the data, and ends the
 * hold. Later work that conflicts with it waits until then. */
#ifndef WF_HOST_HOST_H
#define WF_HOST_HOST_H

#include "plan/planner.h"

/* ---- get_put.c */

weft_status wf_get(wf_planner *planner, const weft_buffer *handle, void *dense);
weft_status wf_put(wf_planner *planner, const weft_buffer *handle, const void *dense);

/* ---- hold.c */

/* Call it without the lock before a hold is planned. A hold cannot be taken back. So inside a task,
 * this first waits for all that the hold would follow, which fails if that would never end. */
weft_status wf_hold_prepare(wf_planner *planner, const weft_buffer *handle, weft_mode mode);

/* The caller sets the first three fields. */
typedef struct {
    weft_mode mode;
    bool checks_refusals; /* fail if an unreported refusal would have written the buffer */
    bool is_at_home;      /* use the wrapped memory itself; `view` is then not valid */
    wf_ref node;          /* zero for an empty slice */
    weft_view view;
    weft_box box;
    int64_t element_size;
} wf_hold;

/* The steps of wf_hold_begin. The first two run under the lock. A hold that was planned must be
 * awaited. If the await returns the cause of a failure, it has ended the hold. */
weft_status wf_hold_resolve(wf_planner *planner, const weft_buffer *handle, const wf_hold *held,
                            wf_slice *slice);
weft_status wf_hold_plan(wf_planner *planner, const wf_slice *slice, wf_hold *held);
const wf_cause *wf_hold_await(wf_planner *planner, const wf_hold *held);

/* Plans a hold and waits for it. After a success the caller ends it with wf_graph_end_hold. */
weft_status wf_hold_begin(wf_planner *planner, const weft_buffer *handle, wf_hold *held);

/* Begins a hold and ends it at once. That brings the data to the host, and fails if it is
 * spoiled. */
weft_status wf_hold_probe(wf_planner *planner, const weft_buffer *handle, wf_hold *held);

/* Brings a wrapped buffer's data back to the program's memory. *node is the hold that did it, or
 * zero if it was refused or had nothing to do. */
weft_status wf_write_back(wf_planner *planner, const weft_buffer *handle, wf_ref *node);

/* ---- map.c */

weft_status wf_map_slice(wf_planner *planner, const weft_buffer *handle, weft_mode mode,
                         weft_view *view);
weft_status wf_unmap_slice(wf_planner *planner, const weft_buffer *handle);
void wf_unmap_all(wf_planner *planner); /* for the close of a context; tasks may still be running */

/* ---- release.c */

weft_status wf_release(wf_planner *planner, const weft_buffer *handle);

/* Writes all wrapped buffers back, for the close of a context. All work must have finished. */
weft_status wf_write_all_back(wf_planner *planner);

/* ---- give_back.c */

/* Gives the program back the wrapped memory of those loans that no unfinished submission or map
 * uses. Fails only if the wait is refused or times out. Sets *failure to the reason why some of the
 * memory could not be written, or to NULL. */
weft_status wf_give_back_loans(wf_planner *planner, wf_loan_set loans, int64_t deadline,
                               const wf_cause **failure);

/* Call it after a get, a put, an unmap, or a map that failed, with the `status` of that call. Those
 * calls work on a row-major copy of column-major memory. This drops the copy wherever the memory
 * now belongs to the program, which could make it stale. Returns the first failure. */
weft_status wf_end_host_access(wf_planner *planner, const weft_buffer *handle, weft_status status);

/* Under the lock. Call it for each queue when the context gets its first queue on a device. Loans
 * may not have been recorded until then, so work that no wait has covered is assumed to have used
 * every wrapped buffer that was ever used. *has_assumed is false for the first queue. */
void wf_queue_assume_loans(wf_queue *queue, bool *has_assumed);

/* ---- wait.c */

/* Refuses if the calling thread is inside a task. */
weft_status wf_check_may_block(void);

/* The same, for the calls that a task on one of this planner's workers may make. */
weft_status wf_check_may_wait(const wf_planner *planner);

/* Under the lock. Refuses if one of the nodes waits for a map of the calling thread. */
weft_status wf_check_not_held_up(wf_planner *planner, wf_refs *nodes);

/* Call it with the lock held, which it drops. Waits for the nodes, but refuses a wait that would
 * never end. The deadline is a time of wf_now(). */
weft_status wf_unlock_and_wait(wf_planner *planner, wf_refs *nodes, int64_t deadline);

/* These fail only if the wait is refused or times out. They do not return the outcome of the work.
 * The first two then give wrapped memory back. If that fails, the cause goes to the queue's report,
 * or to *failure. */
weft_status wf_wait_for_queue(wf_queue *queue, int64_t deadline);
weft_status wf_wait_for_event(wf_planner *planner, wf_ref event, int64_t deadline,
                              const wf_cause **failure);
weft_status wf_wait_for_all(wf_planner *planner);

#endif

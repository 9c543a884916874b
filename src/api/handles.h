/* The public entry points. Each checks its handles and arguments, calls a lower layer, and puts its
 * own name before the message of a failure. This folder may call all of libweft, and no other
 * folder of libweft includes its headers.
 *
 * This header has the objects behind the public handles, and what the folder's files share. "The
 * graph lock" is the lock of the context's task graph. Call these functions without it. */
#ifndef WF_API_HANDLES_H
#define WF_API_HANDLES_H

#include <weft.h>

#include "host/drain.h"
#include "host/host.h"
#include "plan/diagnose/stall.h"
#include "replay/replay.h"
#include "util/error.h"

/* Marks the event of a submission that was only recorded. The other bits are the id of the
 * recording's entry. No node's id has this bit. */
#define WF_RECORDED_EVENT (UINT64_C(1) << 63)

/* The lists of queues and graphs are under the graph lock. */
struct weft_context {
    wf_planner planner;
    wf_replays replays;
    weft_queue *queues;
    weft_graph *graphs;
    wf_stall_watch *stall_watch; /* may be NULL */
    wf_drain drain;
};

struct weft_queue {
    uint32_t context_id;
    atomic_bool is_recording;
    _Atomic uint64_t policy_tag; /* see wf_queue_tag; 0 until a call such as weft_with names it */
    wf_queue core;
    /* These four are under the graph lock. */
    wf_recording recording;
    wf_capture_state capture;
    const wf_cause *recording_refusal; /* the first refusal while recording, or NULL */
    weft_queue *next;
    char device[]; /* the text that weft_queue_device returns */
};

typedef struct wf_graph_origin wf_graph_origin;

struct weft_graph {
    uint32_t context_id; /* 0 once it is destroyed */
    uint8_t device;      /* of the queue that recorded it */
    wf_replayable replayable;
    wf_graph_origin *origin; /* NULL unless it is a tangent or an adjoint */
    weft_graph *next, **link;
};

/* ---- handles.c: the registry of open contexts */

/* Gives the context its id. */
weft_status wf_context_register(weft_context *context);
void wf_context_unregister(const weft_context *context);

/* While this lock is held, no context is unregistered. Only the exit of the process needs that. */
void wf_contexts_lock(void);
bool wf_contexts_try_lock(void);
void wf_contexts_unlock(void);

/* Iterates over the open contexts, under that lock. *place starts at 0. Returns NULL after the
 * last. */
weft_context *wf_context_next(uint32_t *place);

/* Returns NULL if the context was closed, or belongs to the parent of a fork. */
weft_context *wf_context_with_id(uint32_t id);

/* Finds the planner of a buffer's context, or refuses the handle. */
static inline weft_status wf_find_planner(const weft_buffer *handle, wf_planner **planner)
{
    weft_context *const context = wf_context_with_id(handle->context_);
    if (!context)
        return wf_handle_refuse(NULL, handle);
    *planner = &context->planner;
    return WEFT_OK;
}

/* The handle carries the status and the saved message. A slice that failed still names its buffer,
 * so that a refused submission on the slice can mark that buffer as not written. */
static inline weft_buffer wf_failed_handle(weft_buffer handle, weft_status status)
{
    handle.status = status;
    handle.lo_ = wf_message_save();
    return handle;
}

bool wf_context_is_open(const weft_context *context);

/* These refuse a handle that is NULL or dead. For NULL, the message also says why this thread last
 * failed to create a handle of that kind. */
weft_status wf_context_check(const weft_context *context);
weft_status wf_queue_check(const weft_queue *queue);
weft_status wf_graph_check(const weft_graph *graph);

typedef enum { WF_CONTEXT_HANDLE, WF_QUEUE_HANDLE, WF_GRAPH_HANDLE } wf_handle_kind;

/* Saves the thread's message as the reason for a NULL handle, and returns NULL. */
void *wf_null_handle(wf_handle_kind kind, const weft_context *context);

/* The context in which this thread last failed to create a queue, or NULL. */
weft_context *wf_context_without_queue(void);

/* Puts the function's name before the message of a failure. */
static inline weft_status wf_prefix_message(const char *function, weft_status status)
{
    if (status != WEFT_OK)
        wf_set_message("%s: %s", function, wf_message());
    return status;
}

/* ---- context.c */

/* The slot `open` of weft_services_. */
weft_context *wf_context_open_extended(const weft_extension_ *extension, const char *options,
                                       int *argc, char **argv);

/* ---- policy.c */

/* Takes the policy that weft_with left for this queue, and checks it. Leaves *policy alone if there
 * is none. The policy stays valid until the thread's next weft_with. */
weft_status wf_policy_take(const weft_queue *queue, const weft_policy **policy);

/* Takes the count that weft_up_to left for this queue, and returns whether there was one. If
 * nothing takes it, wf_policy_take refuses the submission. */
bool wf_count_take(const weft_queue *queue, weft_buffer *count);

/* A number that identifies the queue. It is never 0 and, unlike an address, never reused. */
uint64_t wf_queue_tag(weft_queue *queue);

/* ---- derivative.c */

void wf_graph_origin_free(wf_graph_origin *origin);
weft_status wf_check_duals(const weft_dual *inputs, size_t input_count, const weft_dual *outputs,
                           size_t output_count);

/* For a graph that has an origin, under its own lock. */
weft_status wf_amend_derived(weft_graph *graph, uint64_t id, const wf_submission *submission);

/* ---- graph.c */

/* Adds an empty graph to the context. Returns NULL, and sets no message, if there is no memory. */
weft_graph *wf_graph_new(weft_context *context);

/* Drops the recorded graph's lock. A task's body that ran during the call may have destroyed the
 * graph, and the outermost call then frees it. */
void wf_graph_leave(weft_graph *graph);

/* Appends `more` to the queue's recording, if `status`, the result of making `more`, is WEFT_OK.
 * Frees `more` in any case. */
weft_status wf_queue_record(weft_queue *queue, wf_recording *more, weft_status status,
                            wf_ref *event);

/* Moves what the queue has recorded to *recording. If `recording` is NULL it is dropped instead,
 * and the queue need not be recording. */
weft_status wf_queue_end_recording(weft_queue *queue, wf_recording *recording);

/* The first returns whether this thread has called weft_amend for the submission. Only then may the
 * second be called. */
bool wf_amendment_take(const weft_queue *queue);
weft_status wf_amend(const weft_queue *queue, const wf_submission *submission, wf_ref *event);

/* ---- section.c */

weft_buffer wf_slice_of_section(weft_buffer buffer, const weft_box *box);

/* ---- sequences.c */

/* Records or submits a task or a pattern for which wf_has_skipping_slice is true. */
weft_status wf_submit_staged(weft_queue *queue, const wf_submission *submission, wf_ref *event);

/* ---- submit.c */

/* Saves the thread's message for the next wait to report. If `queue` is NULL, the refusal goes to a
 * context: that with the given id, else that of a buffer, else wf_context_without_queue(). */
void wf_note_refusal(weft_queue *queue, weft_status status, const weft_access *accesses,
                     size_t count, uint32_t context_id);
/* Notes the refusal of a submission, and returns the event that carries it. */
weft_event wf_refuse(weft_queue *queue, const wf_submission *submission, weft_status status);

/* ---- event.c */

/* Finds the event's planner. Leaves *planner alone if the event has no node, because it is zeroed
 * or its submission was refused. */
weft_status wf_event_look_up(weft_event event, wf_planner **planner);
/* The status of a finished event. Also sets the thread's message. `planner` may be NULL. */
weft_status wf_event_outcome(weft_event event, wf_planner *planner);

/* Converts a time limit in seconds from now to a time of wf_now(), or to WF_FOREVER. */
weft_status wf_find_deadline(double seconds, int64_t *deadline);

/* ---- queue.c */

/* The queue must have been removed from its context's list. */
void wf_queue_free(weft_queue *queue);

#endif

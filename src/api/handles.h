/* The objects behind the public handles, and the register of living contexts. */
#ifndef WF_API_HANDLES_H
#define WF_API_HANDLES_H

#include <weft.h>

#include "plan/host.h"
#include "plan/stall.h"
#include "replay/replay.h"
#include "util/error.h"

/* Set in the id of an event that was only recorded, beside that of its entry. No node has it. */
#define WF_RECORDED_EVENT (UINT64_C(1) << 63)

/* The lists are under the graph's lock. */
struct weft_context {
    wf_planner planner;
    wf_replays replays;
    weft_queue *queues;
    weft_graph *graphs;
    wf_stall_watch *stall_watch; /* may be NULL */
};

struct weft_queue {
    uint32_t context_id;
    atomic_bool is_recording;
    _Atomic uint64_t policy_tag; /* 0 until weft_with or weft_amend is used on it */
    wf_lane lane;
    /* Under the graph's lock. */
    wf_recording recording;
    wf_draft draft;
    const wf_cause *recording_refusal;
    weft_queue *next;
    char device[]; /* as weft_queue_device gives it */
};

struct weft_graph {
    uint32_t context_id; /* 0 once it is destroyed */
    wf_replayable own;
    weft_graph *next, **link;
};

/* Gives the context its id. */
weft_status wf_context_register(weft_context *context);
void wf_context_unregister(const weft_context *context);

/* NULL for one that was closed, or is the parent's after a fork. */
weft_context *wf_context_with_id(uint32_t id);

bool wf_context_is_open(const weft_context *context);

/* These refuse a dead handle, and for NULL recall why its constructor failed on this thread. */
weft_status wf_context_check(const weft_context *context);
weft_status wf_queue_check(const weft_queue *queue);
weft_status wf_graph_check(const weft_graph *graph);

typedef enum { WF_CONTEXT_HANDLE, WF_QUEUE_HANDLE, WF_GRAPH_HANDLE } wf_handle_kind;

/* Keeps the thread's message as the reason for a NULL handle, and returns NULL. */
void *wf_null_handle(wf_handle_kind kind, const weft_context *context);

/* The context in which this thread last failed to create a queue, or NULL. */
weft_context *wf_context_without_queue(void);

/* Puts the function's name before the message of a failure. */
static inline weft_status wf_blame(const char *function, weft_status status)
{
    if (status != WEFT_OK)
        wf_say("%s: %s", function, wf_message());
    return status;
}

/* context.c. As `open` in weft_services_. */
weft_context *wf_context_open_extended(const weft_extension_ *extension, const char *options,
                                       int *argc, char **argv);

/* policy.c. Takes what weft_with left for this submission, or NULL. It lasts until the thread's
 * next weft_with. */
weft_status wf_policy_take(const weft_queue *queue, const weft_policy **policy);

/* Never 0, and never that of another queue, living or not. */
uint64_t wf_queue_tag(weft_queue *queue);

/* graph.c. Adds `more`, and frees it, to the queue's recording. `status` is that of making it. */
weft_status wf_queue_record(weft_queue *queue, wf_recording *more, weft_status status,
                            wf_ref *event);

/* Without `recording`, what the queue has recorded is dropped, if anything. */
weft_status wf_queue_end_recording(weft_queue *queue, wf_recording *recording);

/* Whether weft_amend came before this submission. If so, the second may follow. */
bool wf_amendment_take(const weft_queue *queue);
weft_status wf_amend(const weft_queue *queue, const wf_submission *submission, wf_ref *event);

/* submit.c. Keeps the thread's message for the next wait. Without a queue, the refusal goes to the
 * context that the id, the buffers or this thread point to. */
void wf_note_refusal(weft_queue *queue, weft_status status, const weft_access *accesses,
                     size_t count, uint32_t context_id);
weft_event wf_refuse(weft_queue *queue, const wf_submission *submission, weft_status status);

/* queue.c. *planner stays NULL for an event that has no node: a zeroed or a refused one. */
weft_status wf_event_look_up(weft_event event, wf_planner **planner);
weft_status wf_event_outcome(weft_event event, wf_planner *planner);

/* It must be off its list. */
void wf_queue_free(weft_queue *queue);

#endif

/* The planner's side of the extension interface, which libweft-mpi uses. The extension breaks a
 * submission that names a distributed buffer into local pieces and external operations.
 * <weft/detail/extension.h> describes both tables of callbacks. The planner calls the extension's
 * `submit` on the submitting thread, without the graph's lock.
 *
 * Call these functions without that lock, unless their comments say otherwise. */
#ifndef WF_PLAN_EXTENSION_H
#define WF_PLAN_EXTENSION_H

#include "plan/launch.h"

/* The payload of the hold that stands for an external operation. It has its own copy of the route
 * and the name, because it outlasts the operation. */
typedef struct {
    wf_external_op op;
    weft_route_ route;
    char name[];
} wf_external_node;

/* A submission that has been handed to the extension. */
typedef struct {
    weft_call_ public_call; /* the part that the extension sees */
    wf_queue *queue;
    const wf_submission *submission;
    bool is_complete; /* `nodes` has a single piece, which stands for the whole submission */
    wf_refs nodes;    /* the pieces and external operations so far */
    wf_launch launch;
    weft_operand_ *more_operands; /* replaces `operands` if that is too small */
    weft_operand_ operands[WF_MAX_PARAMETERS];
    weft_subscript_ subscripts[WF_MAX_PARAMETERS * WEFT_MAX_RANK];
} wf_call;

static inline wf_call *wf_call_of(weft_call_ *public_call)
{
    return WF_CONTAINER(public_call, wf_call, public_call);
}

/* ---- extension.c */

/* Replaces wf_submit_locally for a submission that names a distributed buffer. */
weft_status wf_extension_submit(wf_queue *queue, const wf_submission *submission, wf_ref *event);

/* These two run under the lock. Call the first before each node that the call adds directly, and
 * not as a piece. `urgency` is added to the node's priority. */
weft_status wf_call_prepare(const wf_call *call, int32_t urgency);
weft_status wf_operand_describe(const wf_planner *planner, const wf_slice *slice,
                                weft_operand_ *operand);

/* The rest implement the slots of weft_services_ that have similar names. */
weft_status wf_call_examine(weft_call_ *public_call);
void wf_call_reach(const weft_call_ *public_call, const int64_t *at, weft_reach_ *reaches);
weft_status wf_call_footprints(weft_call_ *public_call, const weft_box *range, weft_box *boxes);
weft_status wf_call_add_piece(weft_call_ *public_call, const weft_piece_ *piece);

/* ---- external.c */

weft_status wf_call_add_external(weft_call_ *public_call, weft_external_ *operation,
                                 const char *name, const weft_access *accesses, size_t count,
                                 bool on_device);
void wf_external_finish(weft_external_ *operation, weft_status status, int code);

#endif

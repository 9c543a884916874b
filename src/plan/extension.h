/* Submissions that name a distributed buffer, which the context's extension breaks into pieces.
 * Without the graph's lock. */
#ifndef WF_PLAN_EXTENSION_H
#define WF_PLAN_EXTENSION_H

#include "plan/launch.h"

/* The payload of an outside operation's hold. It outlasts the operation. */
typedef struct {
    wf_outside_op op;
    weft_route_ route;
    char name[];
} wf_outside_node;

/* A submission in the extension's hands. */
typedef struct {
    weft_call_ seen;
    wf_lane *lane;
    const wf_submission *submission;
    bool is_complete; /* its only piece is in `nodes`, and stands for it */
    wf_refs nodes;
    wf_launch launch;
    weft_operand_ *spilled; /* for more than `operands` holds */
    weft_operand_ operands[WF_MAX_PARAMETERS];
    weft_subscript_ subscripts[WF_MAX_PARAMETERS * WEFT_MAX_RANK];
} wf_call;

static inline wf_call *wf_call_of(weft_call_ *seen)
{
    return WF_CONTAINER(seen, wf_call, seen);
}

/* ---- extension.c. weft_services_ describes the last three. */

/* In place of wf_submit_here. */
weft_status wf_extension_submit(wf_lane *lane, const wf_submission *submission, wf_ref *event);

/* These two are under the lock. The first comes before each node of the call's own. */
weft_status wf_call_prepare(const wf_call *call, int32_t urgency);
void wf_operand_describe(const wf_planner *planner, const wf_slice *slice, weft_operand_ *operand);

weft_status wf_call_examine(weft_call_ *seen);
weft_status wf_call_footprints(weft_call_ *seen, const weft_box *range, weft_box *boxes);
weft_status wf_call_add_piece(weft_call_ *seen, const weft_piece_ *piece);

/* ---- outside.c */

weft_status wf_call_add_outside(weft_call_ *seen, weft_outside_ *operation, const char *name,
                                const weft_access *accesses, size_t count, bool on_device);
void wf_outside_finish(weft_outside_ *operation, weft_status status, int code);

#endif

/* Tells a trace what submissions cost: their source, their bytes and their operations. Call these
 * only while a trace is written. */
#ifndef WF_PLAN_DIAGNOSE_COSTS_H
#define WF_PLAN_DIAGNOSE_COSTS_H

#include "plan/launch.h"
#include "trace/costs.h"

/* ---- These need no lock. */

wf_traced_name wf_traced_name_of(const wf_submission *submission);

/* The bytes of operand k of a kernel that iterations read, or that they write. */
double wf_operand_bytes(const wf_kernel *kernel, uint32_t k, const weft_box *footprint,
                        const weft_box *range);

/* ---- Under the graph's lock. */

/* Returns the part for one whole submission, without its bytes. A kernel runs over `range`, on
 * `device`. */
wf_cost_part wf_cost_of_submission(wf_planner *planner, const wf_submission *submission,
                                   const weft_box *range, uint8_t device);

/* Gives the node its cost, before the node is committed. The first is for each chunk of a launch,
 * after wf_offer_to_backlog. The second is for a task, a merge, a scan or a sort, which have a cost
 * only as steps of a gradient. */
void wf_trace_launch_cost(wf_attempt *attempt, const wf_launch *launch, wf_op *op);
void wf_trace_cost_in_gradient(const wf_attempt *attempt, const wf_op *op);

/* This one may be called with no trace. */
static inline void wf_trace_step_cost(const wf_attempt *attempt, const wf_op *op)
{
    if (WF_UNLIKELY(attempt->submission->gradient))
        wf_trace_cost_in_gradient(attempt, op);
}

#endif

/* Plans scans and sorts. Each is a single node, which uses whole slices and a temporary buffer. */
#ifndef WF_PLAN_PATTERN_H
#define WF_PLAN_PATTERN_H

#include "plan/attempt.h"

/* Returns the name of the public function. */
const char *wf_pattern_name(const wf_pattern *pattern);

/* The next three run under the graph's lock, once the submission's slices are resolved. */
weft_status wf_pattern_check(const wf_submission *submission, const wf_slice *slices);
weft_status wf_plan_pattern(wf_attempt *attempt);

/* Runs the retry action WF_COMPILE_PATTERN, and drops the lock meanwhile. */
weft_status wf_pattern_compile(const wf_attempt *attempt);

/* Without the lock, for a replay's operation that is not a node. Compiles if need be, and fills in
 * all of *op but its name and its addresses. */
weft_status wf_pattern_prepare(wf_gpu *gpu, const wf_submission *submission, const wf_slice *slices,
                               wf_pattern_op *op, int64_t *scratch_size);

/* Sets the operation's addresses: those of the slices, followed by that of the scratch memory. */
void wf_pattern_bind(wf_pattern_op *op, char *const *addresses);

#endif

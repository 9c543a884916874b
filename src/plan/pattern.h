/* Scans and sorts: one node on whole slices and on a temporary buffer. */
#ifndef WF_PLAN_PATTERN_H
#define WF_PLAN_PATTERN_H

#include "plan/steps.h"

/* That of the public function. */
const char *wf_pattern_name(const wf_pattern *pattern);

/* The rest is under the graph's lock, with the submission's slices resolved. */
weft_status wf_pattern_check(const wf_submission *submission, const wf_slice *slices);
weft_status wf_plan_pattern(wf_attempt *attempt);

/* The errand WF_COMPILE_PATTERN. Drops the lock meanwhile. */
weft_status wf_pattern_compile(const wf_attempt *attempt);

/* Without the lock, for an operation that is no node: all but its name and its addresses. */
weft_status wf_pattern_prepare(wf_gpu *gpu, const wf_submission *submission, const wf_slice *slices,
                               wf_pattern_op *op, int64_t *scratch_size);

/* The addresses are those of the slices, and then that of the scratch memory. */
void wf_pattern_bind(wf_pattern_op *op, char *const *addresses);

#endif

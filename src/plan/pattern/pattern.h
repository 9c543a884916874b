/* Plans scans, sorts and compactions. Each is a single node, which uses whole slices and a
 * temporary buffer. */
#ifndef WF_PLAN_PATTERN_PATTERN_H
#define WF_PLAN_PATTERN_PATTERN_H

#include "plan/attempt.h"

/* The accesses of a compaction, of which the last is optional. */
enum {
    WF_COMPACT_TO,
    WF_COMPACT_FROM,
    WF_COMPACT_FLAGS,
    WF_COMPACT_TOTAL,
    WF_COMPACT_LIMIT,
    WF_MAX_PATTERN_SLICES
};

/* These refuse a slice that does not hold integers, and one that is not one integer of 32 or 64
 * bits. `role` names the slice in the message. */
weft_status wf_check_integers(const wf_slice *slice, const char *role);
weft_status wf_check_count(const wf_slice *slice, const char *role);

/* Refuses a slice whose rank is not 1. */
weft_status wf_check_vector(const wf_slice *slice);

/* Refuses an operator that does not exist, or that the slice's elements do not have. */
weft_status wf_check_operator(weft_operator how, const wf_slice *slice);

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

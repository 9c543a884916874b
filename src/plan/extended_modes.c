#include "plan/extended_modes.h"

#include <inttypes.h>

#define MAX_SCRATCH (UINT64_C(1) << 56)

weft_status wf_resolve_extended_mode(wf_planner *planner, const weft_access *access,
                                     wf_slice *slice)
{
    planner->current.has_extended_modes = true;
    if (access->mode != WEFT_SCRATCH_) {
        WF_TRY(wf_planner_resolve(planner, &access->buffer, slice));
        return wf_slice_check(slice, access->mode == WEFT_COMMUTE_ ? WEFT_UPDATE : access->mode,
                              false);
    }
    if (access->buffer.hi_ > MAX_SCRATCH)
        return wf_invalid("it asks for %" PRIu64 " bytes of scratch, and the limit is 2^56",
                          access->buffer.hi_);
    /* The slice stays empty until the device is known, so it does not affect the choice. */
    *slice = (wf_slice){&planner->no_buffer, &slice->storage, {.rank = 1}, {0}};
    return WEFT_OK;
}

static weft_status plan_on_host(wf_attempt *attempt)
{
    size_t use_count = 0;
    WF_TRY(wf_plan_uses(attempt, &use_count));
    if (attempt->is_prepare_pass)
        return WEFT_OK;
    wf_memberships memberships;
    wf_op *op = NULL;
    WF_TRY(wf_commute_prepare(attempt, use_count, &memberships));
    WF_TRY(wf_add_task(attempt, &op));
    wf_scratch_defer(attempt, op->payload);
    wf_commute_commit(attempt, use_count, &memberships, op);
    return WEFT_OK;
}

/* Work is issued to a stream before it is ready, so on a device commutative updates run in the
 * order of submission, as plain updates do. */
static weft_status plan_on_device(wf_attempt *attempt)
{
    size_t use_count = 0;
    WF_TRY(wf_scratch_lend(attempt));
    WF_TRY(wf_plan_uses(attempt, &use_count));
    return attempt->is_prepare_pass ? WEFT_OK : wf_plan_task(attempt, use_count);
}

weft_status wf_plan_extended_task(wf_attempt *attempt)
{
    if (attempt->device == WF_HOST)
        return plan_on_host(attempt);
    const weft_status status = plan_on_device(attempt);
    wf_scratch_take_back(attempt);
    return status;
}

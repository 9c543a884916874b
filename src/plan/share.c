/* Dividing a launch's range among devices. */
#include <math.h>

#include "plan/launch.h"

weft_box wf_share_of(const wf_launch *launch, int32_t d, double from, double to)
{
    weft_box box = launch->op.range;
    const int64_t extent = wf_box_extent(&box, d);
    const int64_t grain = launch->op.reduces && d == launch->op.cut.dim ? launch->op.cut.step : 1;
    const double grains = (double)wf_divide_up(extent, grain);
    const int64_t start = box.dim[d].lo;
    box.dim[d].lo = start + wf_min(llround(from * grains) * grain, extent);
    if (to < 1)
        box.dim[d].hi = start + wf_min(llround(to * grains) * grain, extent);
    return box;
}

/* Halves that write one box would run one after the other. */
static bool halves_write_apart(wf_launch *launch, int32_t d)
{
    weft_box written[WF_MAX_PARAMETERS];
    const weft_box halves[] = {wf_share_of(launch, d, 0, 0.5), wf_share_of(launch, d, 0.5, 1)};
    if (wf_box_empty(&halves[0]) || wf_box_empty(&halves[1]))
        return false;
    wf_launch_narrow(launch, &halves[0]);
    const uint32_t count = launch->count;
    for (uint32_t k = 0; k < count; k++)
        written[k] = launch->prints[k].box;
    wf_launch_narrow(launch, &halves[1]);
    for (uint32_t k = 0; k < count; k++)
        if (launch->prints[k].mode & WEFT_WRITE && !wf_launch_reduces(launch, k) &&
            wf_box_overlaps(&written[k], &launch->prints[k].box))
            return false;
    return true;
}

/* The outermost that is long enough to keep proportions; for a reduction, whose shares must be
 * consecutive blocks, the outermost with more than one index. */
int32_t wf_share_dimension(wf_launch *launch)
{
    enum { LONG_ENOUGH = 16 };
    const weft_box *const range = &launch->op.range;
    int32_t longest = -1;
    for (int32_t d = 0; d < range->rank; d++) {
        const int64_t extent = wf_box_extent(range, d);
        if (launch->op.reduces && extent > 1)
            return d <= launch->op.cut.dim && halves_write_apart(launch, d) ? d : -1;
        if ((longest < 0 || extent > wf_box_extent(range, longest)) &&
            halves_write_apart(launch, d))
            longest = d;
        if (longest == d && extent >= LONG_ENOUGH)
            break;
    }
    return longest;
}

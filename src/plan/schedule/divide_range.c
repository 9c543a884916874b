/* Divides the range of a launch among devices. */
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

/* If the halves of the range write the same elements, they would run one after the other, and
 * sharing would gain nothing. */
static bool halves_write_apart(wf_launch *launch, int32_t d)
{
    weft_box written[WF_MAX_PARAMETERS];
    const weft_box halves[] = {wf_share_of(launch, d, 0, 0.5), wf_share_of(launch, d, 0.5, 1)};
    if (wf_box_empty(&halves[0]) || wf_box_empty(&halves[1]))
        return false;
    wf_launch_narrow(launch, &halves[0]);
    const uint32_t count = launch->count;
    for (uint32_t k = 0; k < count; k++)
        written[k] = launch->footprints[k].box;
    wf_launch_narrow(launch, &halves[1]);
    for (uint32_t k = 0; k < count; k++)
        if (launch->footprints[k].mode & WEFT_WRITE && !wf_launch_reduces(launch, k) &&
            wf_box_overlaps(&written[k], &launch->footprints[k].box))
            return false;
    return true;
}

/* Prefers the outermost dimension that is long enough to keep the proportions, and otherwise takes
 * the longest. The shares of a reduction must be consecutive blocks, so a reduction can use only
 * the outermost dimension that has more than one index. */
int32_t wf_share_dimension(wf_launch *launch)
{
    enum { LONG_ENOUGH = 16 };
    const weft_box *const range = &launch->op.range;
    int32_t longest = -1;
    for (int32_t d = 0; d < range->rank && !wf_launch_stays_whole(launch); d++) {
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

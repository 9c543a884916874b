#include "tools/trace/analysis/cover.h"

#include <math.h>

void wf_cover_add(wf_cover *cover, double start, double end)
{
    if (end > start)
        WF_PUSH(*cover) = (wf_interval){start, end, 0};
}

static int compare_starts(const void *first, const void *second)
{
    return wf_compare(((const wf_interval *)first)->start, ((const wf_interval *)second)->start);
}

double wf_cover_close(wf_cover *cover)
{
    WF_SORT(*cover, compare_starts);
    uint32_t kept = 0;
    double length = 0;
    for (uint32_t k = 0; k < cover->count; k++) {
        const wf_interval next = cover->at[k];
        if (!kept || next.start > cover->at[kept - 1].end)
            cover->at[kept++] = (wf_interval){next.start, next.start, length};
        wf_interval *const last = &cover->at[kept - 1];
        last->end = fmax(last->end, next.end);
        length = last->before + last->end - last->start;
    }
    cover->count = kept;
    return length;
}

static double length_until(const wf_cover *cover, double time)
{
    uint32_t lo = 0;
    for (uint32_t hi = cover->count; lo < hi;) {
        const uint32_t middle = lo + (hi - lo) / 2;
        if (cover->at[middle].start < time)
            lo = middle + 1;
        else
            hi = middle;
    }
    if (!lo)
        return 0;
    const wf_interval *const last = &cover->at[lo - 1];
    return last->before + fmin(last->end, time) - last->start;
}

double wf_cover_within(const wf_cover *cover, double start, double end)
{
    return length_until(cover, end) - length_until(cover, start);
}

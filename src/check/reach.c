#include "check/reach.h"

typedef struct weft_interval interval;

/* Beyond any extent, and small enough to be added. */
#define FAR (INT64_MAX / 4)

static interval unclipped(const wf_checked_array *array, const weft_reach_ *reaches, int32_t d)
{
    const int64_t first = wf_clamp(reaches[array->first_subscript + (uint32_t)d].first, -FAR, FAR);
    const int64_t second =
        wf_clamp(reaches[array->first_subscript + (uint32_t)d].second, -FAR, FAR);
    if (array->alls >> d & 1)
        return array->shape.dim[d];
    return array->spans >> d & 1 ? (interval){first, second}
                                 : (interval){first - second, first + second + 1};
}

static interval fitted(const wf_checked_array *array, int32_t d, interval named)
{
    const int64_t extent = array->shape.dim[d].hi;
    if (!(array->wraps >> d & 1) || named.hi <= named.lo || (named.lo >= 0 && named.hi <= extent)) {
        const int64_t lo = wf_clamp(named.lo, 0, extent);
        return (interval){lo, wf_clamp(named.hi, lo, extent)};
    }
    if (named.hi - named.lo >= extent)
        return (interval){0, extent};
    const int64_t lo = (named.lo % extent + extent) % extent;
    return (interval){lo, lo + named.hi - named.lo};
}

void wf_named_box(const wf_checked_array *array, const weft_reach_ *reaches, weft_box *box)
{
    box->rank = array->shape.rank;
    for (int32_t d = 0; d < box->rank; d++)
        box->dim[d] = fitted(array, d, unclipped(array, reaches, d));
}

/* A subscript is monotonic in each index, so its extremes are at corners. */
void wf_named_hulls(const wf_checked_launch *launch, const weft_box *range, weft_box *hulls)
{
    weft_reach_ reaches[WF_MOST_SUBSCRIPTS];
    int64_t at[WEFT_MAX_RANK] = {0};
    for (uint32_t corner = 0; corner < 1U << range->rank; corner++) {
        for (int32_t d = 0; d < range->rank; d++)
            at[d] = corner >> d & 1 ? range->dim[d].hi - 1 : range->dim[d].lo;
        launch->kernel->reach(launch->args, at, reaches);
        for (uint32_t k = 0; k < launch->array_count; k++) {
            weft_box here = {.rank = launch->arrays[k].shape.rank};
            for (int32_t d = 0; d < here.rank; d++)
                here.dim[d] = unclipped(&launch->arrays[k], reaches, d);
            if (!corner)
                hulls[k] = here;
            wf_box_enclose(&hulls[k], &here);
        }
    }
    for (uint32_t k = 0; k < launch->array_count; k++) {
        const wf_checked_array *const array = &launch->arrays[k];
        for (int32_t d = 0; d < array->shape.rank; d++) {
            const interval hull = fitted(array, d, hulls[k].dim[d]);
            hulls[k].dim[d] = hull.hi > array->shape.dim[d].hi ? array->shape.dim[d] : hull;
        }
    }
}

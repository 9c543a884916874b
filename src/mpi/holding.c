#include "mpi/holding.h"

/* Room for a halo is made at once where it costs under 2%, which spares moving the block later. */
enum { WIDEST_FREE_HALO = 4, BLOCK_PER_FREE_HALO = 128 };

/* Each new pitch moves the block, so accesses that keep wandering get whole rows. */
enum { MOST_REFOLDS = 6 };

typedef struct weft_interval interval;

static int64_t length_of(interval some)
{
    return some.hi - some.lo;
}

static interval hull_of(interval a, interval b)
{
    return !length_of(a) ? b : (interval){wf_min(a.lo, b.lo), wf_max(a.hi, b.hi)};
}

static int64_t gap_between(interval a, interval b)
{
    return wf_max(a.lo, b.lo) - wf_min(a.hi, b.hi);
}

/* Whether all their indices differ modulo the pitch. `upper` may be empty. */
static bool fits(interval lower, interval upper, int64_t pitch)
{
    if (!length_of(upper))
        return length_of(lower) <= pitch;
    const int64_t place = (upper.lo - lower.lo) % pitch;
    return place >= length_of(lower) && place + length_of(upper) <= pitch;
}

/* The upper interval ends up some rows later, just before the lower one starts again. The more rows
 * that is, the shorter they are; with one, they are as long as the hull and it always fits. */
static int64_t least_pitch(interval lower, interval upper)
{
    if (!length_of(upper))
        return length_of(lower);
    const int64_t hull = upper.hi - lower.lo;
    int64_t rows = hull / (length_of(lower) + length_of(upper));
    while (!fits(lower, upper, wf_divide_up(hull, rows)))
        rows--;
    return wf_divide_up(hull, rows);
}

void wf_holding_start(wf_holding *holding, const wf_grid *grid, const weft_box *block)
{
    *holding = (wf_holding){.near = *block, .far.rank = block->rank};
    for (int32_t d = 0; d < grid->dims; d++) {
        interval *const near = &holding->near.dim[d];
        const int64_t spare = wf_min(length_of(*near) / BLOCK_PER_FREE_HALO, WIDEST_FREE_HALO);
        *near = (interval){wf_max(near->lo - spare, 0), wf_min(near->hi + spare, grid->extent[d])};
        holding->pitch[d] = wf_max(length_of(*near), 1);
    }
}

static bool extend_along(wf_holding *holding, int32_t d, interval more, int64_t extent)
{
    interval *const near = &holding->near.dim[d];
    interval *const far = &holding->far.dim[d];
    if ((more.lo >= near->lo && more.hi <= near->hi) || (more.lo >= far->lo && more.hi <= far->hi))
        return false;
    if (!length_of(*near) || gap_between(*near, more) <= length_of(more))
        *near = hull_of(*near, more);
    else
        *far = hull_of(*far, more);
    if (length_of(*far) && gap_between(*near, *far) <= 0) {
        *near = hull_of(*near, *far);
        *far = (interval){0, 0};
    }
    const bool is_far_lower = length_of(*far) && far->lo < near->lo;
    const interval lower = is_far_lower ? *far : *near;
    const interval upper = is_far_lower ? *near : *far;
    if (d && !fits(lower, upper, holding->pitch[d]))
        holding->pitch[d] =
            ++holding->refolds[d] > MOST_REFOLDS ? extent : least_pitch(lower, upper);
    return true;
}

bool wf_holding_extend(wf_holding *holding, const wf_grid *grid, const weft_box *box)
{
    bool has_changed = false;
    for (int32_t d = 0; d < grid->dims; d++)
        has_changed |= extend_along(holding, d, box->dim[d], grid->extent[d]);
    return has_changed;
}

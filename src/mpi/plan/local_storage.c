#include "mpi/plan/local_storage.h"

/* Room for a halo is reserved at the start if it costs under 2%. That avoids moving the block
 * later. */
enum { WIDEST_FREE_HALO = 4, BLOCK_PER_FREE_HALO = 128 };

/* Each change of a pitch moves the block in memory. After this many changes, rows get their full
 * length. */
enum { MAX_REFOLDS = 6 };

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

/* Whether all indices of the two intervals differ modulo the pitch. `upper` may be empty. */
static bool fits(interval lower, interval upper, int64_t pitch)
{
    if (!length_of(upper))
        return length_of(lower) <= pitch;
    const int64_t place = (upper.lo - lower.lo) % pitch;
    return place >= length_of(lower) && place + length_of(upper) <= pitch;
}

/* Finds a short pitch at which both intervals fit. The upper interval then lies some rows later,
 * just before the lower interval starts again. More rows in between give a shorter pitch. With
 * one row, the pitch is the length of the hull, which always fits. */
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

void wf_local_storage_init(wf_local_storage *storage, const wf_grid *grid, const weft_box *block)
{
    *storage = (wf_local_storage){.near = *block, .far.rank = block->rank};
    for (int32_t d = 0; d < grid->dims; d++) {
        interval *const near = &storage->near.dim[d];
        const int64_t spare = wf_min(length_of(*near) / BLOCK_PER_FREE_HALO, WIDEST_FREE_HALO);
        *near = (interval){wf_max(near->lo - spare, 0), wf_min(near->hi + spare, grid->extent[d])};
        storage->pitch[d] = wf_max(length_of(*near), 1);
    }
}

static bool extend_along(wf_local_storage *storage, int32_t d, interval more, int64_t extent)
{
    interval *const near = &storage->near.dim[d];
    interval *const far = &storage->far.dim[d];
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
    if (d && !fits(lower, upper, storage->pitch[d]))
        storage->pitch[d] =
            ++storage->refolds[d] > MAX_REFOLDS ? extent : least_pitch(lower, upper);
    return true;
}

bool wf_local_storage_extend(wf_local_storage *storage, const wf_grid *grid, const weft_box *box)
{
    bool has_changed = false;
    for (int32_t d = 0; d < grid->dims; d++)
        has_changed |= extend_along(storage, d, box->dim[d], grid->extent[d]);
    return has_changed;
}

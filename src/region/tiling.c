#include "region/tiling.h"

void wf_tiling_start(wf_tiling *tiling, const weft_box *range)
{
    tiling->range = *range;
    tiling->total = 1;
    tiling->reversed = false;
    for (int32_t d = 0; d < range->rank; d++) {
        tiling->dim[d].head = tiling->dim[d].step = wf_box_extent(range, d);
        tiling->dim[d].count = 1;
    }
}

static void set_count(wf_tiling *tiling, int32_t d, int64_t count)
{
    tiling->total = tiling->total / tiling->dim[d].count * count;
    tiling->dim[d].count = count;
}

void wf_tiling_cut(wf_tiling *tiling, int32_t d, int64_t head, int64_t step)
{
    tiling->dim[d].head = head;
    tiling->dim[d].step = step;
    set_count(tiling, d,
              1 + wf_divide_up(wf_max(wf_box_extent(&tiling->range, d) - head, 0), step));
}

static struct weft_interval interval_of(const wf_tiling *tiling, int32_t d, int64_t index)
{
    struct weft_interval interval = tiling->range.dim[d];
    const int64_t second = interval.lo + tiling->dim[d].head;
    if (index > 0)
        interval.lo = second + (index - 1) * tiling->dim[d].step;
    if (index < tiling->dim[d].count - 1)
        interval.hi = second + index * tiling->dim[d].step;
    return interval;
}

void wf_tiling_trim(wf_tiling *tiling, int32_t d)
{
    const struct weft_interval last = interval_of(tiling, d, tiling->dim[d].count - 1);
    if (tiling->dim[d].count > 1 && last.hi - last.lo < tiling->dim[d].step / 4)
        set_count(tiling, d, tiling->dim[d].count - 1);
}

bool wf_tiling_halve(wf_tiling *tiling, int32_t d, int64_t grain)
{
    const int64_t step = wf_divide_up(wf_divide_up(tiling->dim[d].step, 2), grain) * grain;
    if (step >= tiling->dim[d].step)
        return false;
    wf_tiling_cut(tiling, d, step, step);
    return true;
}

weft_box wf_tile(const wf_tiling *tiling, int64_t nth)
{
    weft_box tile = tiling->range;
    int64_t rest = tiling->reversed ? tiling->total - 1 - nth : nth;
    for (int32_t d = tile.rank - 1; d >= 0 && tiling->total > 1; d--) {
        tile.dim[d] = interval_of(tiling, d, rest % tiling->dim[d].count);
        rest /= tiling->dim[d].count;
    }
    return tile;
}

weft_box wf_tile_at(const wf_tiling *tiling, double fraction)
{
    weft_box tile = tiling->range;
    for (int32_t d = 0; d < tile.rank; d++) {
        const int64_t last = tiling->dim[d].count - 1;
        tile.dim[d] = interval_of(tiling, d, wf_min((int64_t)(fraction * (double)last), last));
    }
    return tile;
}

/* Finds the dimensions along which a range is best cut into chunks. */
#include "plan/split/chunk_shape.h"

#include <math.h>

/* Long steps along a row are multiples of this, so that chunks start on cache lines. */
enum { ROW_GRAIN = 64 };

int64_t wf_chunk_bytes(const wf_launch *launch)
{
    int64_t bytes = 0;
    for (uint32_t k = 0; k < launch->count; k++) {
        const wf_operand *const operand = &launch->operands[k];
        const int64_t copies = wf_footprint_pieces(&launch->footprints[k]) > 1 ? 2 : 1;
        weft_box room;
        bytes += copies * wf_allocation_bytes(operand->buffer,
                                              wf_footprint_size(&launch->footprints[k], &room));
        if (operand->partials)
            bytes += wf_allocation_bytes(operand->partials, wf_buffer_shape(operand->partials));
    }
    return bytes;
}

int64_t wf_sample_bytes(wf_launch *launch, const wf_tiling *tiling, wf_measure *bytes_of)
{
    int64_t most = 0;
    for (int32_t half = 0; half <= 2; half++) {
        const weft_box tile = wf_tile_at(tiling, half / 2.0);
        wf_launch_narrow(launch, &tile);
        most = wf_max(most, bytes_of(launch));
    }
    return most;
}

/* A chunk of a reduction must be consecutive blocks. */
static bool halve_along(const wf_launch *launch, wf_tiling *tiling, int32_t d)
{
    const wf_cut cut = launch->op.cut;
    if (launch->op.reduces)
        return d <= cut.dim && wf_tiling_halve(tiling, d, d == cut.dim ? cut.step : 1);
    const bool is_long_row = d == tiling->range.rank - 1 && tiling->dim[d].step / ROW_GRAIN >= 8;
    return wf_tiling_halve(tiling, d, is_long_row ? ROW_GRAIN : 1);
}

static wf_tiling finest(const wf_launch *launch, wf_tiling tiling)
{
    for (int32_t d = 0; d < tiling.range.rank; d++)
        while (halve_along(launch, &tiling, d))
            continue;
    return tiling;
}

/* Halves along the dimension that leaves the fewest bytes above `fixed`, which every chunk needs
 * anyway. Cutting an outer dimension keeps rows whole, so it wins unless an inner one is clearly
 * better. */
bool wf_halve_chunks(wf_launch *launch, wf_tiling *tiling, int64_t fixed)
{
    const wf_tiling before = *tiling;
    double least = HUGE_VAL;
    for (int32_t d = 0; d < before.range.rank; d++) {
        wf_tiling trial = before;
        if (!halve_along(launch, &trial, d))
            continue;
        const double bytes =
            (double)wf_max(wf_sample_bytes(launch, &trial, wf_launch_bytes) - fixed, 0);
        if (bytes < 0.85 * least) {
            least = bytes;
            *tiling = trial;
        }
        if (launch->op.reduces)
            break;
    }
    return least < HUGE_VAL;
}

int64_t wf_fixed_bytes(wf_launch *launch, const wf_tiling *tiling, wf_measure *bytes_of)
{
    const wf_tiling units = finest(launch, *tiling);
    return wf_sample_bytes(launch, &units, bytes_of);
}

void wf_cut_chunks(wf_launch *launch, wf_tiling *tiling, int64_t wanted)
{
    const int64_t fixed = wf_fixed_bytes(launch, tiling, wf_launch_bytes);
    while (4 * tiling->total <= 3 * wanted && wf_halve_chunks(launch, tiling, fixed))
        continue;
}

void wf_cut_by_option(const wf_launch *launch, wf_tiling *tiling, int64_t iterations)
{
    const int64_t wanted = wf_divide_up(wf_box_volume(&tiling->range), iterations);
    if (wanted <= 1)
        return;
    wf_cut cut = launch->op.reduces ? launch->op.cut : wf_cut_into(&tiling->range, wanted);
    if (launch->op.reduces)
        cut.step *= wf_divide_up(wf_cut_count(cut, &tiling->range), wanted);
    for (int32_t d = 0; d <= cut.dim; d++)
        wf_tiling_cut(tiling, d, d < cut.dim ? 1 : cut.step, d < cut.dim ? 1 : cut.step);
}

double wf_measure_chunks(wf_launch *launch, wf_part *part)
{
    double all = 0;
    part->chunk_bytes = 1; /* Never 0, even for empty footprints, since it is a divisor. */
    part->crosses_boundary = false;
    for (int64_t nth = 0; nth < part->tiling.total; nth++) {
        const weft_box tile = wf_tile(&part->tiling, nth);
        wf_launch_narrow(launch, &tile);
        part->chunk_bytes = wf_max(part->chunk_bytes, wf_chunk_bytes(launch));
        all += (double)wf_launch_bytes(launch);
        for (uint32_t k = 0; k < launch->count && part->reason == WF_STREAMED; k++)
            part->crosses_boundary |= wf_footprint_pieces(&launch->footprints[k]) > 1;
    }
    return all;
}

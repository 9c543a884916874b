#include "region/box.h"

#include "util/error.h"

/* Long steps along a row are multiples of this, so that blocks do not share a cache line. */
enum { ROW_GRAIN = 64 };

weft_status wf_box_check_rank(const weft_box *box, const char *what)
{
    if (box->rank < 0)
        return wf_invalid("%s has an odd number of bounds: weft_span takes pairs", what);
    if (box->rank < 1 || box->rank > WEFT_MAX_RANK)
        return wf_invalid("%s has rank %d, and must have 1 to %d", what, box->rank, WEFT_MAX_RANK);
    return WEFT_OK;
}

void wf_wrap_piece(const weft_box *box, const weft_box *slice, uint32_t nth, weft_box *piece,
                   weft_box *unwrapped)
{
    piece->rank = box->rank;
    if (unwrapped)
        unwrapped->rank = box->rank;
    for (int32_t d = 0; d < box->rank; d++) {
        const int64_t extent = wf_box_extent(slice, d);
        struct weft_interval part = box->dim[d];
        int64_t origin = slice->dim[d].lo;
        if (part.hi > extent) {
            *(nth & 1 ? &part.lo : &part.hi) = extent;
            origin -= nth & 1 ? extent : 0;
            nth >>= 1;
        }
        piece->dim[d] = (struct weft_interval){origin + part.lo, origin + part.hi};
        if (unwrapped)
            unwrapped->dim[d] =
                (struct weft_interval){part.lo - box->dim[d].lo, part.hi - box->dim[d].lo};
    }
}

bool wf_box_adjoins(const weft_box *a, const weft_box *b)
{
    int32_t differing = 0;
    for (int32_t d = 0; d < a->rank; d++) {
        if (a->dim[d].lo == b->dim[d].lo && a->dim[d].hi == b->dim[d].hi)
            continue;
        if (a->dim[d].hi != b->dim[d].lo && b->dim[d].hi != a->dim[d].lo)
            return false;
        differing++;
    }
    return differing == 1;
}

wf_cut wf_cut_into(const weft_box *box, int64_t wanted)
{
    int32_t dim = 0;
    for (; dim < box->rank - 1 && wf_box_extent(box, dim) < wanted; dim++)
        wanted = wf_divide_up(wanted, wf_box_extent(box, dim));
    int64_t step = wf_divide_up(wf_box_extent(box, dim), wanted);
    if (dim == box->rank - 1 && step / ROW_GRAIN >= 4)
        step = wf_divide_up(step, ROW_GRAIN) * ROW_GRAIN;
    return (wf_cut){dim, step};
}

int64_t wf_cut_count(wf_cut cut, const weft_box *box)
{
    int64_t count = wf_divide_up(wf_box_extent(box, cut.dim), cut.step);
    for (int32_t d = 0; d < cut.dim; d++)
        count *= wf_box_extent(box, d);
    return count;
}

int64_t wf_cut_number(wf_cut cut, const weft_box *box, const weft_box *part)
{
    int64_t block = 0;
    for (int32_t d = 0; d <= cut.dim; d++) {
        const int64_t step = d == cut.dim ? cut.step : 1;
        block = block * wf_divide_up(wf_box_extent(box, d), step) +
                (part->dim[d].lo - box->dim[d].lo) / step;
    }
    return block;
}

int64_t wf_cut_run(wf_cut cut, const weft_box *box, int64_t first, int64_t most, weft_box *run)
{
    const int64_t per_line = wf_divide_up(wf_box_extent(box, cut.dim), cut.step);
    const int64_t place = first % per_line;
    const int64_t count = wf_min(most, per_line - place);
    *run = *box;
    run->dim[cut.dim].lo += place * cut.step;
    if (place + count < per_line)
        run->dim[cut.dim].hi = run->dim[cut.dim].lo + count * cut.step;
    int64_t line = first / per_line;
    for (int32_t d = cut.dim - 1; d >= 0; d--) {
        run->dim[d].lo += line % wf_box_extent(box, d);
        run->dim[d].hi = run->dim[d].lo + 1;
        line /= wf_box_extent(box, d);
    }
    return count;
}

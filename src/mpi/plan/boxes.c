/* Lists of boxes, and operations on boxes. All ranks must get the same results, in the same
 * order. */

#include "mpi/support.h"

weft_status wf_boxes_add(wf_boxes *boxes, const weft_box *box)
{
    WF_TRY(wf_list_make_room(boxes));
    boxes->items[boxes->count++] = *box;
    return WEFT_OK;
}

static weft_status add_difference(wf_boxes *boxes, weft_box rest, const weft_box *gone)
{
    for (int32_t d = 0; d < rest.rank; d++) {
        weft_box side = rest;
        side.dim[d].hi = gone->dim[d].lo;
        if (side.dim[d].lo < side.dim[d].hi)
            WF_TRY(wf_boxes_add(boxes, &side));
        side.dim[d] = (struct weft_interval){gone->dim[d].hi, rest.dim[d].hi};
        if (side.dim[d].lo < side.dim[d].hi)
            WF_TRY(wf_boxes_add(boxes, &side));
        rest.dim[d].lo = wf_max(rest.dim[d].lo, gone->dim[d].lo);
        rest.dim[d].hi = wf_min(rest.dim[d].hi, gone->dim[d].hi);
    }
    return WEFT_OK;
}

weft_status wf_boxes_subtract(wf_boxes *boxes, const weft_box *gone)
{
    const size_t before = boxes->count;
    size_t kept = 0;
    for (size_t k = 0; k < boxes->count; k++) {
        if (k < before && wf_box_overlaps(&boxes->items[k], gone))
            WF_TRY(add_difference(boxes, boxes->items[k], gone));
        else if (kept++ != k)
            boxes->items[kept - 1] = boxes->items[k];
    }
    boxes->count = kept;
    return WEFT_OK;
}

weft_box wf_piece_of(const weft_box *footprint, const weft_box *slice, uint32_t nth)
{
    weft_box piece = *footprint;
    for (int32_t d = 0; d < piece.rank; d++) {
        const int64_t extent = wf_box_extent(slice, d);
        if (piece.dim[d].hi <= extent)
            continue;
        piece.dim[d] = nth & 1 ? (struct weft_interval){0, piece.dim[d].hi - extent}
                               : (struct weft_interval){piece.dim[d].lo, extent};
        nth >>= 1;
    }
    return wf_box_shifted(piece, slice, 1);
}

weft_box wf_box_shifted(weft_box box, const weft_box *slice, int64_t sign)
{
    for (int32_t d = 0; d < box.rank; d++) {
        box.dim[d].lo += sign * slice->dim[d].lo;
        box.dim[d].hi += sign * slice->dim[d].lo;
    }
    return box;
}

void wf_point_first(int64_t *at, const weft_box *box)
{
    for (int32_t d = 0; d < WEFT_MAX_RANK; d++)
        at[d] = d < box->rank ? box->dim[d].lo : 0;
}

bool wf_point_next(int64_t *at, const weft_box *box)
{
    return weft_next_row_(at, box, box->rank + 1);
}

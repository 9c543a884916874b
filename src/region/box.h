/* region/ is geometry: boxes, ways to cut them, and trees and maps of them. It knows nothing of
 * buffers, nodes or devices, takes no locks, and may call only util/.
 *
 * A box is a half-open interval of indices in each dimension. The hull of some boxes is the
 * smallest box that contains them all. Boxes that are passed to one function must have the same
 * rank. */
#ifndef WF_REGION_BOX_H
#define WF_REGION_BOX_H

#include <inttypes.h>
#include <stdio.h>

#include "util/basics.h"

static inline int64_t wf_box_extent(const weft_box *box, int32_t d)
{
    return box->dim[d].hi - box->dim[d].lo;
}

static inline bool wf_box_empty(const weft_box *box)
{
    for (int32_t d = 0; d < box->rank; d++)
        if (box->dim[d].hi <= box->dim[d].lo)
            return true;
    return false;
}

/* The volume must be known to fit in 64 bits. */
static inline int64_t wf_box_volume(const weft_box *box)
{
    if (wf_box_empty(box))
        return 0;
    int64_t volume = 1;
    for (int32_t d = 0; d < box->rank; d++)
        volume *= wf_box_extent(box, d);
    return volume;
}

static inline bool wf_box_overlaps(const weft_box *a, const weft_box *b)
{
    for (int32_t d = 0; d < a->rank; d++)
        if (wf_max(a->dim[d].lo, b->dim[d].lo) >= wf_min(a->dim[d].hi, b->dim[d].hi))
            return false;
    return true;
}

static inline bool wf_box_contains(const weft_box *outer, const weft_box *inner)
{
    for (int32_t d = 0; d < outer->rank; d++)
        if (inner->dim[d].lo < outer->dim[d].lo || inner->dim[d].hi > outer->dim[d].hi)
            return false;
    return true;
}

static inline bool wf_box_equal(const weft_box *a, const weft_box *b)
{
    for (int32_t d = 0; d < a->rank; d++)
        if (a->dim[d].lo != b->dim[d].lo || a->dim[d].hi != b->dim[d].hi)
            return false;
    return true;
}

/* Grows `box` to the smallest box that holds `other` too. */
static inline void wf_box_enclose(weft_box *box, const weft_box *other)
{
    for (int32_t d = 0; d < box->rank; d++) {
        box->dim[d].lo = wf_min(box->dim[d].lo, other->dim[d].lo);
        box->dim[d].hi = wf_max(box->dim[d].hi, other->dim[d].hi);
    }
}

/* Shrinks `box` to its intersection with `other`. */
static inline void wf_box_intersect(weft_box *box, const weft_box *other)
{
    for (int32_t d = 0; d < box->rank; d++) {
        box->dim[d].lo = wf_max(box->dim[d].lo, other->dim[d].lo);
        box->dim[d].hi = wf_min(box->dim[d].hi, other->dim[d].hi);
    }
}

/* The box of the same extents that starts at 0. */
static inline weft_box wf_box_shape(const weft_box *box)
{
    weft_box shape = {.rank = box->rank};
    for (int32_t d = 0; d < box->rank; d++)
        shape.dim[d].hi = wf_box_extent(box, d);
    return shape;
}

/* For a periodic slice. `box` is relative to the corner of `slice`, and wraps around in each
 * dimension where it ends past the slice's extent. Returns the number of pieces into which that
 * divides it. None of the pieces is empty. */
static inline uint32_t wf_wrap_count(const weft_box *box, const weft_box *slice)
{
    uint32_t count = !wf_box_empty(box);
    for (int32_t d = 0; d < box->rank; d++)
        count <<= box->dim[d].hi > wf_box_extent(slice, d);
    return count;
}

/* Sets *piece to one of those pieces, in the same coordinates as `slice`. If `unwrapped` is not
 * NULL, it gets the piece's position relative to the corner of `box`. */
void wf_wrap_piece(const weft_box *box, const weft_box *slice, uint32_t nth, weft_box *piece,
                   weft_box *unwrapped);

/* Checks a box that a user gave. `what` names the box in the message. */
weft_status wf_box_check_rank(const weft_box *box, const char *what);

/* Whether two disjoint boxes together form a box. */
bool wf_box_adjoins(const weft_box *a, const weft_box *b);

/* A box as text for messages, such as "[0, 4) x [2, 8)". */
typedef struct {
    char text[WEFT_MAX_RANK * 48];
} wf_box_text;

static inline wf_box_text wf_box_describe(const weft_box *box)
{
    wf_box_text words = {""};
    size_t length = 0;
    for (int32_t d = 0; d < box->rank && d < WEFT_MAX_RANK; d++)
        length += (size_t)snprintf(words.text + length, sizeof words.text - length,
                                   "%s[%" PRId64 ", %" PRId64 ")", d ? " x " : "", box->dim[d].lo,
                                   box->dim[d].hi);
    return words;
}

/* Cuts a box into blocks, which are numbered in row-major order. A block has one index in each
 * dimension before `dim`, `step` indices in `dim`, and all of each later dimension. So a run of
 * blocks that differ only in `dim` is a box too, and the same `dim` and `step` cut that box into
 * the same blocks. */
typedef struct {
    int32_t dim;
    int64_t step;
} wf_cut;

/* Cuts a box into about `wanted` blocks, within a factor of two. The box must not be empty. */
wf_cut wf_cut_into(const weft_box *box, int64_t wanted);
int64_t wf_cut_count(wf_cut cut, const weft_box *box);

/* The number of the block that starts at the first corner of `part`. */
int64_t wf_cut_number(wf_cut cut, const weft_box *box, const weft_box *part);

/* Sets *run to the box of `most` blocks from `first` on, or of fewer if no more of them form a box.
 * Returns the number of blocks. */
int64_t wf_cut_run(wf_cut cut, const weft_box *box, int64_t first, int64_t most, weft_box *run);

#endif

/* Box algebra. Two boxes given together have one rank. */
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

/* For a box whose volume is known to fit. */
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

/* Shrinks `box` to what it shares with `other`. */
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

/* `box` counts from the corner of `slice`, and wraps round where it ends past the slice's extent.
 * That makes it this many pieces, none of them empty. */
static inline uint32_t wf_wrap_count(const weft_box *box, const weft_box *slice)
{
    uint32_t count = !wf_box_empty(box);
    for (int32_t d = 0; d < box->rank; d++)
        count <<= box->dim[d].hi > wf_box_extent(slice, d);
    return count;
}

/* *piece is counted as `slice` is. *unwrapped, unless NULL, is its place from the corner of `box`.
 */
void wf_wrap_piece(const weft_box *box, const weft_box *slice, uint32_t nth, weft_box *piece,
                   weft_box *unwrapped);

/* For a box that a user gave; `what` names it in the message. */
weft_status wf_box_check_rank(const weft_box *box, const char *what);

/* Whether two disjoint boxes together form a box. */
bool wf_box_adjoins(const weft_box *a, const weft_box *b);

/* "[0, 4) x [2, 8)", for messages. */
typedef struct {
    char text[WEFT_MAX_RANK * 48];
} wf_box_words;

static inline wf_box_words wf_box_describe(const weft_box *box)
{
    wf_box_words words = {""};
    size_t length = 0;
    for (int32_t d = 0; d < box->rank && d < WEFT_MAX_RANK; d++)
        length += (size_t)snprintf(words.text + length, sizeof words.text - length,
                                   "%s[%" PRId64 ", %" PRId64 ")", d ? " x " : "", box->dim[d].lo,
                                   box->dim[d].hi);
    return words;
}

/* A box cut into smaller boxes, in row-major order. A block has one index in each dimension before
 * `dim`, `step` indices in `dim`, and all of each later dimension. So a run of blocks that differ
 * only in `dim` is a box too, and the same `dim` and `step` cut that box into the same blocks. */
typedef struct {
    int32_t dim;
    int64_t step;
} wf_cut;

/* About `wanted` blocks, within a factor of two, of a box that is not empty. */
wf_cut wf_cut_into(const weft_box *box, int64_t wanted);
int64_t wf_cut_count(wf_cut cut, const weft_box *box);

/* Sets *run to the blocks from `first` on: `most` of them, or as many as form a box. Returns how
 * many that is. */
int64_t wf_cut_run(wf_cut cut, const weft_box *box, int64_t first, int64_t most, weft_box *run);

#endif

/* Footprints: the box of each array that a launch reads or writes. They are computed from the
 * kernel's subscripts and the launch's range. */
#ifndef WF_KERNEL_FOOTPRINT_H
#define WF_KERNEL_FOOTPRINT_H

#include "kernel/kernel.h"
#include "region/section.h"

/* A launch has one footprint for each buffer parameter. */
typedef struct {
    uint64_t buffer; /* identifies the buffer, so it is equal for all its slices */
    weft_box slice;  /* the argument, in the buffer's coordinates; of a section, its shape */
    weft_mode mode;
    /* The elements touched, counted from the slice's corner. The box extends past the end of the
     * slice where a periodic subscript wraps around. */
    weft_box box;
    wf_section section; /* its footprint never wraps around, and is one piece: the hull of `box` */
} wf_footprint;

/* Sets `mode` and `box` of each footprint. `args` must already hold the values and the extents.
 *
 * If `aliased` is not NULL, the launch is also validated, and *aliased is set to true if a written
 * slice is passed twice. If `aliased` is NULL, `range` must be part of a range that was validated.
 *
 * This function calls the kernel's own code to evaluate the subscripts. That code is only
 * arithmetic, so the caller may hold the graph's lock. */
weft_status wf_footprints_find(const wf_kernel *kernel, const void *args, const weft_box *range,
                               wf_footprint *footprints, bool *aliased);

/* Refuses a range that is not empty if a subscript is not affine over it, or is exact and leaves
 * its slice. wf_footprints_find does this too when it validates a launch. */
weft_status wf_subscripts_check(const wf_kernel *kernel, const void *args, const weft_box *range);

/* Sets one box for each of the program's arrays but scratch: what part of a validated range
 * touches, counted from the corner of the slice. It extends past the end where a subscript wraps
 * around. */
void wf_array_boxes(const wf_kernel *kernel, const void *args, const weft_box *range,
                    weft_box *boxes);

/* Returns how many boxes of the buffer make up the footprint. None of them is empty. There are
 * several where the footprint crosses a periodic boundary. */
static inline uint32_t wf_footprint_pieces(const wf_footprint *footprint)
{
    return wf_wrap_count(&footprint->box, &footprint->slice);
}

static inline void wf_footprint_piece(const wf_footprint *footprint, uint32_t nth, weft_box *piece)
{
    if (WF_UNLIKELY(footprint->section.form))
        (void)wf_section_hull(footprint->section, &footprint->box, piece);
    else
        wf_wrap_piece(&footprint->box, &footprint->slice, nth, piece, NULL);
}

/* Returns a box with as many elements as the pieces have together. It may be stored in *room. */
static inline const weft_box *wf_footprint_size(const wf_footprint *footprint, weft_box *room)
{
    if (!WF_UNLIKELY(footprint->section.form))
        return &footprint->box;
    wf_footprint_piece(footprint, 0, room);
    return room;
}

/* Call it for a section once `box` and `mode` are set. A write keeps the rest of the hull. */
void wf_footprint_fit_section(wf_footprint *footprint);

#endif

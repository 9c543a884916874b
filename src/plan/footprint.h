/* What a launch touches, from its kernel's subscripts. */
#ifndef WF_PLAN_FOOTPRINT_H
#define WF_PLAN_FOOTPRINT_H

#include "plan/facts.h"

/* One for each parameter that is no value. */
typedef struct {
    uint64_t buffer; /* equal for slices of one buffer */
    weft_box slice;  /* in the buffer */
    weft_mode mode;
    weft_box box; /* in the slice, from 0; past its end where a periodic subscript wraps round */
} wf_footprint;

/* Sets each `mode` and `box`; `args` must hold the values and the extents. With `aliased`, the
 * launch is checked, and that says whether a written slice is passed twice. Without, `range` is
 * part of one that was checked. This calls the kernel's own code for the subscripts, which is only
 * arithmetic, and so may run under the graph's lock. */
weft_status wf_footprints_find(const weft_kernel_ *kernel, const wf_kernel_facts *facts,
                               const void *args, const weft_box *range, wf_footprint *prints,
                               bool *aliased);

/* A footprint is this many boxes of the buffer, none of them empty. */
static inline uint32_t wf_footprint_pieces(const wf_footprint *print)
{
    return wf_wrap_count(&print->box, &print->slice);
}

static inline void wf_footprint_piece(const wf_footprint *print, uint32_t nth, weft_box *piece)
{
    wf_wrap_piece(&print->box, &print->slice, nth, piece, NULL);
}

#endif

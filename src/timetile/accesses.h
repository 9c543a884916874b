/* What time tiling knows of a launch: for each array, how the elements that an iteration touches
 * move with the iteration. */
#ifndef WF_TIMETILE_ACCESSES_H
#define WF_TIMETILE_ACCESSES_H

#include "kernel/footprint.h"
#include "timetile/skew.h"

/* An array or a reduction of a kernel, or a slice of a fill or copy. */
typedef struct {
    wf_footprint footprint; /* its `buffer` must differ between buffers, in all stages */
    weft_box shape;         /* of the buffer */
    int64_t element_size;   /* 0 if the launch does not touch the buffer's memory */
} wf_tiled_operand;

typedef struct {
    const wf_kernel *kernel; /* a written kernel, or NULL for a fill or a copy */
    const void *args;
    const weft_box *range; /* it is not empty */
    uint32_t count;
    const wf_tiled_operand *operands;
} wf_tiled_launch;

/* One dimension of an access. The first iteration touches at most [lo, hi) of the buffer, and each
 * step of `index` moves that interval by `slope`. The interval is wide enough for all values of the
 * other indices. */
typedef struct {
    int64_t index; /* or WF_NO_INDEX, and then `slope` is 0 */
    int64_t slope, lo, hi;
    int64_t period; /* 0 unless the interval crosses a periodic boundary */
    int64_t extent; /* of the buffer */
} wf_access_dimension;

/* Accesses are compared with memcmp, so the struct has no padding, and unused entries are zero. */
typedef struct {
    uint64_t buffer;
    int64_t bytes;
    uint32_t writes;
    uint32_t is_result; /* of a reduction, so it is written only after the last stage */
    struct weft_interval hull[WEFT_MAX_RANK];
    int64_t rank;
    wf_access_dimension dim[WEFT_MAX_RANK];
} wf_tiled_access;

/* An operand has one access. If the body names a few fixed rows of it, as a kernel does that sets
 * both ends of an array, it has one access for each row, up to this many. */
enum { WF_MAX_ACCESSES_OF_OPERAND = 8 };

/* Returns the number of accesses. The list needs room for the most that each operand may have. */
uint32_t wf_list_accesses(const wf_tiled_launch *launch, wf_tiled_access *list);

static inline bool wf_accesses_overlap(const wf_tiled_access *a, const wf_tiled_access *b)
{
    if (a->buffer != b->buffer)
        return false;
    for (int64_t e = 0; e < a->rank; e++)
        if (a->hull[e].lo >= b->hull[e].hi || b->hull[e].lo >= a->hull[e].hi)
            return false;
    return true;
}

#endif

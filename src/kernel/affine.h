/* Affine maps: how the elements that one iteration touches move with its indices. Fusion and time
 * tiling compare the maps of two launches, to find which of their iterations depend on each
 * other. */
#ifndef WF_KERNEL_AFFINE_H
#define WF_KERNEL_AFFINE_H

#include "kernel/footprint.h"

/* At the first corner of the range, the subscript names [lo, hi) of the buffer. Both ends move by
 * slope[d] for each step along index d. */
typedef struct {
    bool is_known;  /* false if the subscript has no such form; all else is then zero */
    bool is_exact;  /* each iteration names exactly one element */
    int64_t period; /* 0 unless the subscript crosses a periodic boundary */
    int64_t lo, hi, slope[WEFT_MAX_RANK];
} wf_affine_map;

/* The values of all subscripts: at the first corner of the range, and then one step further along
 * each index in turn. */
typedef struct {
    const wf_kernel *kernel;
    const weft_box *range;
    weft_reach_ values[1 + WEFT_MAX_RANK][WF_MAX_SUBSCRIPTS];
} wf_subscript_samples;

/* The range is not empty, and must last as long as the samples. */
void wf_subscripts_sample(wf_subscript_samples *samples, const wf_kernel *kernel, const void *args,
                          const weft_box *range);

/* The map of subscript `s`, whose slice covers `slice` of the buffer in that dimension. */
wf_affine_map wf_affine_map_of(const wf_subscript_samples *samples, uint32_t s,
                               struct weft_interval slice);

/* Whether the subscript is index `d` plus a constant, or a fixed interval around that. */
bool wf_affine_map_is_shift(const wf_affine_map *map, int32_t d);

/* The smallest box of the buffer that contains the footprint. */
weft_box wf_footprint_hull(const wf_footprint *footprint);

#endif

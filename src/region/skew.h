/* Time tiling by skewing. A sequence of launches, the stages, is run tile by tile, so that each
 * stage finds the results of the previous one in the cache.
 *
 * An iteration of a stage may depend on nearby iterations of an earlier stage. Those lie ahead of
 * it by at most the difference of the two stages' lags. In dimension 0 they lie behind it by at
 * most the difference of their leads. So each stage's part of a tile is shifted back by the stage's
 * lag.
 *
 * For parallelism, dimension 0 is first cut into bands. The bands are independent, because each
 * stage leaves out the rows near the borders between them. The borders run after all bands, and are
 * independent of each other too.
 *
 * Here are three sweeps of a three-point stencil, with tiles of four rows. Each letter is a tile,
 * and # is the border:
 *
 *                                     band 0          |         band 1
 *   stage 0 (lag 0, lead 0)   a a a a b b b b c c c c | p p p p q q q q r r r r
 *   stage 1 (lag 1, lead 1)   a a a b b b b c c c c # | # p p q q q q r r r r s
 *   stage 2 (lag 2, lead 2)   a a b b b b c c c c # # | # # q q q q r r r r s s
 *                             dimension 0 -->
 *
 * One thread can run all stages of a, then of b, then of c, while another runs p, q, r and s. */
#ifndef WF_REGION_SKEW_H
#define WF_REGION_SKEW_H

#include "region/box.h"

typedef struct {
    weft_box range;
    int64_t lag[WEFT_MAX_RANK], lead;
} wf_stage;

typedef struct {
    uint32_t count;
    wf_stage *stages;
    weft_box hull; /* the hull of the stages' ranges */
    wf_stage most; /* the largest lags and lead */
    /* A tile's extent; 0 in a dimension that is not tiled, where lags do not apply. */
    int64_t step[WEFT_MAX_RANK];
    int64_t bands;    /* each band is at least twice as high as the largest lag and lead */
    bool is_periodic; /* dependencies wrap around dimension 0, so its two ends form a border */
} wf_skew;

/* Called on the visiting thread for each stage's part of each tile, in an order that keeps the
 * dependencies. The box is never empty. */
typedef void wf_stage_visitor(const void *self, uint32_t stage, const weft_box *box);

void wf_skew_visit_band(const wf_skew *skew, int64_t band, wf_stage_visitor *visit,
                        const void *self);

/* Returns the number of borders. There is either one before each band, or none at all. */
int64_t wf_skew_borders(const wf_skew *skew);
void wf_skew_visit_border(const wf_skew *skew, int64_t border, wf_stage_visitor *visit,
                          const void *self);

#endif

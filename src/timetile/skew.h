/* A skew: the tiles of a time tiling, and an order of them that keeps the dependences. tiler.h
 * defines the terms.
 *
 * An iteration of a stage may depend on iterations of an earlier stage at nearby positions. Those
 * lie ahead of it by at most the difference of the two stages' lags. On axis 0 they lie behind it
 * by at most the difference of their leads. So each stage's part of a tile is shifted back by the
 * stage's lag.
 *
 * For parallelism, axis 0 is first cut into bands. The bands are independent, because each stage
 * leaves out the positions near the borders between them. The borders run after all bands, and are
 * independent of each other too.
 *
 * Here are three sweeps of a three-point stencil, with tiles of four rows. Each letter is a tile,
 * and # is the border:
 *
 *                                     band 0          |         band 1
 *   stage 0 (lag 0, lead 0)   a a a a b b b b c c c c | p p p p q q q q r r r r
 *   stage 1 (lag 1, lead 1)   a a a b b b b c c c c # | # p p q q q q r r r r s
 *   stage 2 (lag 2, lead 2)   a a b b b b c c c c # # | # # q q q q r r r r s s
 *                             axis 0 -->
 *
 * One thread can run all stages of a, then of b, then of c, while another runs p, q, r and s. */
#ifndef WF_TIMETILE_SKEW_H
#define WF_TIMETILE_SKEW_H

#include "region/box.h"

enum { WF_MAX_AXES = 3, WF_MAX_STAGES = 64, WF_NO_INDEX = -1 };

/* Where a stage lies along one axis. Its first iteration is at `offset`, and each step of `index`
 * adds `scale`. With WF_NO_INDEX, the whole stage is at `offset`. */
typedef struct {
    int32_t index;
    int64_t scale, offset;
    /* This many values of the index run together, when the last of them is reached. */
    int64_t block;
    int64_t lag;
} wf_stage_axis;

typedef struct {
    weft_box range;
    wf_stage_axis axes[WF_MAX_AXES];
    int64_t lead;
} wf_stage;

typedef struct {
    uint32_t count;
    const wf_stage *stages;
    weft_box hull;                  /* of the stages' positions; its rank is the number of axes */
    int64_t lag[WF_MAX_AXES], lead; /* the largest of any stage */

    /* A tile's extent; 0 on an axis that is not tiled, where lags do not apply. */
    int64_t step[WF_MAX_AXES];
    int64_t bands;    /* each band is at least as high as lag[0] + lead */
    bool is_periodic; /* dependences wrap around axis 0, so its two ends form a border */
} wf_skew;

/* The positions of a stage along an axis, for the values `steps` of its index. Those count from
 * the start of the range, and are not empty. */
static inline struct weft_interval wf_positions_of(const wf_stage_axis *axis,
                                                   struct weft_interval steps)
{
    return (struct weft_interval){axis->offset + axis->scale * steps.lo,
                                  axis->offset + axis->scale * (steps.hi - 1) + 1};
}

/* A part is what one thread runs: a band, or a border. */
typedef struct {
    bool is_border;
    int64_t number;
} wf_skew_part;

/* Returns the number of borders. There is either one before each band, or none at all. */
int64_t wf_skew_borders(const wf_skew *skew);

int64_t wf_skew_tile_count(const wf_skew *skew, wf_skew_part part);

/* Called on the visiting thread for each stage's share of a tile. The box is never empty, and it is
 * a part of the stage's range that consists of whole blocks. */
typedef void wf_stage_visitor(void *self, uint32_t stage, const weft_box *box);

/* The tiles of a part must be visited in the order of their numbers. */
void wf_skew_visit_tile(const wf_skew *skew, wf_skew_part part, int64_t tile,
                        wf_stage_visitor *visit, void *self);

#endif

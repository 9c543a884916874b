/* Tiles for a chain of launches, in an order that keeps the chain's dependencies.
 *
 * An iteration of a link depends only on iterations of earlier links that lie at most the
 * difference of their lags ahead of it, and at most the difference of their leads behind it in
 * dimension 0. So each link runs its part of a tile that far back.
 *
 * Dimension 0 is first cut into bands, which are independent because each link leaves out the rows
 * near their borders. The borders come afterwards, and are independent too. */
#ifndef WF_REGION_SKEW_H
#define WF_REGION_SKEW_H

#include "region/box.h"

typedef struct {
    weft_box range;
    int64_t lag[WEFT_MAX_RANK], lead;
} wf_link;

typedef struct {
    uint32_t count;
    wf_link *links;
    weft_box hull;               /* of their ranges */
    wf_link most;                /* the largest lags and lead */
    int64_t step[WEFT_MAX_RANK]; /* of a tile; 0 where there is one, and lags do not count */
    int64_t bands;               /* each at least twice as high as the largest lag and lead */
    bool is_ring;                /* dependencies wrap round dimension 0, whose ends are a border */
} wf_skew;

/* Gets only boxes that are not empty. */
typedef void wf_link_visitor(const void *self, uint32_t link, const weft_box *box);

void wf_skew_visit_band(const wf_skew *skew, int64_t band, wf_link_visitor *visit,
                        const void *self);

/* There is a border before each band, or none at all. */
int64_t wf_skew_borders(const wf_skew *skew);
void wf_skew_visit_border(const wf_skew *skew, int64_t border, wf_link_visitor *visit,
                          const void *self);

#endif

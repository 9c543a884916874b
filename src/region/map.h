/* A box divided into disjoint cells, which the caller embeds in its values.
 *
 * A cell is split in place, so neighbours in the tree's order are mostly neighbours in space. */
#ifndef WF_REGION_MAP_H
#define WF_REGION_MAP_H

#include "region/tree.h"

typedef struct {
    wf_cell *root;
    size_t count;
    wf_cell **hints; /* cells by a hash of their box, so that a box seen before needs no walk */
    uint32_t hint_count;
} wf_map;

void wf_map_init(wf_map *map, wf_cell *only, const weft_box *box);
void wf_map_free(wf_map *map, void (*free_cell)(wf_cell *));

/* The cells that overlap a box which is not empty, in order. NULL ends the walk. Splitting and
 * removing other cells does not disturb a walk. */
wf_cell *wf_map_first(wf_map *map, const weft_box *box);
wf_cell *wf_map_next(const wf_cell *cell, const weft_box *box);

/* Gives the part of `cell` from `at` upwards in dimension `d` to `upper`, which follows it. */
weft_status wf_map_split(wf_map *map, wf_cell *cell, int32_t d, int64_t at, wf_cell *upper);

/* Removes `gone`, and grows `kept` to enclose it. The caller goes on until no cells overlap. */
void wf_map_absorb(wf_map *map, wf_cell *kept, wf_cell *gone);

#endif

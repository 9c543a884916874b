/* A map divides a box into disjoint cells. The caller embeds each cell in the value that belongs to
 * it. */
#ifndef WF_REGION_MAP_H
#define WF_REGION_MAP_H

#include "region/tree.h"

typedef struct {
    wf_cell *root;
    size_t count;
    /* A cache of cells by the hash of a box's corner, which saves a walk of the tree. */
    wf_cell **hints;
    uint32_t hint_count;
    uint32_t summary_count; /* see summary.h */
} wf_map;

void wf_map_init(wf_map *map, wf_cell *only, const weft_box *box);
void wf_map_free(wf_map *map, void (*free_cell)(wf_cell *));

/* These walk the cells that overlap a box, in the tree's order. The box must not be empty. NULL
 * ends the walk. Splitting and removing other cells does not disturb a walk. */
wf_cell *wf_map_first(wf_map *map, const weft_box *box);
wf_cell *wf_map_next(const wf_cell *cell, const weft_box *box);

/* Splits `cell` at index `at` of dimension `d`. `upper` gets the upper part, and comes next in the
 * tree's order. */
weft_status wf_map_split(wf_map *map, wf_cell *cell, int32_t d, int64_t at, wf_cell *upper);

/* Removes `gone`, and grows `kept` to enclose it. The caller must repeat this until no cells
 * overlap. */
void wf_map_absorb(wf_map *map, wf_cell *kept, wf_cell *gone);

#endif

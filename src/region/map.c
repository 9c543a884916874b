#include "region/map.h"

#include <stdlib.h>

#include "util/error.h"

enum { FEWEST_HINTED = 4, HINTS_PER_CELL = 4, MAX_HINTS = 1 << 22 };

void wf_map_init(wf_map *map, wf_cell *only, const weft_box *box)
{
    *only = (wf_cell){.box = *box};
    *map = (wf_map){.root = only, .count = 1};
}

void wf_map_free(wf_map *map, void (*free_cell)(wf_cell *))
{
    wf_tree_free(map->root, free_cell);
    free(map->hints);
}

static void forget_hint(wf_map *map, const wf_cell *cell)
{
    if (cell->hint < map->hint_count && map->hints[cell->hint] == cell)
        map->hints[cell->hint] = NULL;
}

/* Hints are only a cache, so running out of memory here is no error. */
static void grow_hints(wf_map *map)
{
    uint32_t count = 16;
    while (count < map->count * HINTS_PER_CELL && count < MAX_HINTS)
        count *= 2;
    wf_cell **const hints = calloc(count, sizeof(wf_cell *));
    if (!hints)
        return;
    free(map->hints);
    map->hints = hints;
    map->hint_count = count;
}

wf_cell *wf_map_first(wf_map *map, const weft_box *box)
{
    if (map->count >= FEWEST_HINTED && map->hint_count < MAX_HINTS &&
        map->hint_count < map->count * HINTS_PER_CELL)
        grow_hints(map);
    if (!map->hints)
        return wf_tree_first(map->root, box);

    uint64_t hash = 0;
    for (int32_t d = 0; d < box->rank; d++)
        hash = wf_mix(hash + (uint64_t)box->dim[d].lo + 1);
    const uint32_t slot = (uint32_t)hash & (map->hint_count - 1);
    wf_cell *cell = map->hints[slot];
    if (cell && wf_box_contains(&cell->box, box))
        return cell;

    cell = wf_tree_first(map->root, box);
    if (cell && wf_box_contains(&cell->box, box)) {
        forget_hint(map, cell);
        cell->hint = slot;
        map->hints[slot] = cell;
    }
    return cell;
}

wf_cell *wf_map_next(const wf_cell *cell, const weft_box *box)
{
    return wf_box_contains(&cell->box, box) ? NULL : wf_tree_next(cell, box);
}

weft_status wf_map_split(wf_map *map, wf_cell *cell, int32_t d, int64_t at, wf_cell *upper)
{
    wf_cell *const branch = malloc(sizeof *branch);
    if (!branch)
        return wf_no_memory();
    *upper = (wf_cell){.box = cell->box};
    upper->box.dim[d].lo = at;
    cell->box.dim[d].hi = at;
    wf_tree_add_after(&map->root, cell, upper, branch);
    map->count++;
    return WEFT_OK;
}

void wf_map_absorb(wf_map *map, wf_cell *kept, wf_cell *gone)
{
    forget_hint(map, gone);
    wf_tree_remove(&map->root, gone);
    map->count--;
    wf_box_enclose(&kept->box, &gone->box);
    for (wf_cell *above = kept->parent; above && !wf_box_contains(&above->box, &gone->box);
         above = above->parent)
        wf_box_enclose(&above->box, &gone->box);
}

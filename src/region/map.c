#include "region/map.h"

#include <stdlib.h>

#include "util/error.h"

enum { FEWEST_HINTED = 4, HINTS_PER_CELL = 4, MOST_HINTS = 1 << 22 };

void wf_map_init(wf_map *map, wf_cell *only, const weft_box *box)
{
    *only = (wf_cell){.box = *box};
    *map = (wf_map){.root = only, .count = 1};
}

static void free_below(wf_cell *cell, void (*free_cell)(wf_cell *))
{
    if (!cell->height) {
        free_cell(cell);
        return;
    }
    free_below(cell->child[0], free_cell);
    free_below(cell->child[1], free_cell);
    free(cell);
}

void wf_map_free(wf_map *map, void (*free_cell)(wf_cell *))
{
    free_below(map->root, free_cell);
    free(map->hints);
}

static wf_cell *first_below(wf_cell *cell, const weft_box *box)
{
    if (!wf_box_overlaps(&cell->box, box))
        return NULL;
    if (!cell->height)
        return cell;
    wf_cell *const found = first_below(cell->child[0], box);
    return found ? found : first_below(cell->child[1], box);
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
    while (count < map->count * HINTS_PER_CELL && count < MOST_HINTS)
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
    if (map->count >= FEWEST_HINTED && map->hint_count < MOST_HINTS &&
        map->hint_count < map->count * HINTS_PER_CELL)
        grow_hints(map);
    if (!map->hints)
        return first_below(map->root, box);

    uint64_t hash = 0;
    for (int32_t d = 0; d < box->rank; d++)
        hash = wf_mix(hash + (uint64_t)box->dim[d].lo + 1);
    const uint32_t slot = (uint32_t)hash & (map->hint_count - 1);
    wf_cell *cell = map->hints[slot];
    if (cell && wf_box_contains(&cell->box, box))
        return cell;

    cell = first_below(map->root, box);
    if (cell && wf_box_contains(&cell->box, box)) {
        forget_hint(map, cell);
        cell->hint = slot;
        map->hints[slot] = cell;
    }
    return cell;
}

wf_cell *wf_map_next(const wf_cell *cell, const weft_box *box)
{
    if (wf_box_contains(&cell->box, box))
        return NULL;
    for (; cell->parent; cell = cell->parent) {
        wf_cell *const later = cell->parent->child[1];
        wf_cell *const found = later == cell ? NULL : first_below(later, box);
        if (found)
            return found;
    }
    return NULL;
}

static void adopt(wf_cell *branch, int32_t side, wf_cell *child)
{
    branch->child[side] = child;
    child->parent = branch;
}

static void replace(wf_map *map, const wf_cell *old, wf_cell *new)
{
    new->parent = old->parent;
    if (old->parent)
        old->parent->child[old->parent->child[1] == old] = new;
    else
        map->root = new;
}

static void refresh(wf_cell *branch)
{
    branch->height = (int32_t)wf_max(branch->child[0]->height, branch->child[1]->height) + 1;
    branch->box = branch->child[0]->box;
    wf_box_enclose(&branch->box, &branch->child[1]->box);
}

/* Lifts the child on `side` above `branch`, and returns it. */
static wf_cell *rotate(wf_map *map, wf_cell *branch, int32_t side)
{
    wf_cell *const lifted = branch->child[side];
    replace(map, branch, lifted);
    adopt(branch, side, lifted->child[!side]);
    adopt(lifted, !side, branch);
    refresh(branch);
    refresh(lifted);
    return lifted;
}

static void repair_upwards(wf_map *map, wf_cell *branch)
{
    for (; branch; branch = branch->parent) {
        const int32_t tilt = branch->child[1]->height - branch->child[0]->height;
        if (tilt >= -1 && tilt <= 1) {
            refresh(branch);
            continue;
        }
        const int32_t side = tilt > 0;
        wf_cell *const tall = branch->child[side];
        if (tall->child[!side]->height > tall->child[side]->height)
            rotate(map, tall, !side);
        branch = rotate(map, branch, side);
    }
}

weft_status wf_map_split(wf_map *map, wf_cell *cell, int32_t d, int64_t at, wf_cell *upper)
{
    wf_cell *const branch = malloc(sizeof *branch);
    if (!branch)
        return wf_no_memory();
    *upper = (wf_cell){.box = cell->box};
    upper->box.dim[d].lo = at;
    cell->box.dim[d].hi = at;
    replace(map, cell, branch);
    adopt(branch, 0, cell);
    adopt(branch, 1, upper);
    repair_upwards(map, branch);
    map->count++;
    return WEFT_OK;
}

void wf_map_absorb(wf_map *map, wf_cell *kept, wf_cell *gone)
{
    wf_cell *const branch = gone->parent;
    wf_cell *const sibling = branch->child[branch->child[0] == gone];
    forget_hint(map, gone);
    replace(map, branch, sibling);
    free(branch);
    map->count--;
    repair_upwards(map, sibling->parent);
    wf_box_enclose(&kept->box, &gone->box);
    for (wf_cell *above = kept->parent; above; above = above->parent)
        wf_box_enclose(&above->box, &gone->box);
}

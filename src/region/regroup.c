#include <stdlib.h>

#include "region/tree.h"

/* Apart from its leaf, so that sorting stays in the cache. */
typedef struct {
    wf_cell *leaf;
    float centre[WEFT_MAX_RANK];
} spot;

typedef struct {
    spot *next;
    wf_cell *branches; /* linked by `parent` */
    const weft_box *hull;
} parts;

static void take_apart(wf_cell *cell, parts *into)
{
    if (cell->height) {
        take_apart(cell->child[0], into);
        take_apart(cell->child[1], into);
        cell->parent = into->branches;
        into->branches = cell;
        return;
    }
    spot *const own = into->next++;
    own->leaf = cell;
    for (int32_t d = 0; d < cell->box.rank; d++)
        own->centre[d] = (float)(cell->box.dim[d].lo - into->hull->dim[d].lo) +
                         (float)wf_box_extent(&cell->box, d) / 2;
}

static int32_t widest(const spot *spots, int64_t count, int32_t rank)
{
    int32_t best = 0;
    float best_width = 0;
    for (int32_t d = 0; d < rank; d++) {
        float lo = spots->centre[d];
        float hi = lo;
        for (const spot *one = spots; one < spots + count; one++) {
            lo = one->centre[d] < lo ? one->centre[d] : lo;
            hi = one->centre[d] > hi ? one->centre[d] : hi;
        }
        best = hi - lo > best_width ? d : best;
        best_width = hi - lo > best_width ? hi - lo : best_width;
    }
    return best;
}

/* Hoare's selection: none before the middle lies beyond any after it. */
static void halve(spot *spots, int64_t count, int32_t d)
{
    const int64_t middle = count / 2;
    for (int64_t lo = 0, hi = count - 1; lo < hi;) {
        const uint64_t drawn = wf_mix((uint64_t)(lo + hi)) % (uint64_t)(hi - lo + 1);
        const float pivot = spots[lo + (int64_t)drawn].centre[d];
        int64_t up = lo;
        int64_t down = hi;
        while (up <= down) {
            while (spots[up].centre[d] < pivot)
                up++;
            while (spots[down].centre[d] > pivot)
                down--;
            if (up > down)
                break;
            const spot moved = spots[up];
            spots[up++] = spots[down];
            spots[down--] = moved;
        }
        lo = down < middle ? up : lo;
        hi = up > middle ? down : hi;
    }
}

static wf_cell *build(spot *spots, int64_t count, parts *from)
{
    if (count == 1)
        return spots->leaf;
    halve(spots, count, widest(spots, count, from->hull->rank));
    wf_cell *const first = build(spots, count / 2, from);
    wf_cell *const second = build(spots + count / 2, count - count / 2, from);
    wf_cell *const branch = from->branches;
    from->branches = branch->parent;
    wf_tree_join(branch, first, second);
    return branch;
}

void wf_tree_regroup(wf_cell **root, size_t count)
{
    spot *const spots = count > 2 ? calloc(count, sizeof *spots) : NULL;
    if (!spots)
        return;
    const weft_box hull = (*root)->box;
    parts all = {spots, NULL, &hull};
    take_apart(*root, &all);
    *root = build(spots, (int64_t)count, &all);
    (*root)->parent = NULL;
    free(spots);
}

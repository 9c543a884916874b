/* Rebuilds a tree of boxes in the manner of a k-d tree. See wf_tree_regroup in tree.h. */
#include <stdlib.h>

#include "region/tree.h"

/* The centre is copied out of the leaf, so that partitioning stays in the cache. */
typedef struct {
    wf_cell *leaf;
    float centre[WEFT_MAX_RANK];
} leaf_centre;

typedef struct {
    leaf_centre *next;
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
    leaf_centre *const own = into->next++;
    own->leaf = cell;
    for (int32_t d = 0; d < cell->box.rank; d++)
        own->centre[d] = (float)(cell->box.dim[d].lo - into->hull->dim[d].lo) +
                         (float)wf_box_extent(&cell->box, d) / 2;
}

static int32_t widest(const leaf_centre *leaves, int64_t count, int32_t rank)
{
    int32_t best = 0;
    float best_width = 0;
    for (int32_t d = 0; d < rank; d++) {
        float lo = leaves->centre[d];
        float hi = lo;
        for (const leaf_centre *one = leaves; one < leaves + count; one++) {
            lo = one->centre[d] < lo ? one->centre[d] : lo;
            hi = one->centre[d] > hi ? one->centre[d] : hi;
        }
        best = hi - lo > best_width ? d : best;
        best_width = hi - lo > best_width ? hi - lo : best_width;
    }
    return best;
}

/* Partitions the leaves around their median in dimension `d`, by Hoare's selection algorithm. */
static void halve(leaf_centre *leaves, int64_t count, int32_t d)
{
    const int64_t middle = count / 2;
    for (int64_t lo = 0, hi = count - 1; lo < hi;) {
        const uint64_t drawn = wf_mix((uint64_t)(lo + hi)) % (uint64_t)(hi - lo + 1);
        const float pivot = leaves[lo + (int64_t)drawn].centre[d];
        int64_t up = lo;
        int64_t down = hi;
        while (up <= down) {
            while (leaves[up].centre[d] < pivot)
                up++;
            while (leaves[down].centre[d] > pivot)
                down--;
            if (up > down)
                break;
            const leaf_centre moved = leaves[up];
            leaves[up++] = leaves[down];
            leaves[down--] = moved;
        }
        lo = down < middle ? up : lo;
        hi = up > middle ? down : hi;
    }
}

static wf_cell *build(leaf_centre *leaves, int64_t count, parts *from)
{
    if (count == 1)
        return leaves->leaf;
    halve(leaves, count, widest(leaves, count, from->hull->rank));
    wf_cell *const first = build(leaves, count / 2, from);
    wf_cell *const second = build(leaves + count / 2, count - count / 2, from);
    wf_cell *const branch = from->branches;
    from->branches = branch->parent;
    wf_tree_join(branch, first, second);
    return branch;
}

void wf_tree_regroup(wf_cell **root, size_t count)
{
    leaf_centre *const leaves = count > 2 ? calloc(count, sizeof *leaves) : NULL;
    if (!leaves)
        return;
    const weft_box hull = (*root)->box;
    parts all = {leaves, NULL, &hull};
    take_apart(*root, &all);
    *root = build(leaves, (int64_t)count, &all);
    (*root)->parent = NULL;
    free(leaves);
}

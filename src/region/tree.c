#include "region/tree.h"

#include <stdlib.h>

#include "util/error.h"

void wf_tree_free(wf_cell *cell, void (*free_cell)(wf_cell *))
{
    if (!cell->height) {
        free_cell(cell);
        return;
    }
    wf_tree_free(cell->child[0], free_cell);
    wf_tree_free(cell->child[1], free_cell);
    free(cell->summary);
    free(cell);
}

/* In a large tree a walk mostly waits for memory. These cache lines hold the children and the first
 * two dimensions of the box. */
static void prefetch(const wf_cell *cell)
{
    __builtin_prefetch(cell->child);
    __builtin_prefetch(&cell->box.dim[1].hi);
}

wf_cell *wf_tree_first(wf_cell *cell, const weft_box *box)
{
    if (!cell || !wf_box_overlaps(&cell->box, box))
        return NULL;
    if (!cell->height)
        return cell;
    prefetch(cell->child[0]);
    prefetch(cell->child[1]);
    wf_cell *const found = wf_tree_first(cell->child[0], box);
    return found ? found : wf_tree_first(cell->child[1], box);
}

wf_cell *wf_tree_next(const wf_cell *cell, const weft_box *box)
{
    for (; cell->parent; cell = cell->parent) {
        wf_cell *const later = cell->parent->child[1];
        wf_cell *const found = later == cell ? NULL : wf_tree_first(later, box);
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

static void replace(wf_cell **root, const wf_cell *old, wf_cell *new)
{
    new->parent = old->parent;
    if (old->parent)
        old->parent->child[old->parent->child[1] == old] = new;
    else
        *root = new;
}

/* Recomputes the branch's height and hull from its children. Returns whether either has changed. */
static bool refresh(wf_cell *branch)
{
    const wf_cell *const a = branch->child[0];
    const wf_cell *const b = branch->child[1];
    const int32_t height = (int32_t)wf_max(a->height, b->height) + 1;
    bool has_changed = height != branch->height;
    branch->height = height;
    branch->box.rank = a->box.rank;
    for (int32_t d = 0; d < a->box.rank; d++) {
        const struct weft_interval hull = {wf_min(a->box.dim[d].lo, b->box.dim[d].lo),
                                           wf_max(a->box.dim[d].hi, b->box.dim[d].hi)};
        has_changed |= hull.lo != branch->box.dim[d].lo || hull.hi != branch->box.dim[d].hi;
        branch->box.dim[d] = hull;
    }
    return has_changed;
}

/* Lifts the child on `side` above `branch`, and returns it. */
static wf_cell *rotate(wf_cell **root, wf_cell *branch, int32_t side)
{
    wf_cell *const lifted = branch->child[side];
    replace(root, branch, lifted);
    adopt(branch, side, lifted->child[!side]);
    adopt(lifted, !side, branch);
    refresh(branch);
    refresh(lifted);
    return lifted;
}

/* A branch with a summary must keep the same leaves, so it takes no part in a rotation. Only the
 * removal of a leaf can meet such a branch, and a removal makes no path longer. */
static bool can_lift(const wf_cell *tall, int32_t side)
{
    const wf_cell *const inner = tall->child[!side];
    return !tall->summary && (inner->height <= tall->child[side]->height || !inner->summary);
}

static void repair_upwards(wf_cell **root, wf_cell *branch)
{
    for (; branch; branch = branch->parent) {
        const int32_t tilt = branch->child[1]->height - branch->child[0]->height;
        const int32_t side = tilt > 0;
        wf_cell *const tall = branch->child[side];
        if ((tilt >= -1 && tilt <= 1) || !can_lift(tall, side)) {
            if (!refresh(branch))
                return;
            continue;
        }
        if (tall->child[!side]->height > tall->child[side]->height)
            rotate(root, tall, !side);
        branch = rotate(root, branch, side);
    }
}

static void add_beside(wf_cell **root, wf_cell *cell, wf_cell *added, int32_t side, wf_cell *branch)
{
    *branch = (wf_cell){0};
    replace(root, cell, branch);
    adopt(branch, !side, cell);
    adopt(branch, side, added);
    repair_upwards(root, branch);
}

void wf_tree_add_after(wf_cell **root, wf_cell *cell, wf_cell *added, wf_cell *branch)
{
    add_beside(root, cell, added, 1, branch);
}

/* The cost of inserting the box under this hull: how much the hull would grow. Among equals, the
 * smaller hull costs less. */
static double insertion_cost(const weft_box *hull, const weft_box *box)
{
    double growth = 0;
    double size = 0;
    for (int32_t d = 0; d < box->rank; d++) {
        growth += (double)wf_max(hull->dim[d].lo - box->dim[d].lo, 0) +
                  (double)wf_max(box->dim[d].hi - hull->dim[d].hi, 0);
        size += (double)wf_box_extent(hull, d);
    }
    return growth - 1 / (1 + size);
}

weft_status wf_tree_insert(wf_cell **root, wf_cell *added)
{
    added->parent = NULL;
    added->height = 0;
    wf_cell *near = *root;
    if (!near) {
        *root = added;
        return WEFT_OK;
    }
    wf_cell *const branch = malloc(sizeof *branch);
    if (!branch)
        return wf_no_memory();
    while (near->height)
        near = near->child[insertion_cost(&near->child[1]->box, &added->box) <
                           insertion_cost(&near->child[0]->box, &added->box)];
    add_beside(root, near, added, added->box.dim[0].lo >= near->box.dim[0].lo, branch);
    return WEFT_OK;
}

void wf_tree_remove(wf_cell **root, wf_cell *gone)
{
    wf_cell *const branch = gone->parent;
    if (!branch) {
        *root = NULL;
        return;
    }
    wf_cell *const sibling = branch->child[branch->child[0] == gone];
    replace(root, branch, sibling);
    free(branch);
    repair_upwards(root, sibling->parent);
}

void wf_tree_join(wf_cell *branch, wf_cell *first, wf_cell *second)
{
    adopt(branch, 0, first);
    adopt(branch, 1, second);
    refresh(branch);
}

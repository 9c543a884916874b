/* A bounding volume hierarchy, which finds the boxes that overlap a given box. The boxes are the
 * leaves of an AVL tree, and each branch holds the hull of the leaves below it. The caller embeds
 * the leaves in its values. The root of an empty tree is NULL. */
#ifndef WF_REGION_TREE_H
#define WF_REGION_TREE_H

#include "region/box.h"

typedef struct wf_cell {
    struct wf_cell *parent, *child[2];
    int32_t height; /* 0 for a leaf */
    uint32_t hint;  /* the one slot of a map's `hints` that may point here */
    weft_box box;
    struct wf_summary *summary; /* only in a branch, and usually NULL; from malloc: see summary.h */
} wf_cell;

/* The tree must not be empty. */
void wf_tree_free(wf_cell *cell, void (*free_cell)(wf_cell *));

/* These walk the leaves below `cell` that overlap the box, in the tree's order. NULL ends the walk.
 * Adding and removing other leaves does not disturb a walk. */
wf_cell *wf_tree_first(wf_cell *cell, const weft_box *box);
wf_cell *wf_tree_next(const wf_cell *cell, const weft_box *box);

/* Inserts `added` beside the leaf that seems nearest. Its box must be set. */
weft_status wf_tree_insert(wf_cell **root, wf_cell *added);
void wf_tree_remove(wf_cell **root, wf_cell *gone);

/* `branch` must come from malloc, and the tree takes ownership of it. */
void wf_tree_add_after(wf_cell **root, wf_cell *cell, wf_cell *added, wf_cell *branch);
void wf_tree_join(wf_cell *branch, wf_cell *first, wf_cell *second);

/* Rebuilds a tree of `count` leaves. Rotations keep the order of the leaves, so in more than one
 * dimension the hulls come to overlap, and walks visit branches in vain. This function halves space
 * recursively instead, which changes the order. If there is no memory, it does nothing. */
void wf_tree_regroup(wf_cell **root, size_t count);

#endif

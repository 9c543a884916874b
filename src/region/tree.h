/* Boxes, found by what they overlap. They are the leaves of an AVL tree whose branches hold the
 * hull of what is below. The caller embeds leaves in its values; an empty tree's root is NULL. */
#ifndef WF_REGION_TREE_H
#define WF_REGION_TREE_H

#include "region/box.h"

typedef struct wf_cell {
    struct wf_cell *parent, *child[2];
    int32_t height; /* 0 for a leaf */
    uint32_t hint;  /* the one slot of a map's `hints` that may point here */
    weft_box box;
} wf_cell;

/* For a tree that is not empty. */
void wf_tree_free(wf_cell *cell, void (*free_cell)(wf_cell *));

/* The leaves below `cell` that overlap the box, in order. NULL ends the walk. Adding and removing
 * other leaves does not disturb it. */
wf_cell *wf_tree_first(wf_cell *cell, const weft_box *box);
wf_cell *wf_tree_next(const wf_cell *cell, const weft_box *box);

/* `added` has its box, and goes beside the leaf that seems nearest. */
weft_status wf_tree_insert(wf_cell **root, wf_cell *added);
void wf_tree_remove(wf_cell **root, wf_cell *gone);

/* `branch` is from malloc, and the tree takes it over. */
void wf_tree_add_after(wf_cell **root, wf_cell *cell, wf_cell *added, wf_cell *branch);
void wf_tree_join(wf_cell *branch, wf_cell *first, wf_cell *second);

/* regroup.c. Rotations keep the order of leaves, so in more than one dimension hulls come to
 * overlap, and walks go astray. This halves space again and again instead, which changes the order.
 * Without memory it does nothing. */
void wf_tree_regroup(wf_cell **root, size_t count);

#endif

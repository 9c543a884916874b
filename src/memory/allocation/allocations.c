#include "memory/allocation/allocations.h"

#include <stdlib.h>

enum { FEWEST_IN_A_TREE = 256 };

typedef struct {
    wf_cell cell;
    wf_allocation *allocation;
} leaf;

static void free_leaf(wf_cell *cell)
{
    leaf *const own = WF_CONTAINER(cell, leaf, cell);
    own->allocation->leaf = NULL;
    free(own);
}

static bool add_to_tree(wf_allocation *allocation)
{
    leaf *const own = malloc(sizeof *own);
    if (own)
        *own = (leaf){{.box = allocation->box}, allocation};
    if (!own || wf_tree_insert(&allocation->buffer->allocation_tree, &own->cell) != WEFT_OK) {
        free(own);
        return false;
    }
    allocation->leaf = &own->cell;
    return true;
}

/* Adds the new allocations to the tree, and regroups the tree from time to time. Allocations may be
 * replaced while their number stays the same, so regrouping depends on the number of additions. */
static void update_tree(wf_buffer *buffer)
{
    bool is_whole = true;
    for (wf_allocation *one = buffer->allocations; one && !one->leaf && is_whole; one = one->next)
        is_whole = add_to_tree(one);
    if (!is_whole && buffer->allocation_tree) {
        wf_tree_free(buffer->allocation_tree, free_leaf);
        buffer->allocation_tree = NULL;
    } else if (is_whole && ++buffer->additions_since_regroup > buffer->allocation_count / 2) {
        wf_tree_regroup(&buffer->allocation_tree, buffer->allocation_count);
        buffer->additions_since_regroup = 0;
    }
}

void wf_allocations_add(wf_allocation *allocation)
{
    wf_buffer *const buffer = allocation->buffer;
    allocation->next = buffer->allocations;
    if (allocation->next)
        allocation->next->previous = allocation;
    buffer->allocations = allocation;
    if (++buffer->allocation_count >= FEWEST_IN_A_TREE || buffer->allocation_tree)
        update_tree(buffer);
}

void wf_allocations_remove(wf_allocation *allocation)
{
    wf_buffer *const buffer = allocation->buffer;
    *(allocation->previous ? &allocation->previous->next : &buffer->allocations) = allocation->next;
    if (allocation->next)
        allocation->next->previous = allocation->previous;
    buffer->allocation_count--;
    if (!allocation->leaf)
        return;
    wf_tree_remove(&buffer->allocation_tree, allocation->leaf);
    free_leaf(allocation->leaf);
}

wf_allocation *wf_allocations_search(const wf_buffer *buffer, const wf_allocation *after,
                                     const weft_box *box)
{
    wf_cell *const found =
        after ? wf_tree_next(after->leaf, box) : wf_tree_first(buffer->allocation_tree, box);
    return found ? WF_CONTAINER(found, leaf, cell)->allocation : NULL;
}

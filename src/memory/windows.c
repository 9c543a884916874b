#include "memory/windows.h"

#include <stdlib.h>

enum { FEWEST_IN_A_TREE = 256 };

typedef struct {
    wf_cell cell;
    wf_window *window;
} leaf;

static void free_leaf(wf_cell *cell)
{
    leaf *const own = WF_CONTAINER(cell, leaf, cell);
    own->window->leaf = NULL;
    free(own);
}

static bool plant(wf_window *window)
{
    leaf *const own = malloc(sizeof *own);
    if (own)
        *own = (leaf){{.box = window->box}, window};
    if (!own || wf_tree_insert(&window->buffer->window_tree, &own->cell) != WEFT_OK) {
        free(own);
        return false;
    }
    window->leaf = &own->cell;
    return true;
}

/* Windows come and go while their number stays, so it is the additions that are counted. */
static void keep_tree(wf_buffer *buffer)
{
    bool is_whole = true;
    for (wf_window *one = buffer->windows; one && !one->leaf && is_whole; one = one->next)
        is_whole = plant(one);
    if (!is_whole && buffer->window_tree) {
        wf_tree_free(buffer->window_tree, free_leaf);
        buffer->window_tree = NULL;
    } else if (is_whole && ++buffer->windows_planted > buffer->window_count / 2) {
        wf_tree_regroup(&buffer->window_tree, buffer->window_count);
        buffer->windows_planted = 0;
    }
}

void wf_windows_add(wf_window *window)
{
    wf_buffer *const buffer = window->buffer;
    window->next = buffer->windows;
    if (window->next)
        window->next->previous = window;
    buffer->windows = window;
    if (++buffer->window_count >= FEWEST_IN_A_TREE || buffer->window_tree)
        keep_tree(buffer);
}

void wf_windows_remove(wf_window *window)
{
    wf_buffer *const buffer = window->buffer;
    *(window->previous ? &window->previous->next : &buffer->windows) = window->next;
    if (window->next)
        window->next->previous = window->previous;
    buffer->window_count--;
    if (!window->leaf)
        return;
    wf_tree_remove(&buffer->window_tree, window->leaf);
    free_leaf(window->leaf);
}

wf_window *wf_windows_search(const wf_buffer *buffer, const wf_window *after, const weft_box *box)
{
    wf_cell *const found =
        after ? wf_tree_next(after->leaf, box) : wf_tree_first(buffer->window_tree, box);
    return found ? WF_CONTAINER(found, leaf, cell)->window : NULL;
}

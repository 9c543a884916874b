/* The edges that a node's uses imply, and the state that it leaves. */
#include "memory/internal.h"

static bool is_whole(const wf_use *use)
{
    return use->buffer->whole && use->box == wf_buffer_shape(use->buffer);
}

static weft_status bring(wf_memory *memory, const wf_use *use)
{
    if (is_whole(use)) {
        if (use->mode == WEFT_WRITE || (wf_replica_in(use->buffer->whole, use->window) &&
                                        !wf_failures_any(&memory->graph->failures)))
            return WEFT_OK;
    } else {
        WF_TRY(wf_fragments_cut(use->buffer, use->box));
    }
    return use->mode & WEFT_READ ? wf_fetch(memory, use->buffer, use->box, use->window, NULL)
                                 : WEFT_OK;
}

/* The write leaves other windows with nothing of the fragment to write back. */
static void note_stale(wf_memory *memory, const wf_fragment *fragment, const wf_window *written)
{
    for (uint32_t k = 0; k < fragment->replica_count; k++)
        if (fragment->replicas[k].window != written)
            wf_window_may_be_clean(memory, fragment->replicas[k].window);
}

static weft_status add_edges(wf_memory *memory, const wf_use *use, wf_edges *edges)
{
    WF_FOR_FRAGMENTS (fragment, use->buffer, use->box) {
        if (use->mode & WEFT_READ)
            WF_TRY(wf_refs_add(&edges->data, wf_replica_in(fragment, use->window)->producer));
        if (use->mode == WEFT_READ)
            WF_TRY(wf_graph_make_room(memory->graph, &fragment->readers));
        else if (use->mode == WEFT_WRITE || fragment->readers.count)
            WF_TRY(wf_fragment_add_users(fragment, &edges->order));
        if (use->mode == WEFT_WRITE) /* an update has copied from them, which says the same */
            note_stale(memory, fragment, use->window);
    }
    WF_TRY(wf_window_make_room(memory, use->window));
    /* What is read got there by a node that followed these. */
    wf_block *const block = use->mode == WEFT_WRITE ? use->window->block : NULL;
    if (!block || !block->last_users.count)
        return WEFT_OK;
    wf_graph_prune(memory->graph, &block->last_users);
    return wf_refs_add_all(&edges->order, &block->last_users);
}

weft_status wf_memory_add_edges(wf_memory *memory, const wf_use *use, wf_edges *edges)
{
    return add_edges(memory, use, edges);
}

weft_status wf_memory_gather(wf_memory *memory, const wf_use *uses, size_t count, wf_edges *edges)
{
    for (size_t k = 0; k < count; k++)
        if (!uses[k].buffer->whole)
            wf_fragments_tidy(memory->graph, uses[k].buffer);
    for (size_t k = 0; k < count; k++)
        WF_TRY(bring(memory, &uses[k]));
    for (size_t k = 0; k < count; k++)
        WF_TRY(add_edges(memory, &uses[k], edges));
    return WEFT_OK;
}

static void overwrite(wf_fragment *fragment, wf_window *window, wf_ref node)
{
    fragment->writer = node;
    fragment->is_zero = false;
    fragment->readers.count = 0;
    fragment->replica_count = 1;
    fragment->replicas[0] = (wf_replica){window, node};
}

/* The fragments become one, unless another write of this node has joined some across the border. */
static void commit_write(const wf_use *use, wf_ref node)
{
    bool joinable = true;
    size_t count = 0;
    WF_FOR_FRAGMENTS (fragment, use->buffer, use->box) {
        overwrite(fragment, use->window, node);
        joinable &= wf_box_contains(use->box, &fragment->cell.box);
        count++;
    }
    if (!joinable || count == 1)
        return;
    wf_fragment *const kept = wf_fragment_first(use->buffer, use->box);
    for (wf_fragment *gone = wf_fragment_next(kept, use->box), *next = NULL; gone; gone = next) {
        next = wf_fragment_next(gone, use->box);
        wf_fragment_absorb(use->buffer, kept, gone);
    }
}

void wf_memory_commit(const wf_use *uses, size_t count, wf_ref node)
{
    if (count && WF_RARELY(uses->buffer->traced_by))
        wf_memory_trace_uses(uses->buffer->traced_by, uses, count, node);
    for (const wf_use *use = uses; use < uses + count; use++) {
        use->buffer->last_user = node;
        if (use->window->block && use->mode != WEFT_READ &&
            wf_box_equal(use->box, &use->window->box))
            use->window->users.count = 0; /* the node follows them all */
        wf_window_add_user(use->window, node);
        if (use->mode == WEFT_READ)
            WF_FOR_FRAGMENTS (fragment, use->buffer, use->box)
                wf_refs_put(&fragment->readers, node);
    }
    for (const wf_use *use = uses; use < uses + count; use++) {
        if (use->mode != WEFT_READ && use->buffer->whole)
            overwrite(use->buffer->whole, use->window, node);
        else if (use->mode != WEFT_READ)
            commit_write(use, node);
    }
}

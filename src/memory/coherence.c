/* Coherence: derives a new node's edges and copies from its uses, and records the state that the
 * node leaves. Everything here runs under the graph's lock.
 *
 * TERMS
 *
 *   use         One access of a node to a box of a buffer: a read, a write, or an update (both).
 *   allocation  Storage for a box of one buffer in one memory, with one layout.
 *   home        The allocation that is the program's own memory, in a wrapped buffer.
 *   fragment    A box of a buffer whose elements all have the same state. That state is a
 *               writer, a list of readers, and a list of replicas.
 *   writer      The last node that writes the fragment.
 *   readers     The nodes that read the fragment since that write. Copies count as readers.
 *   replica     An allocation in which the fragment is current, with its producer.
 *   producer    The node that puts the contents into a replica: the writer, or a copy.
 *   spoiled     Said of a fragment whose writer has failed or was skipped.
 *
 * Here is a buffer of 12 elements. Task W wrote all of it on the host. Then kernel R read [4, 12)
 * on a GPU, which needed the copy C. Then kernel K wrote [8, 12) there:
 *
 *                   0            4            8            12
 *   fragments       +------------+------------+------------+
 *     writer        | W          | W          | K          |
 *     readers       |            | C, R       |            |
 *                   +------------+------------+------------+
 *   host allocation [ replica: W | replica: W | stale      ]
 *   GPU allocation               [ replica: C | replica: K ]
 *
 * INVARIANTS
 *
 * 1. The state describes the buffer after all work that has been submitted so far, whether or not
 *    that work has run. A replica is therefore valid only once its producer has finished.
 * 2. A buffer's fragments are disjoint, and together they cover its shape.
 * 3. A replica's allocation contains the whole fragment. A fragment has at most one replica in
 *    each allocation.
 * 4. A fragment has at least one replica, unless it is known to hold zeros (`is_zero`), as a
 *    created buffer does until its first write.
 * 5. Each reader follows the writer. So a node that follows all readers, or the writer if there
 *    is no reader, follows every earlier use of the fragment. Summaries may hold some of the
 *    readers: see summaries.h.
 * 6. Hazards belong to fragments, not to allocations. So conflicting tasks are ordered even if
 *    they run in different memories.
 * 7. A read gets a data edge from the producer of its replica, and so is skipped if the contents
 *    are spoiled. A write gets only ordering edges, so it can replace spoiled contents.
 * 8. A write leaves the fragment with one replica and no readers.
 * 9. Gathering may cut fragments and add replicas, but never changes a buffer's contents. So a
 *    plan that fails before its commit has nothing to undo. Gathering also reserves all the room
 *    that the commit needs, so the commit cannot fail. */
#include "memory/internal.h"
#include "memory/summaries.h"

static bool is_whole(const wf_use *use)
{
    return use->buffer->whole && use->box == wf_buffer_shape(use->buffer);
}

static weft_status fetch_input(wf_memory *memory, const wf_use *use)
{
    if (is_whole(use)) {
        if (use->mode == WEFT_WRITE || (wf_replica_in(use->buffer->whole, use->allocation) &&
                                        !wf_failures_any(&memory->graph->failures)))
            return WEFT_OK;
    } else {
        WF_TRY(use->mode == WEFT_READ ? wf_fragments_cut_to_read(use->buffer, use->box)
                                      : wf_fragments_cut(use->buffer, use->box));
    }
    if (wf_reads_summaries(use))
        return wf_summarised_fetch(memory, use);
    return use->mode & WEFT_READ ? wf_fetch(memory, use->buffer, use->box, use->allocation, NULL)
                                 : WEFT_OK;
}

/* After the write, the other allocations hold nothing of this fragment that needs a write-back. */
static void note_stale(wf_memory *memory, const wf_fragment *fragment, const wf_allocation *written)
{
    for (uint32_t k = 0; k < fragment->replica_count; k++)
        if (fragment->replicas[k].allocation != written)
            wf_allocation_may_be_clean(memory, fragment->replicas[k].allocation);
}

static weft_status add_edges(wf_memory *memory, const wf_use *use, wf_edges *edges)
{
    if (wf_reads_summaries(use))
        return wf_summarised_add_edges(memory, use, edges);
    WF_FOR_FRAGMENTS (fragment, use->buffer, use->box) {
        if (use->mode & WEFT_READ)
            WF_TRY(wf_refs_add(&edges->data, wf_replica_in(fragment, use->allocation)->producer));
        if (use->mode == WEFT_READ)
            WF_TRY(wf_graph_make_room(memory->graph, &fragment->readers));
        else if (use->mode == WEFT_WRITE || fragment->readers.count)
            WF_TRY(wf_fragment_add_users(fragment, &edges->order));
        /* An update needs no such call: the copy of its input has made it already. */
        if (use->mode == WEFT_WRITE)
            note_stale(memory, fragment, use->allocation);
    }
    WF_TRY(wf_allocation_make_room(memory, use->allocation));
    /* A write must wait for the previous users of the allocation's block. A read need not, because
     * the node that produced its input has followed them. */
    wf_block *const block = use->mode == WEFT_WRITE ? use->allocation->block : NULL;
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
            wf_fragments_coalesce(memory->graph, &memory->loans, uses[k].buffer);
    for (size_t k = 0; k < count; k++)
        if (!uses[k].buffer->whole && WF_UNLIKELY(wf_fragments_stay_many(uses[k].buffer)))
            WF_TRY(wf_summarise(&uses[k]));
    for (size_t k = 0; k < count; k++)
        WF_TRY(fetch_input(memory, &uses[k]));
    for (size_t k = 0; k < count; k++)
        WF_TRY(add_edges(memory, &uses[k], edges));
    return WEFT_OK;
}

static void overwrite(wf_fragment *fragment, wf_allocation *allocation, wf_ref node)
{
    fragment->writer = node;
    fragment->is_zero = false;
    fragment->readers.count = 0;
    fragment->replica_count = 1;
    fragment->replicas[0] = (wf_replica){allocation, node};
}

/* Also coalesces the written fragments into one. That is not possible if another write of the same
 * node has coalesced fragments across the border of this box. In a put to column-major memory,
 * fragments that are on loan also stay apart from those that belong to the program. */
static void commit_write(const wf_use *use, wf_ref node)
{
    const bool checks_loans = use->buffer->lends && use->buffer->home != &use->buffer->host;
    const wf_fragment *const first = checks_loans ? wf_fragment_first(use->buffer, use->box) : NULL;
    bool can_coalesce = true;
    size_t count = 0;
    WF_FOR_FRAGMENTS (fragment, use->buffer, use->box) {
        overwrite(fragment, use->allocation, node);
        can_coalesce &= wf_box_contains(use->box, &fragment->cell.box);
        can_coalesce &= !checks_loans || !fragment->loan == !first->loan;
        count++;
    }
    if (!can_coalesce || count == 1)
        return;
    wf_fragment *const kept = wf_fragment_first(use->buffer, use->box);
    for (wf_fragment *gone = wf_fragment_next(kept, use->box), *next = NULL; gone; gone = next) {
        next = wf_fragment_next(gone, use->box);
        wf_fragment_absorb(use->buffer, kept, gone);
    }
}

void wf_memory_commit(const wf_use *uses, size_t count, wf_ref node)
{
    if (count && WF_UNLIKELY(uses->buffer->traced_by))
        wf_memory_trace_uses(uses->buffer->traced_by, uses, count, node);
    for (const wf_use *use = uses; use < uses + count; use++) {
        use->buffer->last_user = node;
        if (use->allocation->block && use->mode != WEFT_READ &&
            wf_box_equal(use->box, &use->allocation->box))
            use->allocation->users.count = 0; /* The new node follows all earlier users. */
        wf_allocation_add_user(use->allocation, node);
        if (wf_reads_summaries(use))
            wf_summarised_commit(use, node);
        else if (use->mode == WEFT_READ)
            WF_FOR_FRAGMENTS (fragment, use->buffer, use->box)
                wf_refs_put(&fragment->readers, node);
    }
    for (const wf_use *use = uses; use < uses + count; use++) {
        if (use->mode != WEFT_READ && use->buffer->whole)
            overwrite(use->buffer->whole, use->allocation, node);
        else if (use->mode != WEFT_READ)
            commit_write(use, node);
    }
}

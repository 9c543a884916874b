#include "memory/fragment.h"

#include <stdlib.h>
#include <string.h>

#include "memory/summaries.h"
#include "memory/tiles.h"
#include "util/aligned.h"
#include "util/error.h"

/* Tiles that are used repeatedly would only be cut again after coalescing. So a buffer may gain
 * MANY_FRAGMENTS before their number alone causes it. */
enum { MANY_FRAGMENTS = 1 << 16, LONG_WALK = 64, WALKS_BEFORE_COALESCING = 8 };

/* Summaries make walks short. Each use then counts as a walk of this many fragments, so that the
 * buffer is still coalesced from time to time. */
enum { WALK_OF_SUMMARIES = 8 };

wf_fragment *wf_fragment_new(void)
{
    wf_fragment *const fragment = wf_aligned_alloc(WF_CACHE_LINE, sizeof *fragment);
    if (fragment)
        *fragment =
            (wf_fragment){.replicas = fragment->few_replicas, .replica_capacity = WF_FEW_REPLICAS};
    return fragment;
}

void wf_fragment_delete(wf_fragment *fragment)
{
    if (fragment->replicas != fragment->few_replicas)
        free(fragment->replicas);
    wf_refs_free(&fragment->readers);
    wf_aligned_free(fragment);
}

weft_status wf_replica_make_room(wf_fragment *fragment)
{
    if (fragment->replica_count < fragment->replica_capacity)
        return WEFT_OK;
    const uint32_t capacity = 2 * fragment->replica_count;
    wf_replica *const replicas = malloc(capacity * sizeof *replicas);
    if (!replicas)
        return wf_no_memory();
    memcpy(replicas, fragment->replicas, fragment->replica_count * sizeof *replicas);
    if (fragment->replicas != fragment->few_replicas)
        free(fragment->replicas);
    fragment->replicas = replicas;
    fragment->replica_capacity = capacity & (INT32_MAX / 2);
    return WEFT_OK;
}

static weft_status copy_state(wf_fragment *copy, wf_fragment *original)
{
    copy->writer = original->writer;
    copy->is_zero = original->is_zero;
    copy->was_discarded = original->was_discarded;
    copy->writer_loans = original->writer_loans;
    copy->user_loans = original->user_loans;
    copy->loan = original->loan;
    for (uint32_t k = 0; k < original->replica_count; k++) {
        WF_TRY(wf_replica_make_room(copy));
        copy->replicas[copy->replica_count++] = original->replicas[k];
    }
    return wf_refs_add_all(&copy->readers, &original->readers);
}

static weft_status split(wf_buffer *buffer, wf_fragment *fragment, int32_t d, int64_t at,
                         wf_fragment **upper)
{
    WF_TRY(wf_fragments_expand(buffer, &fragment->cell.box));
    if (fragment->readers.count > WF_MAX_COPIED_READERS)
        WF_TRY(wf_fragment_join_readers(buffer->memory->graph, fragment));
    *upper = wf_fragment_new();
    if (!*upper)
        return wf_no_memory();
    wf_tiles_forget(buffer, fragment);
    weft_status status = copy_state(*upper, fragment);
    if (status == WEFT_OK)
        status = wf_map_split(&buffer->fragments, &fragment->cell, d, at, &(*upper)->cell);
    if (status == WEFT_OK)
        buffer->whole = NULL;
    else
        wf_fragment_delete(*upper);
    return status;
}

/* Chooses the dimension to cut first. Cutting rows first keeps tiles in row-major order, so that
 * they can be coalesced later. But a fragment that is far longer in another dimension is cut across
 * that one. Otherwise the cut would leave thin strips, which later boxes would have to cut
 * again. */
static int32_t first_to_cut(const weft_box *box)
{
    int32_t first = 0;
    for (int32_t d = 1; d < box->rank; d++)
        if (wf_box_extent(box, d) / 4 > wf_box_extent(box, first))
            first = d;
    return first;
}

weft_status wf_fragments_cut_to_read(wf_buffer *buffer, const weft_box *box)
{
    wf_map *const map = &buffer->fragments;
    buffer->visited += map->summary_count ? WALK_OF_SUMMARIES : 0;
    size_t walked = 0;
    WF_FOR_COVER(cell, map, box)
    {
        if (cell->height)
            continue;
        wf_fragment *fragment = wf_fragment_of(cell);
        int32_t d = first_to_cut(&fragment->cell.box);
        for (int32_t k = 0; k < box->rank; k++, d = d + 1 < box->rank ? d + 1 : 0) {
            wf_fragment *upper = NULL;
            if (fragment->cell.box.dim[d].lo < box->dim[d].lo) {
                WF_TRY(split(buffer, fragment, d, box->dim[d].lo, &upper));
                fragment = upper;
            }
            if (fragment->cell.box.dim[d].hi > box->dim[d].hi)
                WF_TRY(split(buffer, fragment, d, box->dim[d].hi, &upper));
        }
        cell = &fragment->cell;
        walked++;
    }
    buffer->visited += walked >= LONG_WALK ? walked : 0;
    return WEFT_OK;
}

weft_status wf_fragments_cut(wf_buffer *buffer, const weft_box *box)
{
    WF_TRY(wf_fragments_expand(buffer, box));
    return wf_fragments_cut_to_read(buffer, box);
}

void wf_fragment_absorb(wf_buffer *buffer, wf_fragment *kept, wf_fragment *gone)
{
    wf_tiles_forget(buffer, kept);
    wf_tiles_forget(buffer, gone);
    wf_map_absorb(&buffer->fragments, &kept->cell, &gone->cell);
    wf_fragment_delete(gone);
    if (buffer->fragments.count == 1)
        buffer->whole = kept;
}

static void forget_finished(wf_graph *graph, wf_fragment *fragment)
{
    fragment->writer = wf_graph_simplify(graph, fragment->writer);
    wf_graph_prune(graph, &fragment->readers);
    for (uint32_t k = 0; k < fragment->replica_count; k++)
        fragment->replicas[k].producer = wf_graph_simplify(graph, fragment->replicas[k].producer);
}

static bool same_state(wf_fragment *a, wf_fragment *b)
{
    if (a->writer != b->writer || a->is_zero != b->is_zero ||
        a->was_discarded != b->was_discarded || !a->loan != !b->loan ||
        a->replica_count != b->replica_count || a->readers.count != b->readers.count ||
        memcmp(wf_refs_items(&a->readers), wf_refs_items(&b->readers),
               a->readers.count * sizeof(wf_ref)) != 0)
        return false;
    for (uint32_t k = 0; k < a->replica_count; k++) {
        const wf_replica *const twin = wf_replica_in(b, a->replicas[k].allocation);
        if (!twin || twin->producer != a->replicas[k].producer)
            return false;
    }
    return true;
}

/* Coalesces fragments that are next to each other in the tree. Each pass does so along one more
 * dimension. */
static void coalesce_neighbours(wf_graph *graph, wf_loans *loans, wf_buffer *buffer)
{
    const weft_box *const shape = wf_buffer_shape(buffer);
    wf_fragment *previous = NULL;
    WF_FOR_FRAGMENTS (fragment, buffer, shape) {
        forget_finished(graph, fragment);
        if (previous && wf_box_adjoins(&previous->cell.box, &fragment->cell.box) &&
            same_state(previous, fragment)) {
            previous->writer_loans =
                wf_loans_unite(loans, previous->writer_loans, fragment->writer_loans);
            previous->user_loans =
                wf_loans_unite(loans, previous->user_loans, fragment->user_loans);
            wf_fragment_absorb(buffer, previous, fragment);
            fragment = previous;
        }
        previous = fragment;
    }
}

void wf_fragments_coalesce(wf_graph *graph, wf_loans *loans, wf_buffer *buffer)
{
    const size_t count = buffer->fragments.count;
    if (count < buffer->coalesce_at + MANY_FRAGMENTS &&
        buffer->visited < WALKS_BEFORE_COALESCING * count)
        return;
    if (wf_fragments_expand(buffer, wf_buffer_shape(buffer)) != WEFT_OK)
        return; /* Coalescing only saves time, so it can wait until there is memory. */
    for (int32_t pass = 0; pass < wf_buffer_shape(buffer)->rank; pass++)
        coalesce_neighbours(graph, loans, buffer);
    if (buffer->fragments.count > buffer->coalesce_at + MANY_FRAGMENTS / 2 &&
        wf_buffer_shape(buffer)->rank > 1)
        wf_tree_regroup(&buffer->fragments.root, buffer->fragments.count);
    buffer->coalesce_at = 2 * buffer->fragments.count;
    buffer->visited = 0;
}

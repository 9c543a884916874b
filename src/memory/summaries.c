#include "memory/summaries.h"

#include "memory/internal.h"
#include "memory/tiles.h"

typedef struct {
    wf_summariser base;
    wf_buffer *buffer;
} summariser;

static summariser *summariser_of(wf_summariser *base)
{
    return WF_CONTAINER(base, summariser, base);
}

/* One of the two lists in `edges` must be empty. If there is only one node, this adds no join and
 * gives that node. */
static weft_status join_edges(wf_graph *graph, wf_edges *edges, wf_ref *joined)
{
    wf_refs *const refs = edges->data.count ? &edges->data : &edges->order;
    *joined = refs->count ? wf_refs_items(refs)[0] : 0;
    if (refs->count < 2)
        return WEFT_OK;
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(graph, &(wf_node_spec){.kind = WF_OP_JOIN, .joins_hazards = true}, edges,
                        &op));
    *joined = op->id;
    wf_graph_launch(graph, op);
    return WEFT_OK;
}

weft_status wf_fragment_join_readers(wf_graph *graph, wf_fragment *fragment)
{
    wf_graph_prune(graph, &fragment->readers);
    wf_ref joined = 0;
    WF_TRY(join_edges(graph, &(wf_edges){.order = fragment->readers}, &joined));
    fragment->readers.count = 0;
    wf_refs_put(&fragment->readers, joined);
    return WEFT_OK;
}

/* A join of writers has data edges, so that it fails if any of the writers fails. */
static weft_status join(wf_summariser *self, uint64_t *nodes, uint32_t *count, bool are_writers)
{
    wf_graph *const graph = summariser_of(self)->buffer->memory->graph;
    wf_edges edges = {0};
    wf_refs *const refs = are_writers ? &edges.data : &edges.order;
    WF_TRY(wf_refs_reserve(refs, *count));
    for (uint32_t k = 0; k < *count; k++)
        if (are_writers ? wf_graph_simplify(graph, nodes[k]) : !wf_graph_finished(graph, nodes[k]))
            wf_refs_put(refs, nodes[k]);
    wf_ref joined = 0;
    const weft_status status = join_edges(graph, &edges, &joined);
    wf_edges_free(&edges);
    WF_TRY(status);
    nodes[0] = joined;
    *count = joined != 0;
    return WEFT_OK;
}

/* The fast path of plan/fast_path.c ignores summaries. So a fragment that gets a summary is removed
 * from the table of tiles. */
static bool find_writer(wf_summariser *self, wf_cell *cell, bool is_hot, uint64_t *writer)
{
    wf_fragment *const fragment = wf_fragment_of(cell);
    const wf_replica *const replica = wf_replica_in(fragment, self->place);
    if (!replica || (!is_hot && fragment->readers.count < WF_READS_TO_SUMMARISE) ||
        !wf_replica_is_usable(summariser_of(self)->buffer->memory->graph, fragment, replica))
        return false;
    wf_tiles_forget(summariser_of(self)->buffer, fragment);
    *writer = replica->producer;
    return true;
}

static weft_status add_reader(wf_summariser *self, wf_cell *cell, uint64_t reader)
{
    wf_refs *const readers = &wf_fragment_of(cell)->readers;
    WF_TRY(wf_graph_make_room(summariser_of(self)->buffer->memory->graph, readers));
    wf_refs_put(readers, reader);
    return WEFT_OK;
}

static void pass_down_loans(wf_summariser *self, const wf_summary *summary, wf_cell *below)
{
    const wf_fragment_summary *const from = (const wf_fragment_summary *)(const void *)summary;
    wf_loans *const loans = &summariser_of(self)->buffer->memory->loans;
    wf_loan_set *const users = below->height ? &wf_fragment_summary_of(below)->reader_loans
                                             : &wf_fragment_of(below)->user_loans;
    wf_loan_set *const latest =
        below->height ? &wf_fragment_summary_of(below)->loan : &wf_fragment_of(below)->loan;
    *users = wf_loans_unite(loans, from->reader_loans, *users);
    *latest = from->loan > *latest ? from->loan : *latest;
}

static summariser summariser_for(wf_buffer *buffer, const wf_allocation *allocation)
{
    return (summariser){{.map = &buffer->fragments,
                         .place = allocation,
                         .size = sizeof(wf_fragment_summary),
                         .find_writer = find_writer,
                         .join = join,
                         .add_reader = add_reader,
                         .pass_down = pass_down_loans},
                        buffer};
}

weft_status wf_fragments_expand_summaries(wf_buffer *buffer, const weft_box *box)
{
    summariser own = summariser_for(buffer, NULL);
    return wf_summaries_expand(&own.base, box);
}

weft_status wf_summarise(const wf_use *use)
{
    summariser own = summariser_for(use->buffer, use->allocation);
    return use->mode == WEFT_READ ? wf_summaries_build(&own.base, use->box) : WEFT_OK;
}

/* Grows `hull`, which starts with rank 0, around the fragments that may need a copy. A copy that
 * failed must be made again. So if a summary's producers have failed, this examines each fragment
 * below the summary. */
static void enclose_stale(wf_graph *graph, wf_cell *cell, const wf_allocation *allocation,
                          weft_box *hull)
{
    if (!cell->height) {
        wf_fragment *const fragment = wf_fragment_of(cell);
        const wf_replica *const replica = wf_replica_in(fragment, allocation);
        if (replica && wf_replica_is_usable(graph, fragment, replica))
            return;
        if (hull->rank)
            wf_box_enclose(hull, &cell->box);
        else
            *hull = cell->box;
        return;
    }
    const wf_ref *const producers = wf_summary_writers(cell, allocation);
    if (producers && (!*producers || !wf_failure_of(&graph->failures, *producers)))
        return;
    enclose_stale(graph, cell->child[0], allocation, hull);
    enclose_stale(graph, cell->child[1], allocation, hull);
}

weft_status wf_summarised_fetch(wf_memory *memory, const wf_use *use)
{
    weft_box hull = {0};
    WF_FOR_COVER(cell, &use->buffer->fragments, use->box)
    enclose_stale(memory->graph, cell, use->allocation, &hull);
    return hull.rank ? wf_fetch(memory, use->buffer, &hull, use->allocation, NULL) : WEFT_OK;
}

static weft_status add_producers(wf_cell *cell, const wf_allocation *allocation, wf_refs *refs)
{
    if (!cell->height)
        return wf_refs_add(refs, wf_replica_in(wf_fragment_of(cell), allocation)->producer);
    const wf_ref *const producers = wf_summary_writers(cell, allocation);
    if (producers)
        return wf_refs_add(refs, *producers);
    WF_TRY(add_producers(cell->child[0], allocation, refs));
    return add_producers(cell->child[1], allocation, refs);
}

weft_status wf_summarised_add_edges(wf_memory *memory, const wf_use *use, wf_edges *edges)
{
    summariser own = summariser_for(use->buffer, use->allocation);
    WF_FOR_COVER(cell, &use->buffer->fragments, use->box)
    {
        WF_TRY(add_producers(cell, use->allocation, &edges->data));
        WF_TRY(cell->height ? wf_summary_make_room(&own.base, cell->summary)
                            : wf_graph_make_room(memory->graph, &wf_fragment_of(cell)->readers));
    }
    return wf_allocation_make_room(memory, use->allocation);
}

void wf_summarised_commit(const wf_use *use, wf_ref node)
{
    WF_FOR_COVER(cell, &use->buffer->fragments, use->box)
    {
        if (cell->height)
            wf_summary_add_reader(cell->summary, node);
        else
            wf_refs_put(&wf_fragment_of(cell)->readers, node);
    }
}

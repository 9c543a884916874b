#include "memory/wrapped/give_back.h"

#include "graph/node.h"
#include "memory/internal.h"
#include "memory/summaries.h"

/* Whether the node is a map, or unfinished work of a submission. Weft's own copies do not count,
 * and nor does another thread's get. A join counts only if the work before it does, because the
 * joins after a replay or a commutative update finish a moment later than the submission's
 * event. */
static bool is_in_use_by(const wf_give_back *pass, wf_ref ref)
{
    const wf_graph *const graph = pass->memory->graph;
    while (!wf_graph_finished(graph, ref)) {
        const wf_node *const node = wf_node_at(graph, ref);
        const wf_op *const op = &node->op;
        if (wf_slot_at(graph, ref)->report)
            return true;
        if (op->kind == WF_OP_TRANSFER)
            return false;
        if (op->kind == WF_OP_MOVE)
            return ((const wf_move_op *)op->payload)->purpose != WF_LOCAL;
        if (op->kind == WF_OP_HOLD)
            return op->executor == WF_ON_EXTERNAL || pass->is_map(pass->self, ref);
        if (op->kind != WF_OP_JOIN || !node->pred_count)
            return true;

        /* Joins form long sequences, so the loop follows one of them, to keep the recursion
         * shallow. */
        ref = 0;
        for (uint32_t k = 0; k < node->pred_count; k++) {
            const wf_ref pred = wf_node_preds(node)[k];
            if (!ref && !wf_graph_finished(graph, pred) &&
                wf_node_at(graph, pred)->op.kind == WF_OP_JOIN)
                ref = pred;
            else if (is_in_use_by(pass, pred))
                return true;
        }
    }
    return false;
}

static bool is_in_use(const wf_give_back *pass, wf_fragment *fragment)
{
    const wf_graph *const graph = pass->memory->graph;
    if (pass->spares_loans && fragment->loan)
        return true;
    const bool is_being_put = !wf_graph_finished(graph, fragment->writer) &&
                              wf_node_at(graph, fragment->writer)->op.kind == WF_OP_HOLD;
    if (is_being_put || is_in_use_by(pass, fragment->writer))
        return true;
    /* The newest reader is the most likely to be unfinished. */
    for (uint32_t k = fragment->readers.count; k-- > 0;)
        if (is_in_use_by(pass, wf_refs_items(&fragment->readers)[k]))
            return true;
    wf_graph_prune(graph, &fragment->readers);
    return false;
}

static bool is_spoiled(const wf_give_back *pass, const wf_fragment *fragment)
{
    return wf_failure_of(&pass->memory->graph->failures, fragment->writer) != NULL;
}

/* One fetch of the whole box is preferred, because it combines neighbours into larger copies. */
static weft_status start_copies(const wf_give_back *pass, wf_buffer *buffer, const weft_box *box)
{
    bool takes_all = true;
    WF_FOR_FRAGMENTS (fragment, buffer, box)
        takes_all = takes_all && !is_in_use(pass, fragment) && !is_spoiled(pass, fragment);
    if (takes_all)
        return wf_fetch(pass->memory, buffer, box, buffer->home, NULL);
    WF_FOR_FRAGMENTS (fragment, buffer, box)
        if (!is_in_use(pass, fragment) && !is_spoiled(pass, fragment))
            WF_TRY(wf_fetch(pass->memory, buffer, &fragment->cell.box, buffer->home, NULL));
    return WEFT_OK;
}

/* A copy follows only the producer of its source. So if copies of the old contents are still under
 * way, they get a join. The join becomes the fragment's writer, and later copies then follow
 * them. */
static weft_status follow_readers(wf_graph *graph, wf_fragment *fragment, wf_replica *home)
{
    if (!fragment->readers.count)
        return WEFT_OK;
    wf_edges edges = {.order = fragment->readers};
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(graph, &(wf_node_spec){.kind = WF_OP_JOIN}, &edges, &op));
    fragment->writer = home->producer = op->id;
    fragment->readers.count = 0;
    wf_graph_launch(graph, op);
    return WEFT_OK;
}

static void trace_drop(const wf_memory *memory, const wf_allocation *allocation,
                       const weft_box *box)
{
    const wf_box_text words = wf_box_describe(box);
    const wf_trace_fact facts[] = {
        {"device", memory->graph->devices->list[allocation->device].name, 0},
        {"why", "a wait gave the memory back to the program", 0},
        {"box", words.text, 0},
        {"bytes", NULL, wf_buffer_bytes(allocation->buffer, box)}};
    wf_trace_decision(
        memory->row, &(wf_decision){allocation->buffer->name, "give_back", facts, WF_COUNT(facts)});
}

static weft_status drop_other_replicas(wf_memory *memory, wf_fragment *fragment, wf_replica *home)
{
    if (fragment->replica_count == 1)
        return WEFT_OK;
    home->producer = fragment->writer; /* Both have finished without failure. */
    WF_TRY(follow_readers(memory->graph, fragment, home));
    for (uint32_t k = 0; k < fragment->replica_count; k++) {
        wf_allocation *const allocation = fragment->replicas[k].allocation;
        wf_allocation_may_be_clean(memory, allocation);
        if (memory->row && allocation->device != WF_HOST)
            trace_drop(memory, allocation, &fragment->cell.box);
    }
    fragment->replicas[0] = *home;
    fragment->replica_count = 1;
    return WEFT_OK;
}

static bool has_usable_replica(wf_graph *graph, const wf_fragment *fragment)
{
    for (uint32_t k = 0; k < fragment->replica_count; k++)
        if (wf_replica_is_usable(graph, fragment, &fragment->replicas[k]))
            return true;
    return false;
}

/* Does one pass's work for a fragment. Sets *is_over, unless a later pass or a later wait has more
 * to do for it. */
static weft_status give_back_fragment(wf_give_back *pass, const wf_buffer *buffer,
                                      wf_fragment *fragment, bool *is_over)
{
    wf_graph *const graph = pass->memory->graph;
    wf_replica *const home = wf_replica_in(fragment, buffer->home);
    if (is_in_use(pass, fragment))
        return WEFT_OK;
    if (home && !wf_graph_finished(graph, home->producer))
        return pass->is_second_pass ? WEFT_OK : wf_refs_add(&pass->awaited, home->producer);
    *is_over = is_spoiled(pass, fragment); /* The submission that failed reports this. */
    if (*is_over || !home)
        return WEFT_OK;
    const wf_cause *const cause = wf_failure_of(&graph->failures, home->producer);
    if (cause) {
        /* While a device still has the contents, the next wait tries again. */
        pass->failure = pass->failure ? pass->failure : cause;
        *is_over = !has_usable_replica(graph, fragment);
        return WEFT_OK;
    }
    WF_TRY(drop_other_replicas(pass->memory, fragment, home));
    *is_over = true;
    return WEFT_OK;
}

static weft_status give_back_fragments(wf_give_back *pass, wf_buffer *buffer, const weft_box *box,
                                       bool *are_all_over)
{
    WF_TRY(wf_fragments_cut(buffer, box));
    if (!pass->is_second_pass)
        WF_TRY(start_copies(pass, buffer, box));
    *are_all_over = true;
    WF_FOR_FRAGMENTS (fragment, buffer, box) {
        bool is_over = false;
        WF_TRY(give_back_fragment(pass, buffer, fragment, &is_over));
        fragment->loan = is_over ? 0 : fragment->loan;
        *are_all_over &= is_over;
    }
    return WEFT_OK;
}

bool wf_give_back_box(wf_give_back *pass, wf_buffer *buffer, const weft_box *box)
{
    bool is_over = false;
    if (pass->status == WEFT_OK)
        pass->status = give_back_fragments(pass, buffer, box, &is_over);
    return pass->status == WEFT_OK && is_over;
}

/* Expanding summaries adds loan records, which a visitor must not do. So a buffer that has
 * summaries is only put on a list, and its loans stay open for the next visit. */
static bool visit_loan(void *self, wf_buffer *buffer, const weft_box *box)
{
    wf_give_back *const pass = self;
    if (!buffer->fragments.summary_count)
        return wf_give_back_box(pass, buffer, box);
    if (!buffer->next_to_expand) {
        buffer->next_to_expand = pass->to_expand ? pass->to_expand : buffer;
        pass->to_expand = buffer;
    }
    return false;
}

void wf_give_back_set(wf_give_back *pass, wf_loan_set set)
{
    for (bool goes_on = true; goes_on && pass->status == WEFT_OK;) {
        wf_loans_visit(&pass->memory->loans, set, visit_loan, pass);
        goes_on = pass->to_expand != NULL;
        while (pass->to_expand) {
            wf_buffer *const buffer = pass->to_expand;
            pass->to_expand = buffer->next_to_expand == buffer ? NULL : buffer->next_to_expand;
            buffer->next_to_expand = NULL;
            if (pass->status == WEFT_OK)
                pass->status = wf_fragments_expand(buffer, wf_buffer_shape(buffer));
        }
    }
}

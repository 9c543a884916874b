#include "graph/traced_tiling.h"

static const wf_backlog_entry *entry_of(const wf_graph *graph, const wf_op *op)
{
    return wf_backlog_slot_at(graph, op->id)->entry;
}

/* For a node outside the tiling, which may have started and given up its entry. */
static wf_traced_name name_of(const wf_op *op)
{
    const wf_kernel_op *const launch = op->kind == WF_OP_KERNEL ? op->payload : NULL;
    const wf_merge_op *const merge = op->kind == WF_OP_MERGE ? op->payload : NULL;
    const wf_move_op *const move = op->kind == WF_OP_MOVE ? op->payload : NULL;
    if (move && move->purpose <= WF_COPY)
        return wf_traced_kernel_name(move->from ? "weft_copy" : "weft_fill", NULL);
    wf_span span;
    wf_op_describe(op, &span);
    return wf_traced_kernel_name(span.name, launch ? launch->kernel : merge ? merge->kernel : NULL);
}

/* The buffer may have been released since, so this gives the name of the parameter. */
static const char *name_of_operand(const wf_graph *graph, const wf_op *op, uint64_t buffer)
{
    const wf_backlog_entry *const entry = entry_of(graph, op);
    uint32_t k = 0;
    while (k + 1 < entry->count && entry->operands[k].footprint.buffer != buffer)
        k++;
    if (op->kind == WF_OP_KERNEL)
        return ((const wf_kernel_op *)op->payload)->kernel->buffers[k]->name;
    return k ? "from" : "to";
}

static const char *why_awaited(const wf_op *op)
{
    if (op->kind == WF_OP_MERGE)
        return "the next launch waits for its whole reduction";
    if (op->kind == WF_OP_TRANSFER)
        return "the next launch waits for its transfer from a device";
    if (op->kind == WF_OP_HOLD)
        return "the next launch waits for an access of the host";
    return op->is_in_backlog ? "the next launch waits for it, and it runs outside these tiles"
                             : "the next launch waits for it, and it cannot be cut into tiles";
}

static void find_obstacle(const wf_graph *graph, const wf_op *unrewarding, uint32_t found,
                          const wf_tiling_search *search, wf_loop_note *note)
{
    if (unrewarding) {
        note->by = entry_of(graph, unrewarding)->cost.of;
        note->why = wf_tile_obstacle_words(WF_NO_GAIN);
    } else if (found == WF_MAX_STAGES) {
        note->why = wf_tile_obstacle_words(WF_TOO_MANY_STAGES);
    } else if (search->misfit) {
        note->by = entry_of(graph, search->misfit)->cost.of;
        note->why = wf_tile_obstacle_words(search->obstacle.kind);
        if (wf_tile_obstacle_has_buffer(&search->obstacle))
            note->buffer = name_of_operand(graph, search->misfit, search->obstacle.buffer);
    } else if (search->awaited) {
        if (search->awaited->kind != WF_OP_HOLD && search->awaited->kind != WF_OP_JOIN)
            note->by = name_of(search->awaited);
        note->why = why_awaited(search->awaited);
    } else {
        note->awaits_program = true;
        note->why = "no further launch had been submitted";
    }
}

uint32_t wf_trace_live_tiling(wf_graph *graph, const wf_op *leader, wf_op *const *members,
                              uint32_t found, uint32_t kept, const wf_tiling_search *search)
{
    wf_cost_part parts[WF_MAX_STAGES] = {entry_of(graph, leader)->cost};
    size_t count = 1;
    for (uint32_t k = 1; k < kept; k++)
        count = wf_cost_parts_add(parts, count, &entry_of(graph, members[k])->cost);
    char names[WF_LONGEST_NAMES];
    wf_cost_parts_name(parts, count, names);
    wf_loop_note note = {.transformation = WF_TILING,
                         .is_recorded = parts->is_recorded,
                         .names = names,
                         .submissions = wf_max(kept, 1),
                         .count = 1};
    for (size_t k = 0; k < count; k++)
        note.bytes += parts[k].bytes;
    find_obstacle(graph, note.submissions < found ? members[note.submissions] : NULL, found, search,
                  &note);
    if (kept)
        return wf_trace_cost(graph->trace, parts, count, &note, 1);
    wf_trace_loop_note(graph->trace, leader->id, &note);
    return 0;
}

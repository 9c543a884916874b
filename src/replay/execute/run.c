/* Adds a run to the task graph: its node, its exits and its entry nodes. All that can fail comes
 * before the first change to a buffer's contents. */
#include "replay/execute/run.h"

#include <stdlib.h>
#include <string.h>

#include "memory/discard.h"
#include "memory/wrapped/wrapped.h"
#include "trace/planned.h"

typedef struct {
    const wf_replay_call *call;
    wf_planner *planner;
    wf_segment *segment;
    wf_use *uses; /* one for each piece, then one for the workspace */
    wf_refs sources;
    uint32_t *source_starts;
    wf_ref *awaited; /* by piece: the node that its entry node waits for, or 0 */
    uint32_t entry_count;
    wf_edges own, piece_edges; /* of the run's node, and scratch for one piece */
} run_builder;

/* Brings the pieces to the device, and reserves the room that `commit` needs in lists of users. */
static weft_status gather(run_builder *b)
{
    const wf_segment *const segment = b->segment;
    const wf_hazards *const hazards = &segment->hazards;
    for (uint32_t k = 0; k < hazards->piece_count; k++) {
        const wf_piece *const piece = &hazards->pieces[k];
        wf_use *const use = &b->uses[k];
        *use = segment->uses[piece->resident];
        use->mode = piece->mode;
        use->box = wf_box_equal(&piece->box, wf_buffer_shape(use->buffer))
                       ? wf_buffer_shape(use->buffer)
                       : &piece->box;
    }
    b->uses[hazards->piece_count] = segment->uses[hazards->resident_count];
    WF_TRY(wf_plan_gather(b->call->queue, b->uses,
                          hazards->piece_count + (segment->workspace != NULL)));
    for (uint32_t k = 0; k < hazards->resident_count; k++) {
        wf_allocation *const allocation = segment->uses[k].allocation;
        if (!allocation->block ||
            wf_refs_room(&allocation->users) >= hazards->residents[k].piece_count)
            continue;
        WF_TRY(wf_graph_prune_or_grow(&b->planner->graph, &allocation->users));
        WF_TRY(wf_refs_reserve(&allocation->users, hazards->residents[k].piece_count));
    }
    return WEFT_OK;
}

/* Drops the finished nodes, and those of the previous run of the binding, which this run follows
 * anyway. */
static void drop_implied(const run_builder *b, wf_refs *refs)
{
    const wf_graph *const graph = &b->planner->graph;
    const uint64_t *const serials = b->segment->binding->serials;
    wf_ref *const items = wf_refs_items(refs);
    uint32_t kept = 0;
    for (uint32_t k = 0; k < refs->count; k++)
        if (!wf_graph_finished(graph, items[k]) && (wf_graph_serial(graph, items[k]) < serials[0] ||
                                                    wf_graph_serial(graph, items[k]) > serials[1]))
            items[kept++] = items[k];
    refs->count = kept;
}

/* Sets *joined to one node that stands for all the ordering edges, or to 0 if there are none. */
static weft_status join(wf_graph *graph, wf_edges *edges, wf_ref *joined)
{
    *joined = edges->order.count ? wf_refs_items(&edges->order)[0] : 0;
    if (edges->order.count < 2)
        return WEFT_OK;
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(graph, &(wf_node_spec){.kind = WF_OP_JOIN}, edges, &op));
    *joined = op->id;
    wf_graph_launch(graph, op);
    return WEFT_OK;
}

/* Finds the earlier users of piece `k`. The run waits for them, or else the piece's entry node
 * does. Data edges become ordering edges, and their sources are kept so that the run can look for
 * failures. */
static weft_status follow_use(run_builder *b, uint32_t k)
{
    wf_graph *const graph = &b->planner->graph;
    wf_edges *const edges = &b->piece_edges;
    wf_edges_clear(edges);
    WF_TRY(wf_memory_add_edges(&b->planner->memory, &b->uses[k], edges));
    WF_TRY(wf_refs_reserve(&b->sources, edges->data.count));
    for (uint32_t n = 0; n < edges->data.count; n++) {
        const wf_ref source = wf_graph_simplify(graph, wf_refs_items(&edges->data)[n]);
        if (source)
            wf_refs_items(&b->sources)[b->sources.count++] = source;
    }
    b->source_starts[k + 1] = b->sources.count;
    WF_TRY(wf_refs_add_all(&edges->order, &edges->data));
    edges->data.count = 0;
    drop_implied(b, &edges->order);
    if (k >= b->segment->first_work)
        return wf_refs_add_all(&b->own.order, &edges->order);
    WF_TRY(join(graph, edges, &b->awaited[k]));
    b->entry_count += b->awaited[k] != 0;
    return WEFT_OK;
}

static weft_status find_edges(run_builder *b)
{
    const wf_segment *const segment = b->segment;
    wf_refs_put(&b->own.order, b->call->queue->barrier);
    wf_refs_put(&b->own.order, b->planner->current.after);
    wf_refs_put(&b->own.order, segment->binding->runs[0]);
    for (uint32_t k = 0; k < segment->hazards.piece_count + (segment->workspace != NULL); k++)
        WF_TRY(follow_use(b, k));
    wf_refs_drop_repeats(&b->own.order);
    return WEFT_OK;
}

/* Counts a patch and its bytes. Unless `bytes` is NULL, it also writes the patch. */
static void add_patch(wf_run *run, char *bytes, size_t *used, const wf_step_location *location,
                      const wf_ir_step *step, size_t at, size_t size)
{
    if (bytes)
        run->patches[run->patch_count] = (wf_patch){
            location->values + at, memcpy(bytes + *used, (char *)step->recorded->args + at, size),
            size, location->item};
    run->patch_count++;
    *used += size;
}

/* Makes the patches for every amended step, in each round that the segment covers. Returns the size
 * of their values. If `bytes` is NULL it only counts. */
static size_t list_patches(const wf_segment *segment, wf_run *run, char *bytes)
{
    const wf_graph_ir *const ir = segment->steps.ir;
    const uint32_t length = ir->step_count;
    size_t used = 0;
    for (const uint32_t *own = ir->amended; own < ir->amended + ir->amended_count; own++) {
        const wf_ir_step *const step = &ir->steps[*own];
        const wf_submission *const submission = wf_step_submission(step);
        for (uint32_t k = (*own + length - segment->steps.first % length) % length;
             k < segment->steps.count; k += length) {
            const wf_step_location *const location = &segment->binding->locations[k];
            if (!step->kernel && submission->size && location->values)
                add_patch(run, bytes, &used, location, step, 0, submission->size);
            for (uint32_t n = 0; step->kernel && n < submission->kernel->parameter_count; n++) {
                const weft_parameter_ *const parameter = &submission->kernel->parameters[n];
                if (parameter->role == WEFT_ROLE_VALUE_)
                    add_patch(run, bytes, &used, location, step, parameter->offset,
                              parameter->type.size);
            }
        }
    }
    return used;
}

static void *take(char **room, size_t size)
{
    *room += size;
    return *room - size;
}

/* Adds the run's node, and reserves its other nodes. Each step gets a serial number of its own, so
 * that failures are ordered as they would be live. */
static weft_status add_run(run_builder *b, wf_run **added)
{
    wf_graph *const graph = &b->planner->graph;
    const wf_segment *const segment = b->segment;
    wf_run measured = {.patch_count = 0};
    const size_t patched = list_patches(segment, &measured, NULL);
    const size_t sizes[] = {segment->exit_count * sizeof(wf_op *),
                            b->sources.count * sizeof(wf_ref),
                            segment->first_work * sizeof(wf_ref),
                            measured.patch_count * sizeof(wf_patch),
                            (segment->hazards.piece_count + 1) * sizeof(uint32_t),
                            segment->first_work * sizeof(atomic_bool)};
    wf_node_spec spec = {.kind = WF_OP_BATCH,
                         .device = b->call->plan->key.device,
                         .report = &b->call->queue->report,
                         .replayed = segment->steps.count};
    spec.payload_size = sizeof(wf_run) + patched;
    for (size_t k = 0; k < WF_COUNT(sizes); k++)
        spec.payload_size += sizes[k];
    WF_TRY(wf_graph_reserve(graph, 1 + segment->exit_count + b->entry_count));
    const uint64_t serial = graph->serial + 1;
    graph->serial += segment->steps.count;
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(graph, &spec, &b->own, &op));

    wf_run *const run = *added = op->payload;
    char *room = (char *)(run + 1);
    *run = (wf_run){
        .op = {&segment->binding->batch, "replay", &wf_run_calls, NULL, segment->first_work},
        .binding = segment->binding,
        .replays = b->call->replays,
        .graph = graph,
        .node = op,
        .report = &b->call->queue->report,
        .serial = serial,
        .priority = b->call->queue->priority + b->call->policy->priority};
    run->exits = (wf_op **)take(&room, sizes[0]);
    run->sources = memcpy(take(&room, sizes[1]), wf_refs_items(&b->sources), sizes[1]);
    run->op.entries = memcpy(take(&room, sizes[2]), b->awaited, sizes[2]);
    run->patches = take(&room, sizes[3]);
    run->source_starts = memcpy(take(&room, sizes[4]), b->source_starts, sizes[4]);
    run->has_one_arrival = take(&room, sizes[5]);
    list_patches(segment, run, room);
    return WEFT_OK;
}

/* Cannot fail, because add_run has reserved the nodes. */
static wf_op *add_node(wf_graph *graph, const wf_node_spec *spec, wf_ref after)
{
    wf_edges edges = {0};
    wf_op *op = NULL;
    wf_refs_put(&edges.order, after);
    (void)wf_graph_add(graph, spec, &edges, &op);
    return op;
}

/* The exits of a fine-grained run have no edges and are never launched. The run finishes them
 * itself. */
static void add_exits_and_entries(const run_builder *b, wf_run *run)
{
    wf_graph *const graph = &b->planner->graph;
    const wf_segment *const segment = b->segment;
    const wf_node_spec exit = {.kind = WF_OP_JOIN, .device = run->node->device};
    const wf_node_spec entry = {.kind = WF_OP_BATCH, .payload_size = sizeof(wf_entry_node)};
    for (uint32_t k = 0; k < segment->exit_count; k++)
        run->exits[k] = add_node(graph, &exit, segment->is_fine_grained ? 0 : run->node->id);
    for (uint32_t item = 0; item < segment->unit_count && segment->is_fine_grained; item++) {
        const wf_unit *const unit = &segment->units[item];
        for (uint32_t k = unit->first_exit; k < unit->first_exit + unit->exit_count; k++) {
            wf_family *const family = wf_family_at(graph, run->exits[k]->id);
            family->exit = run->exits[k]->id;
            family->run = run->node->id;
            family->item = item;
        }
    }
    for (uint32_t k = 0; k < segment->first_work; k++) {
        atomic_init(&run->has_one_arrival[k], !b->awaited[k]);
        if (!b->awaited[k])
            continue;
        wf_op *const op = add_node(graph, &entry, b->awaited[k]);
        *(wf_entry_node *)op->payload =
            (wf_entry_node){{NULL, "replay", &wf_entry_calls, NULL, 0}, run, k};
        wf_graph_launch(graph, op);
    }
}

/* Makes the exits the last users of the pieces, and discards the workspace and the dead
 * temporaries. */
static void commit(const run_builder *b, const wf_run *run)
{
    const wf_segment *const segment = b->segment;
    const wf_hazards *const hazards = &segment->hazards;
    for (uint32_t k = 0; k < hazards->piece_count; k++) {
        const wf_piece_exits exits = segment->exits[k];
        wf_use *const use = &b->uses[k];
        if (exits.writer != WF_NONE)
            wf_memory_commit(use, 1, run->exits[exits.writer]->id);
        use->mode = WEFT_READ;
        if (exits.readers != WF_NONE || exits.writer == WF_NONE)
            wf_memory_commit(
                use, 1, (exits.readers == WF_NONE ? run->node : run->exits[exits.readers])->id);
    }
    if (segment->workspace)
        wf_memory_commit(&b->uses[hazards->piece_count], 1, run->node->id);
    /* A discard that fails costs at most a write-back. */
    for (uint32_t k = 0; k < hazards->resident_count + (segment->workspace != NULL); k++)
        if (k == hazards->resident_count || hazards->residents[k].is_dead_after)
            (void)wf_memory_discard(&b->planner->memory, segment->uses[k].buffer,
                                    wf_buffer_shape(segment->uses[k].buffer));
}

static weft_status submit_run(run_builder *b, wf_ref *event)
{
    wf_graph *const graph = &b->planner->graph;
    wf_binding *const binding = b->segment->binding;
    wf_run *run = NULL;
    weft_policy policy = *b->call->policy;
    policy.priority += b->segment->priority;
    WF_TRY(wf_queue_prepare(b->call->queue, &policy));
    WF_TRY(gather(b));
    WF_TRY(find_edges(b));
    WF_TRY(add_run(b, &run));
    if (graph->trace)
        wf_memory_trace_uses(&b->planner->memory, b->uses, b->segment->hazards.piece_count,
                             run->node->id);
    if (b->segment->cost)
        wf_trace_add_cost(graph->trace, run->node->id, b->segment->cost);
    wf_note_wrapped_uses(graph, b->uses, b->segment->hazards.piece_count, run->node->id);
    add_exits_and_entries(b, run);
    commit(b, run);

    *event = run->node->id;
    binding->runs[1] = binding->runs[0];
    binding->runs[0] = *event;
    binding->serials[0] = run->serial;
    binding->serials[1] = graph->serial;
    wf_queue_admit(b->call->queue, *event);
    /* The run may finish at once, but its slot is not reused while the graph lock is held. */
    wf_graph_launch(graph, run->node);
    for (uint32_t k = 0; k < b->segment->exit_count && !b->segment->is_fine_grained; k++)
        wf_graph_launch(graph, run->exits[k]);
    return WEFT_OK;
}

weft_status wf_run_submit(const wf_replay_call *call, wf_segment *segment, wf_ref *event)
{
    const size_t pieces = segment->hazards.piece_count;
    run_builder b = {.call = call,
                     .planner = call->queue->planner,
                     .segment = segment,
                     .uses = segment->uses + segment->hazards.resident_count + 1,
                     .source_starts = calloc(pieces + 2, sizeof(uint32_t)),
                     .awaited = calloc(pieces + 1, sizeof(wf_ref))};
    const weft_status status =
        b.source_starts && b.awaited ? submit_run(&b, event) : wf_no_memory();
    free(b.source_starts);
    free(b.awaited);
    wf_refs_free(&b.sources);
    wf_edges_free(&b.own);
    wf_edges_free(&b.piece_edges);
    return status;
}

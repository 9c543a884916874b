/* The nodes of a run. All that can fail comes first. */
#include "replay/run.h"

#include <stdlib.h>
#include <string.h>

#include "memory/discard.h"

typedef struct {
    const wf_occasion *occasion;
    wf_planner *planner;
    wf_segment *segment;
    wf_use *uses; /* of the pieces, and the work */
    wf_refs sources;
    uint32_t *source_starts;
    wf_ref *awaited; /* by each piece's entry; zero for none */
    uint32_t entry_count;
    wf_edges own, of_a_piece;
} plan;

static weft_status gather(plan *p)
{
    const wf_segment *const segment = p->segment;
    const wf_hazards *const hazards = &segment->hazards;
    for (uint32_t k = 0; k < hazards->piece_count; k++) {
        const wf_piece *const piece = &hazards->pieces[k];
        wf_use *const use = &p->uses[k];
        *use = segment->uses[piece->holding];
        use->mode = piece->mode;
        use->box = wf_box_equal(&piece->box, wf_buffer_shape(use->buffer))
                       ? wf_buffer_shape(use->buffer)
                       : &piece->box;
    }
    p->uses[hazards->piece_count] = segment->uses[hazards->holding_count];
    WF_TRY(
        wf_plan_gather(p->occasion->lane, p->uses, hazards->piece_count + (segment->work != NULL)));
    for (uint32_t k = 0; k < hazards->holding_count; k++) {
        wf_window *const window = segment->uses[k].window;
        if (!window->block || wf_refs_room(&window->users) >= hazards->holdings[k].piece_count)
            continue;
        WF_TRY(wf_graph_prune_or_grow(&p->planner->graph, &window->users));
        WF_TRY(wf_refs_reserve(&window->users, hazards->holdings[k].piece_count));
    }
    return WEFT_OK;
}

/* The run follows the one before, and so all of that one's nodes. */
static void drop_implied(const plan *p, wf_refs *refs)
{
    const wf_graph *const graph = &p->planner->graph;
    const uint64_t *const serials = p->segment->binding->serials;
    wf_ref *const items = wf_refs_items(refs);
    uint32_t kept = 0;
    for (uint32_t k = 0; k < refs->count; k++)
        if (!wf_graph_finished(graph, items[k]) && (wf_graph_serial(graph, items[k]) < serials[0] ||
                                                    wf_graph_serial(graph, items[k]) > serials[1]))
            items[kept++] = items[k];
    refs->count = kept;
}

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

static weft_status follow_use(plan *p, uint32_t k)
{
    wf_graph *const graph = &p->planner->graph;
    wf_edges *const edges = &p->of_a_piece;
    wf_edges_clear(edges);
    WF_TRY(wf_memory_add_edges(&p->planner->memory, &p->uses[k], edges));
    WF_TRY(wf_refs_reserve(&p->sources, edges->data.count));
    for (uint32_t n = 0; n < edges->data.count; n++) {
        const wf_ref source = wf_graph_simplify(graph, wf_refs_items(&edges->data)[n]);
        if (source)
            wf_refs_items(&p->sources)[p->sources.count++] = source;
    }
    p->source_starts[k + 1] = p->sources.count;
    WF_TRY(wf_refs_add_all(&edges->order, &edges->data));
    edges->data.count = 0;
    drop_implied(p, &edges->order);
    if (k >= p->segment->first_real)
        return wf_refs_add_all(&p->own.order, &edges->order);
    WF_TRY(join(graph, edges, &p->awaited[k]));
    p->entry_count += p->awaited[k] != 0;
    return WEFT_OK;
}

static weft_status find_edges(plan *p)
{
    const wf_segment *const segment = p->segment;
    wf_refs_put(&p->own.order, p->occasion->lane->barrier);
    wf_refs_put(&p->own.order, p->planner->after);
    wf_refs_put(&p->own.order, segment->binding->runs[0]);
    for (uint32_t k = 0; k < segment->hazards.piece_count + (segment->work != NULL); k++)
        WF_TRY(follow_use(p, k));
    wf_refs_drop_repeats(&p->own.order);
    return WEFT_OK;
}

/* Adds to the count and the bytes, and writes the patches if the run has room for them. */
static void add_patch(wf_run *run, char *bytes, size_t *used, const wf_place *place,
                      const wf_step *step, size_t at, size_t size)
{
    if (bytes)
        run->patches[run->patch_count] = (wf_patch){
            place->values + at, memcpy(bytes + *used, (char *)step->entry->args + at, size), size,
            place->item};
    run->patch_count++;
    *used += size;
}

static size_t list_patches(const wf_segment *segment, wf_run *run, char *bytes)
{
    const wf_script *const script = segment->steps.script;
    const uint32_t length = script->step_count;
    size_t used = 0;
    for (const uint32_t *own = script->amended; own < script->amended + script->amended_count;
         own++) {
        const wf_step *const step = &script->steps[*own];
        const wf_submission *const submission = wf_step_submission(step);
        for (uint32_t k = (*own + length - segment->steps.first % length) % length;
             k < segment->steps.count; k += length) {
            const wf_place *const place = &segment->binding->places[k];
            if (!step->facts && submission->size && place->values)
                add_patch(run, bytes, &used, place, step, 0, submission->size);
            for (uint32_t n = 0; step->facts && n < submission->kernel->parameter_count; n++) {
                const weft_parameter_ *const parameter = &submission->kernel->parameters[n];
                if (parameter->role == WEFT_ROLE_VALUE_)
                    add_patch(run, bytes, &used, place, step, parameter->offset,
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

static weft_status add_run(plan *p, wf_run **added)
{
    wf_graph *const graph = &p->planner->graph;
    const wf_segment *const segment = p->segment;
    wf_run measured = {.patch_count = 0};
    const size_t patched = list_patches(segment, &measured, NULL);
    const size_t sizes[] = {segment->exit_count * sizeof(wf_op *),
                            p->sources.count * sizeof(wf_ref),
                            measured.patch_count * sizeof(wf_patch),
                            (segment->hazards.piece_count + 1) * sizeof(uint32_t),
                            segment->first_real * sizeof(atomic_bool)};
    wf_node_spec spec = {.kind = WF_OP_BATCH,
                         .device = p->occasion->scheme->key.device,
                         .report = &p->occasion->lane->report,
                         .replayed = segment->steps.count};
    spec.payload_size = sizeof(wf_run) + patched;
    for (size_t k = 0; k < WF_COUNT(sizes); k++)
        spec.payload_size += sizes[k];
    WF_TRY(wf_graph_reserve(graph, 1 + segment->exit_count + p->entry_count));
    const uint64_t serial = graph->serial + 1;
    graph->serial += segment->steps.count;
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(graph, &spec, &p->own, &op));

    wf_run *const run = *added = op->payload;
    char *room = (char *)(run + 1);
    *run = (wf_run){.op = {&segment->binding->batch, "replay", &wf_run_calls},
                    .binding = segment->binding,
                    .replays = p->occasion->replays,
                    .graph = graph,
                    .node = op,
                    .report = &p->occasion->lane->report,
                    .serial = serial,
                    .priority = p->occasion->lane->priority + p->occasion->policy->priority};
    run->exits = (wf_op **)take(&room, sizes[0]);
    run->sources = memcpy(take(&room, sizes[1]), wf_refs_items(&p->sources), sizes[1]);
    run->patches = take(&room, sizes[2]);
    run->source_starts = memcpy(take(&room, sizes[3]), p->source_starts, sizes[3]);
    run->is_half_open = take(&room, sizes[4]);
    list_patches(segment, run, room);
    return WEFT_OK;
}

/* The nodes are reserved. */
static wf_op *add_node(wf_graph *graph, const wf_node_spec *spec, wf_ref after)
{
    wf_edges edges = {0};
    wf_op *op = NULL;
    wf_refs_put(&edges.order, after);
    (void)wf_graph_add(graph, spec, &edges, &op);
    return op;
}

/* A loose run finishes its exits itself, so they are never launched. */
static void add_exits_and_entries(const plan *p, wf_run *run)
{
    wf_graph *const graph = &p->planner->graph;
    const wf_segment *const segment = p->segment;
    const wf_node_spec exit = {.kind = WF_OP_JOIN, .device = run->node->device};
    const wf_node_spec entry = {.kind = WF_OP_BATCH, .payload_size = sizeof(wf_entry)};
    for (uint32_t k = 0; k < segment->exit_count; k++)
        run->exits[k] = add_node(graph, &exit, segment->is_loose ? 0 : run->node->id);
    for (uint32_t k = 0; k < segment->first_real; k++) {
        atomic_init(&run->is_half_open[k], !p->awaited[k]);
        if (!p->awaited[k])
            continue;
        wf_op *const op = add_node(graph, &entry, p->awaited[k]);
        *(wf_entry *)op->payload = (wf_entry){{NULL, "replay", &wf_entry_calls}, run, k};
        wf_graph_launch(graph, op);
    }
}

static void commit(const plan *p, const wf_run *run)
{
    const wf_segment *const segment = p->segment;
    const wf_hazards *const hazards = &segment->hazards;
    for (uint32_t k = 0; k < hazards->piece_count; k++) {
        const wf_piece_exits exits = segment->exits[k];
        wf_use *const use = &p->uses[k];
        if (exits.writer != WF_NONE)
            wf_memory_commit(use, 1, run->exits[exits.writer]->id);
        use->mode = WEFT_READ;
        if (exits.readers != WF_NONE || exits.writer == WF_NONE)
            wf_memory_commit(
                use, 1, (exits.readers == WF_NONE ? run->node : run->exits[exits.readers])->id);
    }
    if (segment->work)
        wf_memory_commit(&p->uses[hazards->piece_count], 1, run->node->id);
    /* What is not discarded is at worst written back. */
    for (uint32_t k = 0; k < hazards->holding_count + (segment->work != NULL); k++)
        if (k == hazards->holding_count || hazards->holdings[k].is_spent)
            (void)wf_memory_discard(&p->planner->memory, segment->uses[k].buffer,
                                    wf_buffer_shape(segment->uses[k].buffer));
}

static weft_status plan_run(plan *p, wf_ref *event)
{
    wf_graph *const graph = &p->planner->graph;
    wf_binding *const binding = p->segment->binding;
    wf_run *run = NULL;
    weft_policy policy = *p->occasion->policy;
    policy.priority += p->segment->priority;
    WF_TRY(wf_lane_prepare(p->occasion->lane, &policy));
    WF_TRY(gather(p));
    WF_TRY(find_edges(p));
    WF_TRY(add_run(p, &run));
    if (graph->trace)
        wf_memory_trace_uses(&p->planner->memory, p->uses, p->segment->hazards.piece_count,
                             run->node->id);
    add_exits_and_entries(p, run);
    commit(p, run);

    *event = run->node->id;
    binding->runs[1] = binding->runs[0];
    binding->runs[0] = *event;
    binding->serials[0] = run->serial;
    binding->serials[1] = graph->serial;
    wf_lane_admit(p->occasion->lane, *event);
    wf_graph_launch(graph, run->node); /* its slot is not reused while the lock is held */
    for (uint32_t k = 0; k < p->segment->exit_count && !p->segment->is_loose; k++)
        wf_graph_launch(graph, run->exits[k]);
    return WEFT_OK;
}

weft_status wf_run_plan(const wf_occasion *occasion, wf_segment *segment, wf_ref *event)
{
    const size_t pieces = segment->hazards.piece_count;
    plan p = {.occasion = occasion,
              .planner = occasion->lane->planner,
              .segment = segment,
              .uses = segment->uses + segment->hazards.holding_count + 1,
              .source_starts = calloc(pieces + 2, sizeof(uint32_t)),
              .awaited = calloc(pieces + 1, sizeof(wf_ref))};
    const weft_status status = p.source_starts && p.awaited ? plan_run(&p, event) : wf_no_memory();
    free(p.source_starts);
    free(p.awaited);
    wf_refs_free(&p.sources);
    wf_edges_free(&p.own);
    wf_edges_free(&p.of_a_piece);
    return status;
}

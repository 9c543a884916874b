/* Under the option `check`: the nodes that make dry runs of a kernel before its launch. */
#include <stdlib.h>
#include <string.h>

#include "check/reach.h"
#include "plan/launch.h"

enum { FEWEST_ITERATIONS = 1 << 14 }; /* of a node */

/* Each node may need a copy of all that the launch touches. */
#define MOST_BYTES (INT64_C(1) << 31)

/* Apart from the planner's uses, which may hold the launch's own by now. */
typedef struct {
    size_t count;
    wf_use *uses;
    weft_box *boxes;
} inputs;

static weft_status list_inputs(const wf_launch *launch, inputs *read)
{
    size_t most = 1;
    for (uint32_t k = 0; k < launch->count; k++)
        most += wf_footprint_pieces(&launch->prints[k]);
    read->uses = calloc(most, sizeof *read->uses);
    read->boxes = calloc(most, sizeof *read->boxes);
    if (!read->uses || !read->boxes)
        return wf_no_memory();
    for (uint32_t k = 0; k < launch->count; k++) {
        const wf_footprint *const print = &launch->prints[k];
        for (uint32_t nth = 0; print->mode & WEFT_READ && nth < wf_footprint_pieces(print); nth++) {
            weft_box *const piece = &read->boxes[read->count];
            wf_footprint_piece(print, nth, piece);
            read->uses[read->count++] =
                (wf_use){.buffer = launch->operands[k].buffer, .mode = WEFT_READ, .box = piece};
        }
    }
    return WEFT_OK;
}

/* Neighbours that name one element cannot both write it, so neither is held to that. */
static bool iterations_are_apart(const wf_launch *launch, const wf_checked_array *array)
{
    const weft_box *const range = &launch->op.range;
    weft_reach_ reaches[WF_MOST_SUBSCRIPTS];
    int64_t at[WEFT_MAX_RANK] = {0};
    weft_box middle;
    weft_box neighbour;
    for (int32_t d = 0; d < range->rank; d++)
        at[d] = range->dim[d].lo + (wf_box_extent(range, d) - 1) / 2;
    launch->op.kernel->reach(launch->op.args, at, reaches);
    wf_named_box(array, reaches, &middle);
    for (int32_t d = 0; d < range->rank; d++) {
        at[d]++;
        launch->op.kernel->reach(launch->op.args, at, reaches);
        at[d]--;
        wf_named_box(array, reaches, &neighbour);
        if (wf_box_extent(range, d) > 1 && wf_box_overlaps(&middle, &neighbour))
            return false;
    }
    return true;
}

static void describe_array(const wf_launch *launch, uint32_t k, uint32_t first_subscript,
                           wf_checked_array *array)
{
    const weft_parameter_ *const parameter = launch->facts->buffers[k];
    const wf_footprint *const print = &launch->prints[k];
    const wf_buffer *const buffer = launch->operands[k].buffer;
    const int64_t *const pitches =
        wf_argument_extents(launch->op.args, parameter) + parameter->rank;
    *array = (wf_checked_array){.parameter = parameter,
                                .pitches_at = (uintptr_t)pitches - (uintptr_t)launch->op.args,
                                .first_subscript = first_subscript,
                                .is_written = print->mode & WEFT_WRITE,
                                .is_dropped = print->mode == WEFT_WRITE,
                                .shape = wf_box_shape(&print->slice),
                                .footprint = print->box};
    bool is_stepped = false;
    for (uint32_t d = 0; d < parameter->rank; d++) {
        const wf_subscript *const subscript = &launch->facts->subscripts[first_subscript + d];
        array->spans |= (uint8_t)((subscript->form == WF_SPAN) << d);
        array->alls |= (uint8_t)((subscript->form == WF_ALL) << d);
        array->wraps |= (uint8_t)((subscript->form == WF_PERIODIC) << d);
        array->stride[d] = buffer->host.stride[d];
        is_stepped |= subscript->is_stepped;
    }
    array->is_promised =
        array->is_dropped || (parameter->role == WEFT_ROLE_OUT_ && !array->alls && !array->wraps &&
                              !is_stepped && iterations_are_apart(launch, array));
    if (print->mode & WEFT_READ && !wf_box_empty(&print->box))
        array->data = wf_window_address(buffer, &buffer->host, &print->slice);
}

/* What overlaps a written array has passed as the same slice with the same subscripts. */
static void join_aliases(wf_checked_launch *checked, const wf_footprint *const *prints)
{
    for (uint32_t k = 0; k < checked->array_count; k++) {
        wf_checked_array *const array = &checked->arrays[k];
        for (uint32_t other = 0; other < checked->array_count; other++) {
            wf_checked_array *const owner = &checked->arrays[other];
            if (!owner->is_written || prints[k]->buffer != prints[other]->buffer ||
                !wf_box_equal(&prints[k]->slice, &prints[other]->slice) ||
                !wf_box_overlaps(&prints[k]->box, &prints[other]->box))
                continue;
            array->owner = other;
            if (array->data && k != other) {
                owner->data = array->data;
                owner->is_promised = owner->is_dropped = false;
            }
            break;
        }
    }
}

static void describe_arrays(const wf_launch *launch, wf_checked_launch *checked)
{
    const wf_footprint *prints[WF_MAX_PARAMETERS];
    for (uint32_t k = 0, s = 0; k < launch->count; s += launch->facts->buffers[k++]->rank) {
        if (!wf_is_array(launch->facts->buffers[k]->role))
            continue;
        const uint32_t nth = checked->array_count++;
        describe_array(launch, k, s, &checked->arrays[nth]);
        checked->arrays[nth].owner = nth;
        prints[nth] = &launch->prints[k];
    }
    if (launch->aliased)
        join_aliases(checked, prints);
}

static weft_status add_dry_run(wf_attempt *attempt, const wf_launch *launch, const inputs *read,
                               const weft_box *range, wf_refs *nodes)
{
    wf_planner *const planner = attempt->lane->planner;
    const weft_kernel_ *const kernel = launch->op.kernel;
    const char *const name = wf_submission_name(attempt->submission);
    const size_t alignment = (size_t)wf_max((int64_t)kernel->args_alignment, sizeof(int64_t));
    const size_t args_at =
        wf_align(sizeof(wf_checked_launch) + launch->count * sizeof(wf_checked_array), alignment);
    const size_t name_at = args_at + kernel->args_size;
    const wf_node_spec spec = {.kind = WF_OP_CHECK,
                               .payload_size = name_at + strlen(name) + 1,
                               .payload_alignment = alignment};
    wf_op *op = NULL;
    WF_TRY(wf_refs_reserve(nodes, 1));
    WF_TRY(wf_plan_gather(attempt->lane, read->uses, read->count));
    WF_TRY(wf_graph_add(&planner->graph, &spec, &planner->edges, &op));

    char *const payload = op->payload;
    wf_checked_launch *const checked = op->payload;
    *checked = (wf_checked_launch){
        .op = {wf_check_launch, memcpy(payload + name_at, name, strlen(name) + 1)},
        .kernel = kernel,
        .args = memcpy(payload + args_at, launch->op.args, kernel->args_size),
        .range = *range};
    describe_arrays(launch, checked);
    wf_refs_put(nodes, op->id);
    wf_memory_commit(read->uses, read->count, op->id);
    wf_graph_launch(&planner->graph, op);
    return WEFT_OK;
}

/* Iterations that write the same elements stay together: a shared counter overruns only so. */
static int64_t nodes_wanted(const wf_planner *planner, const wf_launch *launch)
{
    for (uint32_t k = 0, s = 0; k < launch->count; s += launch->facts->buffers[k++]->rank) {
        if (!wf_is_array(launch->facts->buffers[k]->role))
            continue;
        wf_checked_array array;
        describe_array(launch, k, s, &array);
        if (array.is_written && !iterations_are_apart(launch, &array))
            return 1;
    }
    return wf_clamp(wf_min(wf_box_volume(&launch->op.range) / FEWEST_ITERATIONS,
                           MOST_BYTES / (wf_launch_bytes(launch) + 1)),
                    1, planner->options.threads);
}

static weft_status add_dry_runs(wf_attempt *attempt, const wf_launch *launch, const inputs *read,
                                wf_refs *nodes)
{
    wf_planner *const planner = attempt->lane->planner;
    const weft_box *const range = &launch->op.range;
    wf_demand demand = {0};
    WF_TRY(wf_memory_place(&planner->memory, WF_HOST, read->uses, read->count, &demand));
    const int64_t wanted = nodes_wanted(planner, launch);
    if (wanted == 1)
        return add_dry_run(attempt, launch, read, range, nodes);
    const wf_cut cut = wf_cut_into(range, wanted);
    for (int64_t nth = 0; nth < wf_cut_count(cut, range); nth++) {
        weft_box block;
        wf_cut_run(cut, range, nth, 1, &block);
        WF_TRY(add_dry_run(attempt, launch, read, &block, nodes));
    }
    return WEFT_OK;
}

weft_status wf_plan_dry_runs(wf_attempt *attempt, wf_launch *launch, wf_ref *gate)
{
    wf_graph *const graph = &attempt->lane->planner->graph;
    inputs read = {0};
    wf_edges runs = {0};
    wf_op *op = NULL;
    wf_launch_narrow(launch, &launch->op.range);
    weft_status status = list_inputs(launch, &read);
    if (status == WEFT_OK)
        status = add_dry_runs(attempt, launch, &read, &runs.data);
    if (status == WEFT_OK)
        status = wf_graph_add(graph, &(wf_node_spec){.kind = WF_OP_JOIN}, &runs, &op);
    if (status == WEFT_OK) {
        *gate = op->id;
        wf_graph_launch(graph, op);
    }
    wf_edges_free(&runs);
    free(read.uses);
    free(read.boxes);
    return status;
}

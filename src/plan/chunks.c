/* A launch as a list of nodes: its chunks, a merge for each reduction, and a join if need be.
 *
 * Windows are found for the whole footprint first, so that a lack of device memory is a refusal. */
#include <string.h>

#include "plan/steps.h"

typedef struct {
    wf_attempt *attempt;
    wf_planner *planner;
    wf_launch *launch;
    int64_t block_count;
    wf_refs nodes; /* those that no later node of the launch reads from */
    struct {
        wf_buffer *buffer, *partials; /* a reduction of one block needs no partials */
        wf_window *window, *partials_window;
    } of[WF_MAX_PARAMETERS];
} plan;

static bool reduces(const plan *p, uint32_t k)
{
    return wf_is_reduction(p->launch->facts->buffers[k]->role);
}

/* The box lives in the planner's slices, which the launch no longer needs. */
static wf_use *add_use(const plan *p, size_t *count, wf_buffer *buffer, weft_mode mode,
                       const weft_box *box)
{
    const weft_box *const shape = wf_buffer_shape(buffer);
    weft_box *const kept = &p->planner->slices[*count].storage;
    *kept = *box;
    wf_use *const use = &p->planner->uses[(*count)++];
    *use = (wf_use){.buffer = buffer, .mode = mode, .box = wf_box_equal(box, shape) ? shape : kept};
    return use;
}

static void add_footprint(const plan *p, size_t *count, uint32_t k)
{
    const wf_footprint *const print = &p->launch->prints[k];
    const uint32_t pieces = wf_footprint_pieces(print);
    for (uint32_t nth = 0; nth < pieces; nth++) {
        weft_box piece;
        wf_footprint_piece(print, nth, &piece);
        wf_use *const use = add_use(p, count, p->of[k].buffer, print->mode, &piece);
        use->is_piece = pieces > 1;
        use->window = p->of[k].window;
    }
}

static void add_partials(const plan *p, size_t *count, uint32_t k, weft_mode mode, int64_t first,
                         int64_t end)
{
    const weft_box box = {1, {{first, end}}};
    add_use(p, count, p->of[k].partials, mode, &box)->window = p->of[k].partials_window;
}

static weft_status reserve_uses(const plan *p)
{
    size_t count = 0;
    for (uint32_t k = 0; k < p->launch->facts->buffer_count; k++)
        count += wf_footprint_pieces(&p->launch->prints[k]) + 1;
    return wf_planner_reserve(p->planner, count);
}

static weft_status make_partials(plan *p, uint32_t k)
{
    const weft_parameter_ *const parameter = p->launch->facts->buffers[k];
    const weft_box shape = {1, {{0, p->block_count}}};
    const wf_buffer_spec spec = {.name = parameter->name, .type = parameter->type, .shape = &shape};
    wf_buffer *partials = NULL;
    WF_TRY(wf_buffer_new(&spec, &partials));
    WF_TRY(wf_memory_add(&p->planner->memory, partials));
    p->of[k].partials = partials;
    return WEFT_OK;
}

static weft_status place(plan *p)
{
    const uint32_t buffer_count = p->launch->facts->buffer_count;
    size_t first_use[WF_MAX_PARAMETERS + 1] = {0};
    size_t count = 0;
    WF_TRY(reserve_uses(p));
    for (uint32_t k = 0; k < buffer_count; k++) {
        add_footprint(p, &count, k);
        if (reduces(p, k) && p->block_count > 1) {
            WF_TRY(make_partials(p, k));
            add_partials(p, &count, k, WEFT_WRITE, 0, p->block_count);
        }
        first_use[k + 1] = count;
    }
    wf_use *const uses = p->planner->uses;
    WF_TRY(
        wf_memory_place(&p->planner->memory, p->attempt->device, uses, count, &p->attempt->demand));
    for (uint32_t k = 0; k < buffer_count; k++) {
        if (first_use[k] == first_use[k + 1])
            continue;
        p->of[k].window = uses[first_use[k]].window;
        p->of[k].partials_window = uses[first_use[k + 1] - 1].window;
    }
    return WEFT_OK;
}

static char *address_of(const plan *p, uint32_t k)
{
    const wf_window *const window = p->of[k].window;
    return window ? wf_window_address(p->of[k].buffer, window, &p->launch->prints[k].slice) : NULL;
}

static void bind_arguments(const plan *p, void *args, int64_t first_block)
{
    for (uint32_t k = 0; k < p->launch->facts->buffer_count; k++) {
        const weft_parameter_ *const parameter = p->launch->facts->buffers[k];
        const char *const base =
            p->of[k].partials
                ? p->of[k].partials_window->data + (uint64_t)first_block * parameter->type.size
                : address_of(p, k);
        memcpy((char *)args + parameter->offset, &base, sizeof base);
        int64_t *const pitch = wf_argument_extents(args, parameter) + parameter->rank;
        for (uint32_t d = 1; d < parameter->rank && p->of[k].window; d++)
            pitch[d] = p->of[k].window->stride[d - 1] / p->of[k].window->stride[d];
    }
}

static weft_status add_node(plan *p, wf_node_spec spec, size_t use_count, wf_op **op)
{
    WF_TRY(wf_refs_reserve(&p->nodes, 1));
    WF_TRY(wf_plan_gather(p->attempt->lane, p->planner->uses, use_count));
    return wf_graph_add(&p->planner->graph, &spec, &p->planner->edges, op);
}

/* The launch's footprints must be those of `range`, which is blocks [first, end) of a reduction. */
static weft_status add_chunk(plan *p, const weft_box *range, int64_t first, int64_t end,
                             bool is_last)
{
    const weft_kernel_ *const kernel = p->launch->op.kernel;
    size_t count = 0;
    WF_TRY(reserve_uses(p));
    for (uint32_t k = 0; k < p->launch->facts->buffer_count; k++) {
        if (p->of[k].partials)
            add_partials(p, &count, k, WEFT_WRITE, first, end);
        else
            add_footprint(p, &count, k);
    }
    wf_node_spec spec = wf_plan_spec(p->attempt, WF_OP_KERNEL, is_last);
    spec.payload_alignment = (size_t)wf_max((int64_t)kernel->args_alignment, sizeof(int64_t));
    const size_t args_at = wf_align(sizeof(wf_kernel_op), spec.payload_alignment);
    spec.payload_size = args_at + kernel->args_size;
    wf_op *op = NULL;
    WF_TRY(add_node(p, spec, count, &op));

    wf_kernel_op *const chunk = op->payload;
    *chunk = p->launch->op;
    chunk->range = *range;
    chunk->args = memcpy((char *)chunk + args_at, p->launch->op.args, kernel->args_size);
    bind_arguments(p, chunk->args, first);
    if (p->block_count <= 1)
        wf_refs_put(&p->nodes, op->id);
    wf_plan_commit(p->attempt, p->planner->uses, count, op);
    return WEFT_OK;
}

static weft_status add_chunks(plan *p)
{
    wf_launch *const launch = p->launch;
    const weft_box *const range = &launch->op.range;
    const int64_t limit = p->planner->options.chunk;
    const int64_t wanted = limit ? wf_divide_up(wf_box_volume(range), limit) : 1;
    if (wanted == 1 || p->block_count == 1)
        return add_chunk(p, range, 0, p->block_count, p->block_count <= 1);

    const wf_cut cut = launch->op.reduces ? launch->op.cut : wf_cut_into(range, wanted);
    const int64_t blocks = wf_cut_count(cut, range);
    const int64_t blocks_each = launch->op.reduces ? wf_divide_up(blocks, wanted) : 1;
    for (int64_t first = 0, end = 0; first < blocks; first = end) {
        weft_box part;
        end = first + wf_cut_run(cut, range, first, blocks_each, &part);
        WF_TRY(wf_footprints_find(launch->op.kernel, launch->facts, launch->op.args, &part,
                                  launch->prints, NULL));
        WF_TRY(add_chunk(p, &part, first, end, false));
    }
    return WEFT_OK;
}

static weft_status add_merge(plan *p, uint32_t k, bool is_last)
{
    size_t count = 0;
    add_footprint(p, &count, k);
    if (p->of[k].partials)
        add_partials(p, &count, k, WEFT_READ, 0, p->block_count);
    wf_node_spec spec = wf_plan_spec(p->attempt, WF_OP_MERGE, is_last);
    spec.payload_size = sizeof(wf_merge_op);
    wf_op *op = NULL;
    WF_TRY(add_node(p, spec, count, &op));
    *(wf_merge_op *)op->payload =
        (wf_merge_op){p->launch->op.kernel, p->launch->facts->buffers[k], address_of(p, k),
                      p->of[k].partials ? p->of[k].partials_window->data : NULL, p->block_count};
    wf_refs_put(&p->nodes, op->id);
    wf_plan_commit(p->attempt, p->planner->uses, count, op);
    return WEFT_OK;
}

static weft_status add_nodes(plan *p)
{
    const uint32_t buffer_count = p->launch->facts->buffer_count;
    uint32_t merges = 0;
    for (uint32_t k = 0; k < buffer_count; k++)
        merges += reduces(p, k) && p->block_count != 1;
    if (!wf_box_empty(&p->launch->op.range))
        WF_TRY(add_chunks(p));
    for (uint32_t k = 0; k < buffer_count && merges; k++)
        if (reduces(p, k))
            WF_TRY(add_merge(p, k, merges == 1));
    if (p->nodes.count == 1)
        return WEFT_OK;

    WF_TRY(wf_plan_gather(p->attempt->lane, NULL, 0));
    WF_TRY(wf_refs_add_all(&p->planner->edges.data, &p->nodes));
    return wf_plan_join(p->attempt, 0);
}

/* Only the host's memory running out gets here. Chunks that were planned cannot be taken back. */
static void give_up_outputs(const plan *p, weft_status status)
{
    wf_graph *const graph = &p->planner->graph;
    wf_say("only part of kernel '%s' ran, and what it writes is lost: %s",
           p->launch->op.kernel->name, wf_message());
    const wf_cause *const cause = wf_cause_make(&graph->failures, status, graph->serial);
    for (uint32_t k = 0; k < p->launch->facts->buffer_count; k++)
        if (p->launch->prints[k].mode & WEFT_WRITE)
            p->of[k].buffer->lost = cause;
}

weft_status wf_plan_launch(wf_attempt *attempt, wf_launch *launch)
{
    plan p; /* `of` is large, and filled only as far as the kernel needs */
    p.attempt = attempt;
    p.planner = attempt->lane->planner;
    p.launch = launch;
    p.nodes = (wf_refs){0};
    p.block_count = launch->op.reduces && !wf_box_empty(&launch->op.range)
                        ? wf_cut_count(launch->op.cut, &launch->op.range)
                        : 0;
    const uint32_t buffer_count = launch->facts->buffer_count;
    memset(p.of, 0, buffer_count * sizeof p.of[0]);
    for (uint32_t k = 0; k < buffer_count; k++)
        p.of[k].buffer = p.planner->slices[k].buffer;

    weft_status status = place(&p);
    if (status == WEFT_OK && !attempt->is_rehearsal)
        status = add_nodes(&p);
    if (status != WEFT_OK && attempt->event)
        give_up_outputs(&p, status);
    for (uint32_t k = 0; k < buffer_count; k++)
        if (p.of[k].partials)
            (void)wf_memory_release(&p.planner->memory, p.of[k].partials); /* else at close */
    wf_refs_free(&p.nodes);
    return status;
}

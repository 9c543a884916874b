/* A batch on a device with streams: one launch of a graph where that can be, else item by item.
 *
 * Bodies keep state for each stream, such as a library's work space, and a graph goes on using the
 * state that it was captured with. So they are captured on a few streams kept for that, the tracks.
 * Those of one track follow each other, and so do all batches that have any. */
#include <stdlib.h>

#include "codegen/fusion.h"
#include "device/gpu/state.h"
#include "device/host.h"
#include "util/error.h"

typedef struct {
    void *node, *last; /* its own, and that of its last merge */
    uint32_t track;
} place;

/* What a capture may not do, a first run does: it loads libraries' code and makes their state. */
typedef enum { COLD, WARM, BUILT, UNFIT } stage;

struct wf_batch_graph {
    stage stage;
    wf_card_graph *graph;
    bool has_tasks;
    int64_t launches;
    place places[];
};

static const wf_op *op_at(const wf_batch *batch, uint32_t k)
{
    return &batch->items[k].step.op;
}

/* An item goes on with the track of one that it follows, if no other has. */
static weft_status survey(wf_batch *batch)
{
    struct wf_batch_graph *const own = calloc(1, sizeof *own + batch->count * sizeof(place));
    if (!own)
        return wf_no_memory();
    own->stage = WARM;
    uint32_t tails[WF_TRACKS] = {0};
    for (uint32_t k = 0, turn = 0; k < batch->count; k++) {
        const wf_item *const item = &batch->items[k];
        uint32_t track = WF_TRACKS;
        for (const uint32_t *one = item->after; one < item->after + item->after_count; one++)
            track = tails[own->places[*one].track] == *one ? own->places[*one].track : track;
        own->places[k].track = track < WF_TRACKS ? track : turn++ % WF_TRACKS;
        tails[own->places[k].track] = k;
        const uint8_t kind = op_at(batch, k)->kind;
        own->has_tasks |= kind == WF_OP_TASK;
        own->launches += kind == WF_OP_KERNEL || kind == WF_OP_PATTERN;
        own->stage = kind == WF_OP_KERNEL ? own->stage : COLD;
    }
    batch->graph = own;
    return WEFT_OK;
}

static weft_status open_tracks(wf_gpu *gpu)
{
    const wf_backend *const backend = gpu->backend;
    for (wf_track *track = gpu->tracks; track < gpu->tracks + WF_TRACKS; track++)
        if (!track->handle)
            WF_TRY(wf_gpu_check(gpu, backend->stream_create(gpu->card, 0, &track->handle)));
    return gpu->baton ? WEFT_OK
                      : wf_gpu_check(gpu, backend->event_create(gpu->card, false, &gpu->baton));
}

void wf_tracks_close(wf_gpu *gpu)
{
    for (wf_track *track = gpu->tracks; track < gpu->tracks + WF_TRACKS && track->handle; track++) {
        wf_states_destroy(&track->states);
        gpu->backend->stream_destroy(gpu->card, track->handle);
    }
    if (gpu->baton)
        gpu->backend->event_destroy(gpu->card, gpu->baton);
}

/* Either stream may be NULL. */
static weft_status pass_baton(wf_gpu *gpu, wf_card_stream *from, wf_card_stream *to)
{
    if (from)
        WF_TRY(wf_gpu_check(gpu, gpu->backend->event_record(gpu->card, gpu->baton, from)));
    return to ? wf_gpu_check(gpu, gpu->backend->stream_wait(gpu->card, to, gpu->baton)) : WEFT_OK;
}

/* A fusion that lacks members has code of its own, so that the usual one has no tests. */
static weft_status encode_kernel(wf_gpu *gpu, const wf_item *item, wf_card_stream *stream)
{
    wf_item_kernel kernel = *(const wf_item_kernel *)item->step.op.payload;
    weft_status status = WEFT_OK;
    kernel.variant.is_masked = item->skipped != 0;
    if (item->skipped)
        WF_TRY(wf_gpu_compile(gpu, kernel.op.kernel, &kernel.variant));
    if (item->skipped && wf_gpu_find_program(gpu, &kernel.op, &kernel.variant, &status))
        WF_TRY(status);
    WF_TRY(wf_gpu_encode_work(gpu, &(wf_op){.kind = WF_OP_KERNEL, .payload = &kernel.op}, stream));
    for (wf_item_merge *merge = kernel.merges; merge < kernel.merges + kernel.merge_count; merge++)
        if (!(item->skipped >> merge->step & 1))
            WF_TRY(wf_gpu_encode_work(gpu, &(wf_op){.kind = WF_OP_MERGE, .payload = &merge->op},
                                      stream));
    return WEFT_OK;
}

/* A body that submits must be called in every run. */
static weft_status encode_item(wf_gpu *gpu, const wf_batch *batch, uint32_t k,
                               wf_card_stream *stream)
{
    const wf_op *const op = op_at(batch, k);
    if (op->kind != WF_OP_TASK)
        return op->kind == WF_OP_KERNEL ? encode_kernel(gpu, &batch->items[k], stream)
                                        : wf_gpu_encode_work(gpu, op, stream);
    wf_track *const track = &gpu->tracks[batch->graph->places[k].track];
    const uint64_t submitted = wf_submissions_by_tasks();
    WF_TRY(pass_baton(gpu, stream, track->handle));
    const weft_status status = wf_task_call(op->payload, track->handle, &track->states);
    if (submitted != wf_submissions_by_tasks())
        batch->graph->stage = UNFIT;
    WF_TRY(pass_baton(gpu, track->handle, stream));
    return status;
}

typedef struct {
    wf_gpu *gpu;
    const wf_op *op;
    wf_track *track;
} capture;

static bool enqueue(void *self)
{
    const capture *const what = self;
    if (what->op->kind == WF_OP_TASK)
        return wf_task_call(what->op->payload, what->track->handle, &what->track->states) ==
               WEFT_OK;
    if (wf_gpu_encode_work(what->gpu, what->op, what->track->handle) != WEFT_OK)
        return false;
    wf_gpu_count(what->gpu, WF_LAUNCHES, -(what->op->kind == WF_OP_PATTERN)); /* it has not run */
    return true;
}

static bool add_kernel(wf_gpu *gpu, wf_card_graph *graph, wf_item_kernel *kernel,
                       const wf_card_edges *after, place *own)
{
    const wf_graph_calls *const calls = gpu->backend->graphs;
    wf_gpu_launch launch;
    wf_gpu_shape_kernel(&kernel->op, &launch);
    bool added =
        !calls->add_launch(gpu->card, graph, after, launch.function, &launch.how, &own->node);
    own->last = own->node;
    for (uint32_t k = 0; k < kernel->merge_count && added; k++) {
        void *const before = own->last;
        wf_gpu_shape_merge(&kernel->merges[k].op, &launch);
        added = !calls->add_launch(gpu->card, graph,
                                   &(wf_card_edges){&before, 1, kernel->variant.is_chained},
                                   launch.function, &launch.how, &own->last);
    }
    return added;
}

/* `nodes` has room for all that the item follows, and one more. */
static bool add_item(wf_gpu *gpu, const wf_batch *batch, uint32_t k, void **nodes, void **tails)
{
    const wf_item *const item = &batch->items[k];
    const wf_op *const op = op_at(batch, k);
    place *const own = &batch->graph->places[k];
    wf_card_edges after = {nodes, 0, false};
    for (uint32_t n = 0; n <= item->after_count; n++) {
        void *const node = n < item->after_count    ? batch->graph->places[item->after[n]].last
                           : op->kind == WF_OP_TASK ? tails[own->track]
                                                    : NULL;
        size_t seen = 0; /* a body that enqueues nothing has the node of another */
        while (seen < after.count && nodes[seen] != node)
            seen++;
        if (node && seen == after.count)
            nodes[after.count++] = node;
    }
    if (op->kind == WF_OP_KERNEL) {
        wf_item_kernel *const kernel = op->payload;
        after.is_early = kernel->variant.is_chained && item->after_count == 1 &&
                         op_at(batch, item->after[0])->kind == WF_OP_KERNEL;
        return add_kernel(gpu, batch->graph->graph, kernel, &after, own);
    }
    capture what = {gpu, op, &gpu->tracks[own->track]};
    if (gpu->backend->graphs->add_captured(gpu->card, batch->graph->graph, &after,
                                           what.track->handle, enqueue, &what, &own->last))
        return false;
    tails[own->track] = op->kind == WF_OP_TASK ? own->last : tails[own->track];
    return true;
}

static bool build(wf_gpu *gpu, const wf_batch *batch)
{
    const wf_graph_calls *const calls = gpu->backend->graphs;
    void **const nodes = (void **)calloc(batch->count + 1, sizeof *nodes);
    void *tails[WF_TRACKS] = {NULL};
    bool built = calls && nodes && !calls->create(gpu->card, &batch->graph->graph);
    for (uint32_t k = 0; k < batch->count && built; k++)
        built = add_item(gpu, batch, k, nodes, tails);
    free((void *)nodes);
    return built && !calls->finish(gpu->card, batch->graph->graph);
}

/* Only kernels change in a batch for a GPU. */
static bool take_changes(wf_gpu *gpu, wf_batch *batch)
{
    for (uint32_t k = 0; k < batch->count && batch->has_changed; k++) {
        if (!batch->items[k].has_changed)
            continue;
        wf_gpu_launch launch;
        wf_gpu_shape_kernel(op_at(batch, k)->payload, &launch);
        if (gpu->backend->graphs->set_launch(gpu->card, batch->graph->graph,
                                             batch->graph->places[k].node, launch.function,
                                             &launch.how))
            return false;
        batch->items[k].has_changed = false;
    }
    batch->has_changed = false;
    return true;
}

static weft_status encode(wf_gpu *gpu, wf_batch_op *run, bool is_spoiled, wf_card_stream *stream)
{
    wf_batch *const batch = run->batch;
    struct wf_batch_graph *const own = batch->graph;
    if (own->stage == WARM && !is_spoiled)
        own->stage = build(gpu, batch) ? BUILT : UNFIT;
    if (own->stage == BUILT && !take_changes(gpu, batch))
        own->stage = UNFIT;
    if (own->stage == BUILT && !is_spoiled) {
        WF_TRY(wf_gpu_check(gpu, gpu->backend->graphs->launch(gpu->card, stream, own->graph)));
        wf_gpu_count(gpu, WF_LAUNCHES, own->launches);
        return WEFT_OK;
    }
    for (uint32_t k = 0; k < batch->count; k++) {
        const bool is_admitted = run->calls->admits(run, k); /* a cancelling may come at any time */
        const weft_status status = is_admitted ? encode_item(gpu, batch, k, stream) : WEFT_OK;
        if (status != WEFT_OK)
            run->calls->fail(run, k, status);
        is_spoiled |= !is_admitted || status != WEFT_OK;
    }
    own->stage = own->stage == COLD && !is_spoiled ? WARM : own->stage;
    return WEFT_OK;
}

static weft_status encode_in_turn(wf_gpu *gpu, wf_batch_op *run, bool is_spoiled,
                                  wf_card_stream *stream)
{
    if (wf_gpu_fault(gpu))
        return wf_gpu_check(gpu, WF_CARD_LOST);
    if (!run->batch->graph)
        WF_TRY(survey(run->batch));
    if (run->batch->graph->stage == COLD)
        WF_TRY(open_tracks(gpu));
    if (!run->batch->graph->has_tasks)
        return encode(gpu, run, is_spoiled, stream);
    WF_TRY(pass_baton(gpu, NULL, stream));
    WF_TRY(encode(gpu, run, is_spoiled, stream));
    return pass_baton(gpu, stream, NULL);
}

/* On a sim stream. Only now is it known whether the bodies before it failed. */
static void run_host_code(void *device, void *payload)
{
    wf_batch_op *const run = payload;
    run->calls->begin(run);
    for (uint32_t k = 0; k < run->batch->count; k++) {
        const wf_op *const op = op_at(run->batch, k);
        if (!run->calls->admits(run, k))
            continue;
        (void)wf_host_run(op);
        wf_item_merge_on_host(&run->batch->items[k]);
        wf_gpu_count(device, WF_LAUNCHES, op->kind != WF_OP_MOVE);
    }
    run->calls->end(run);
}

void wf_gpu_encode_batch(wf_gpu *gpu, wf_batch_op *run, wf_card_stream *stream)
{
    const wf_backend *const backend = gpu->backend;
    const weft_status status =
        backend->call
            ? wf_gpu_check(gpu, backend->call(gpu->card, stream, run_host_code, gpu, run, true))
            : encode_in_turn(gpu, run, run->calls->begin(run), stream);
    if (status != WEFT_OK)
        run->calls->abandon(run, status);
    else if (!backend->call)
        run->calls->end(run);
}

void wf_gpu_free_batch(wf_gpu *gpu, wf_batch *batch)
{
    if (batch->graph && batch->graph->graph) {
        void *const previous = gpu->backend->enter(gpu->card);
        gpu->backend->graphs->destroy(gpu->card, batch->graph->graph);
        gpu->backend->leave(gpu->card, previous);
    }
    free(batch->graph);
}

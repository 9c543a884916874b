/* Runs a batch on a device with streams: as one launch of a driver's graph if possible, and
 * otherwise item by item.
 *
 * Task bodies keep state for each stream, such as a library's workspace, and a graph keeps using
 * the state that it was captured with. So bodies are captured on a few streams that are reserved
 * for that, the capture streams. To protect that state, the bodies of one capture stream run one
 * after another, and so do all batches that contain bodies. Only capturable tasks get here, and
 * nothing but their bodies is captured. */
#include <stdlib.h>

#include "device/gpu/state.h"
#include "device/host/host.h"
#include "kernel/fusion.h"
#include "util/error.h"

typedef struct {
    void *node, *last; /* the item's own node, and the last one that it added */
    uint32_t capture_stream;
} item_nodes;

/* The state of a batch's graph. A batch with task bodies starts COLD, and must run once without a
 * capture: the first run loads libraries' code and creates their state, which a capture may not do.
 * A WARM batch is ready to be built. One that is UNSUPPORTED always runs item by item. */
typedef enum { COLD, WARM, BUILT, UNSUPPORTED } build_state;

struct wf_batch_graph {
    build_state state;
    wf_backend_graph *graph;
    bool has_tasks;
    int64_t launches;
    void *workspace; /* device memory for the partial sums of all items */
    size_t workspace_size;
    item_nodes item_nodes[];
};

static const wf_op *op_at(const wf_batch *batch, uint32_t k)
{
    return &batch->items[k].step.op;
}

/* Creates the batch's state and assigns the capture streams. An item continues the capture stream
 * of a predecessor, unless another item has done so. */
static weft_status create_state(wf_batch *batch)
{
    struct wf_batch_graph *const own = calloc(1, sizeof *own + batch->count * sizeof(item_nodes));
    if (!own)
        return wf_no_memory();
    own->state = WARM;
    uint32_t tails[WF_CAPTURE_STREAMS] = {0};
    for (uint32_t k = 0, turn = 0; k < batch->count; k++) {
        const wf_item *const item = &batch->items[k];
        uint32_t capture_stream = WF_CAPTURE_STREAMS;
        for (const uint32_t *one = item->after; one < item->after + item->after_count; one++)
            capture_stream = tails[own->item_nodes[*one].capture_stream] == *one
                                 ? own->item_nodes[*one].capture_stream
                                 : capture_stream;
        own->item_nodes[k].capture_stream =
            capture_stream < WF_CAPTURE_STREAMS ? capture_stream : turn++ % WF_CAPTURE_STREAMS;
        tails[own->item_nodes[k].capture_stream] = k;
        const uint8_t kind = op_at(batch, k)->kind;
        own->has_tasks |= kind == WF_OP_TASK;
        own->launches += kind == WF_OP_KERNEL || kind == WF_OP_PATTERN;
        own->state = kind == WF_OP_TASK ? COLD : own->state;
    }
    batch->graph = own;
    return WEFT_OK;
}

/* Items may run at the same time, so each has its own part. Returns the bytes of all. */
static size_t assign_workspace(const wf_batch *batch, void *workspace)
{
    enum { ALIGNMENT = 256 };
    size_t size = 0;
    for (uint32_t k = 0; k < batch->count; k++) {
        wf_kernel_op *const launch = op_at(batch, k)->payload;
        if (op_at(batch, k)->kind != WF_OP_KERNEL)
            continue;
        launch->workspace = (void *)((uintptr_t)workspace + size);
        size += wf_align(wf_gpu_sum_workspace(launch), ALIGNMENT);
    }
    return size;
}

static weft_status allocate_workspace(wf_gpu *gpu, const wf_batch *batch)
{
    struct wf_batch_graph *const own = batch->graph;
    WF_TRY(wf_gpu_check(gpu,
                        gpu->backend->allocate(gpu->device, own->workspace_size, &own->workspace)));
    (void)assign_workspace(batch, own->workspace);
    return WEFT_OK;
}

static weft_status open_capture_streams(wf_gpu *gpu)
{
    const wf_backend *const backend = gpu->backend;
    for (wf_capture_stream *capture_stream = gpu->capture_streams;
         capture_stream < gpu->capture_streams + WF_CAPTURE_STREAMS; capture_stream++)
        if (!capture_stream->handle)
            WF_TRY(
                wf_gpu_check(gpu, backend->stream_create(gpu->device, 0, &capture_stream->handle)));
    return gpu->capture_event
               ? WEFT_OK
               : wf_gpu_check(gpu, backend->event_create(gpu->device, false, &gpu->capture_event));
}

void wf_capture_streams_close(wf_gpu *gpu)
{
    for (wf_capture_stream *capture_stream = gpu->capture_streams;
         capture_stream < gpu->capture_streams + WF_CAPTURE_STREAMS && capture_stream->handle;
         capture_stream++) {
        wf_states_destroy(&capture_stream->states);
        gpu->backend->stream_destroy(gpu->device, capture_stream->handle);
    }
    if (gpu->capture_event)
        gpu->backend->event_destroy(gpu->device, gpu->capture_event);
}

/* Records the capture event on `from`, and makes `to` wait for it. Either stream may be NULL. */
static weft_status order_by_capture_event(wf_gpu *gpu, wf_backend_stream *from,
                                          wf_backend_stream *to)
{
    if (from)
        WF_TRY(
            wf_gpu_check(gpu, gpu->backend->event_record(gpu->device, gpu->capture_event, from)));
    return to ? wf_gpu_check(gpu, gpu->backend->stream_wait(gpu->device, to, gpu->capture_event))
              : WEFT_OK;
}

/* A fusion with skipped members uses a separate variant, so that the usual code needs no tests. */
static weft_status encode_kernel(wf_gpu *gpu, const wf_item *item, wf_backend_stream *stream)
{
    wf_destination destination = {.stream = stream};
    wf_item_kernel kernel = *(const wf_item_kernel *)item->step.op.payload;
    weft_status status = WEFT_OK;
    kernel.variant.is_masked = item->skipped != 0;
    if (item->skipped)
        WF_TRY(wf_gpu_compile(gpu, kernel.op.kernel, &kernel.variant));
    if (item->skipped && wf_gpu_find_program(gpu, &kernel.op, &kernel.variant, &status))
        WF_TRY(status);
    WF_TRY(wf_gpu_encode_work(gpu, &(wf_op){.kind = WF_OP_KERNEL, .payload = &kernel.op},
                              &destination));
    for (wf_item_merge *merge = kernel.merges; merge < kernel.merges + kernel.merge_count; merge++)
        if (!(item->skipped >> merge->step & 1))
            WF_TRY(wf_gpu_encode_work(gpu, &(wf_op){.kind = WF_OP_MERGE, .payload = &merge->op},
                                      &destination));
    return WEFT_OK;
}

/* A body that submits more work must be called in every run, so its batch cannot become a graph. */
static weft_status encode_item(wf_gpu *gpu, const wf_batch *batch, uint32_t k,
                               wf_backend_stream *stream)
{
    const wf_op *const op = op_at(batch, k);
    if (op->kind != WF_OP_TASK)
        return op->kind == WF_OP_KERNEL
                   ? encode_kernel(gpu, &batch->items[k], stream)
                   : wf_gpu_encode_work(gpu, op, &(wf_destination){.stream = stream});
    wf_capture_stream *const capture_stream =
        &gpu->capture_streams[batch->graph->item_nodes[k].capture_stream];
    const uint64_t submitted = wf_submissions_by_tasks();
    WF_TRY(order_by_capture_event(gpu, stream, capture_stream->handle));
    const weft_status status =
        wf_task_call(op->payload, capture_stream->handle, &capture_stream->states);
    if (submitted != wf_submissions_by_tasks())
        batch->graph->state = UNSUPPORTED;
    WF_TRY(order_by_capture_event(gpu, capture_stream->handle, stream));
    return status;
}

typedef struct {
    const wf_task_op *task;
    wf_capture_stream *capture_stream;
} capture;

static bool enqueue(void *self)
{
    const capture *const what = self;
    return wf_task_call(what->task, what->capture_stream->handle, &what->capture_stream->states) ==
           WEFT_OK;
}

/* An item with no work still needs a node, for later items to depend on. */
static bool add_own_work(wf_gpu *gpu, wf_backend_graph *graph, const wf_op *op,
                         const wf_backend_edges *after, item_nodes *own)
{
    wf_destination destination = {.graph = graph, .after = *after};
    if (wf_gpu_encode_work(gpu, op, &destination) != WEFT_OK)
        return false;
    own->last = destination.last;
    return own->last || !gpu->backend->graphs->add_empty(gpu->device, graph, after, &own->last);
}

static bool add_kernel(wf_gpu *gpu, wf_backend_graph *graph, wf_item_kernel *kernel,
                       const wf_backend_edges *after, item_nodes *own)
{
    const wf_graph_calls *const calls = gpu->backend->graphs;
    wf_gpu_launch launch;
    bool added =
        wf_gpu_shape_kernel(&kernel->op, 0, &launch) &&
        !calls->add_launch(gpu->device, graph, after, launch.function, &launch.how, &own->node);
    own->last = own->node;
    for (uint32_t nth = 1; added && wf_gpu_shape_kernel(&kernel->op, nth, &launch); nth++) {
        void *const before = own->last;
        added = !calls->add_launch(
            gpu->device, graph,
            &(wf_backend_edges){&before, 1, launch.sums.is_merge && gpu->info.starts_early},
            launch.function, &launch.how, &own->last);
    }
    for (uint32_t k = 0; k < kernel->merge_count && added; k++) {
        void *const before = own->last;
        wf_gpu_shape_merge(&kernel->merges[k].op, &launch);
        added = !calls->add_launch(gpu->device, graph,
                                   &(wf_backend_edges){&before, 1, kernel->variant.may_start_early},
                                   launch.function, &launch.how, &own->last);
    }
    return added;
}

/* `nodes` must have room for all of the item's predecessors, and one more. */
static bool add_item(wf_gpu *gpu, const wf_batch *batch, uint32_t k, void **nodes, void **tails)
{
    const wf_item *const item = &batch->items[k];
    const wf_op *const op = op_at(batch, k);
    item_nodes *const own = &batch->graph->item_nodes[k];
    wf_backend_edges after = {nodes, 0, false};
    for (uint32_t n = 0; n <= item->after_count; n++) {
        void *const node = n < item->after_count    ? batch->graph->item_nodes[item->after[n]].last
                           : op->kind == WF_OP_TASK ? tails[own->capture_stream]
                                                    : NULL;
        /* Skip repeats: a body that enqueues nothing shares its node with another item. */
        size_t seen = 0;
        while (seen < after.count && nodes[seen] != node)
            seen++;
        if (node && seen == after.count)
            nodes[after.count++] = node;
    }
    if (op->kind == WF_OP_KERNEL) {
        wf_item_kernel *const kernel = op->payload;
        after.is_early = kernel->variant.may_start_early && item->after_count == 1 &&
                         op_at(batch, item->after[0])->kind == WF_OP_KERNEL;
        return add_kernel(gpu, batch->graph->graph, kernel, &after, own);
    }
    if (op->kind != WF_OP_TASK)
        return add_own_work(gpu, batch->graph->graph, op, &after, own);
    capture what = {op->payload, &gpu->capture_streams[own->capture_stream]};
    if (gpu->backend->graphs->add_captured(gpu->device, batch->graph->graph, &after,
                                           what.capture_stream->handle, enqueue, &what, &own->last))
        return false;
    tails[own->capture_stream] = own->last;
    return true;
}

static bool build(wf_gpu *gpu, const wf_batch *batch)
{
    const wf_graph_calls *const calls = gpu->backend->graphs;
    void **const nodes = (void **)calloc(batch->count + 1, sizeof *nodes);
    void *tails[WF_CAPTURE_STREAMS] = {NULL};
    bool built = calls && nodes && !calls->create(gpu->device, &batch->graph->graph);
    for (uint32_t k = 0; k < batch->count && built; k++)
        built = add_item(gpu, batch, k, nodes, tails);
    free((void *)nodes);
    return built && !calls->finish(gpu->device, batch->graph->graph);
}

/* If bodies may not be captured now, this run calls them, and the next one tries again. */
static build_state try_to_build(wf_gpu *gpu, const wf_batch *batch)
{
    if (!batch->graph->has_tasks)
        return build(gpu, batch) ? BUILT : UNSUPPORTED;
    if (!wf_stream_capture_begin(gpu->config.captures))
        return WARM;
    const bool built = build(gpu, batch);
    wf_stream_capture_end(gpu->config.captures);
    return built ? BUILT : UNSUPPORTED;
}

/* Updates the graph with amended values. In a batch for a GPU, only kernels can change. */
static bool take_changes(wf_gpu *gpu, wf_batch *batch)
{
    for (uint32_t k = 0; k < batch->count && batch->has_changed; k++) {
        if (!batch->items[k].has_changed)
            continue;
        wf_gpu_launch launch;
        /* Only the node of a kernel's first launch is known. */
        if (wf_gpu_shape_kernel(op_at(batch, k)->payload, 1, &launch) ||
            !wf_gpu_shape_kernel(op_at(batch, k)->payload, 0, &launch) ||
            gpu->backend->graphs->set_launch(gpu->device, batch->graph->graph,
                                             batch->graph->item_nodes[k].node, launch.function,
                                             &launch.how))
            return false;
        batch->items[k].has_changed = false;
    }
    batch->has_changed = false;
    return true;
}

static weft_status encode(wf_gpu *gpu, wf_batch_op *run, bool is_spoiled, wf_backend_stream *stream)
{
    wf_batch *const batch = run->batch;
    struct wf_batch_graph *const own = batch->graph;
    if (own->state == WARM && !is_spoiled)
        own->state = try_to_build(gpu, batch);
    if (own->state == BUILT && !take_changes(gpu, batch))
        own->state = UNSUPPORTED;
    if (own->state == BUILT && !is_spoiled) {
        WF_TRY(wf_gpu_check(gpu, gpu->backend->graphs->launch(gpu->device, stream, own->graph)));
        wf_gpu_count(gpu, WF_LAUNCHES, own->launches);
        return WEFT_OK;
    }
    for (uint32_t k = 0; k < batch->count; k++) {
        /* Ask for each item, since a cancellation may come at any time. */
        const bool is_admitted = run->calls->admits(run, k);
        const weft_status status = is_admitted ? encode_item(gpu, batch, k, stream) : WEFT_OK;
        if (status != WEFT_OK)
            run->calls->fail(run, k, status);
        is_spoiled |= !is_admitted || status != WEFT_OK;
    }
    own->state = own->state == COLD && !is_spoiled ? WARM : own->state;
    return WEFT_OK;
}

static weft_status encode_in_turn(wf_gpu *gpu, wf_batch_op *run, bool is_spoiled,
                                  wf_backend_stream *stream)
{
    if (wf_gpu_fault(gpu))
        return wf_gpu_check(gpu, WF_DEVICE_LOST);
    if (!run->batch->graph) {
        WF_TRY(create_state(run->batch));
        run->batch->graph->workspace_size = assign_workspace(run->batch, NULL);
    }
    if (run->batch->graph->workspace_size && !run->batch->graph->workspace)
        WF_TRY(allocate_workspace(gpu, run->batch));
    if (run->batch->graph->state == COLD)
        WF_TRY(open_capture_streams(gpu));
    if (!run->batch->graph->has_tasks)
        return encode(gpu, run, is_spoiled, stream);
    WF_TRY(order_by_capture_event(gpu, NULL, stream));
    WF_TRY(encode(gpu, run, is_spoiled, stream));
    return order_by_capture_event(gpu, stream, NULL);
}

/* Runs on the thread of a `sim` stream. Only now is it known whether earlier bodies failed. */
static void run_host_code(void *device, void *payload)
{
    wf_batch_op *const run = payload;
    run->calls->begin(run);
    for (uint32_t k = 0; k < run->batch->count; k++) {
        const wf_op *const op = op_at(run->batch, k);
        if (!run->calls->admits(run, k))
            continue;
        const weft_status status = wf_host_run(op);
        if (status != WEFT_OK)
            run->calls->fail(run, k, status);
        wf_item_merge_on_host(&run->batch->items[k]);
        wf_gpu_count(device, WF_LAUNCHES, op->kind != WF_OP_MOVE);
    }
    run->calls->end(run);
}

void wf_gpu_encode_batch(wf_gpu *gpu, wf_batch_op *run, wf_backend_stream *stream)
{
    const wf_backend *const backend = gpu->backend;
    const weft_status status =
        backend->call
            ? wf_gpu_check(gpu, backend->call(gpu->device, stream, run_host_code, gpu, run, true))
            : encode_in_turn(gpu, run, run->calls->begin(run), stream);
    if (status != WEFT_OK)
        run->calls->abandon(run, NULL, status);
    else if (!backend->call)
        run->calls->end(run);
}

void wf_gpu_free_batch(wf_gpu *gpu, wf_batch *batch)
{
    if (batch->graph && batch->graph->graph) {
        void *const previous = gpu->backend->enter(gpu->device);
        gpu->backend->graphs->destroy(gpu->device, batch->graph->graph);
        gpu->backend->leave(gpu->device, previous);
    }
    if (batch->graph && batch->graph->workspace)
        wf_gpu_release(gpu, batch->graph->workspace, batch->graph->workspace_size);
    free(batch->graph);
    if (!batch->fault)
        return;
    (void)pthread_mutex_lock(&gpu->lock);
    wf_fault_record_give_back(gpu, batch->fault);
    (void)pthread_mutex_unlock(&gpu->lock);
}

/* Translates operations into calls of the back end. */
#include <stdio.h>
#include <string.h>

#include "device/gpu/state.h"
#include "device/host/host.h"
#include "device/host/strided.h"
#include "kernel/races.h"
#include "util/error.h"
#include "workers/openmp.h"

enum { MAX_GRID_ROWS = 65535, MAX_MOVE_BLOCKS = 1 << 16 };

/* The shape of a thread block depends only on the cut, and on dimensions that chunks do not divide.
 * So a reduction's order is the same however the launch was split. */
static uint32_t block_width(const wf_kernel_op *op, const weft_box *range)
{
    const int32_t last = range->rank - 1;
    uint32_t width = op->threads;
    if (!last || op->kernel->is_team)
        return width;
    if (op->policy && op->policy->columns && !op->reduces)
        return (uint32_t)op->policy->columns;
    const int64_t columns =
        op->reduces && op->cut.dim == last ? op->cut.step : wf_box_extent(range, last);
    while (width / 2 >= columns)
        width /= 2;
    return width;
}

/* If the largest grid does not cover the range, the kernel loops over the rest. The limit is on
 * threads instead of blocks, because HIP's is. */
static wf_backend_launch shape_of(const wf_kernel_op *op, const weft_box *range)
{
    const int32_t last = range->rank - 1;
    const uint32_t width = block_width(op, range);
    wf_backend_launch how = {{1, 1}, {width, op->threads / width}, NULL, op->scratch_bytes, false};
    if (op->reduces || op->kernel->is_team) {
        how.grid[0] = (uint32_t)wf_min(
            op->reduces ? wf_cut_count(op->cut, range) : wf_box_volume(range), INT32_MAX / width);
        return how;
    }
    const int64_t columns = wf_box_extent(range, last);
    const int64_t across = (int64_t)width * (last ? 1 : op->unroll);
    const int64_t down = (int64_t)how.block[1] * op->unroll;
    how.grid[0] = (uint32_t)wf_min(wf_divide_up(columns, across), INT32_MAX / width);
    if (last)
        how.grid[1] =
            (uint32_t)wf_min(wf_divide_up(wf_box_volume(range) / columns, down), MAX_GRID_ROWS);
    return how;
}

bool wf_gpu_shape_kernel(wf_kernel_op *op, uint32_t nth, wf_gpu_launch *launch)
{
    if (nth && !op->kernel->sums.in_registers)
        return false;
    const int32_t rank = op->range.rank;
    weft_box box = op->range;
    box.dim[op->inner] = op->range.dim[rank - 1];
    box.dim[rank - 1] = op->range.dim[op->inner];
    int64_t *const range = launch->range;
    range[0] = op->cut.dim;
    range[1] = op->cut.step;
    for (int32_t d = 0; d < rank; d++) {
        range[2 + d] = box.dim[d].lo;
        range[2 + rank + d] = wf_box_extent(&box, d);
    }
    void **const parameters = launch->parameters;
    parameters[0] = range;
    parameters[1] = op->args;
    uint32_t filled = 2;
    for (uint32_t k = 0; k < op->kernel->parameter_count; k++)
        if (op->kernel->parameters[k].role != WEFT_ROLE_VALUE_)
            parameters[filled++] = (char *)op->args + op->kernel->parameters[k].offset;
    if (op->crosses_boundary)
        parameters[filled++] = op->boxes;
    if (op->kernel->may_fault)
        parameters[filled++] = &op->faults;
    parameters[filled] = &launch->sums;

    launch->function = op->functions[0];
    launch->how = shape_of(op, &box);
    launch->how.parameters = parameters;
    return !wf_has_gpu_sums(op->kernel) || wf_gpu_shape_sums(op, nth, launch);
}

void wf_gpu_shape_merge(wf_merge_op *op, wf_gpu_launch *launch)
{
    launch->function = op->function;
    launch->how = (wf_backend_launch){{1, 1}, {WF_BLOCK_THREADS, 1}, launch->parameters, 0, false};
    launch->parameters[0] = (void *)&op->result;
    launch->parameters[1] = (void *)&op->partials;
    launch->parameters[2] = &op->count;
}

static weft_status launch_builtin(wf_gpu *gpu, wf_destination *destination, const char *name,
                                  int64_t blocks, void **parameters)
{
    void *function = NULL;
    WF_TRY(wf_gpu_builtin(gpu, name, &function));
    const wf_backend_launch how = {
        {(uint32_t)blocks, 1}, {WF_BLOCK_THREADS, 1}, parameters, 0, false};
    return wf_gpu_add_launch(gpu, destination, function, &how);
}

/* The caller gives the last extent of `move`, and its `period`, in bytes. */
static weft_status launch_move(wf_gpu *gpu, wf_device_move move, wf_destination *destination)
{
    const int64_t last = move.rank - 1;
    uint64_t bits = (uintptr_t)move.to | (uintptr_t)move.from | (uint64_t)move.extent[last] |
                    (uint64_t)move.period;
    for (int64_t d = 0; d < last; d++)
        bits |= (uint64_t)move.to_stride[d] | (uint64_t)move.from_stride[d];
    const int64_t word = bits % 16 == 0 ? 16 : bits % 4 == 0 ? 4 : 1;
    move.extent[last] /= word;
    move.period /= word;
    move.to_stride[last] = move.from_stride[last] = word;
    move.words = 1;
    for (int64_t d = 0; d <= last; d++)
        move.words *= move.extent[d];

    char name[32];
    (void)snprintf(name, sizeof name, "weft_move_%d", (int)word);
    void *parameters[] = {&move};
    return launch_builtin(gpu, destination, name,
                          wf_min(wf_divide_up(move.words, WF_BLOCK_THREADS), MAX_MOVE_BLOCKS),
                          parameters);
}

static weft_status move_by_kernel(wf_gpu *gpu, const wf_move_op *op, wf_destination *destination)
{
    wf_device_move move = {.to = op->to, .from = op->from, .rank = op->shape.rank};
    for (int32_t d = 0; d < op->shape.rank; d++) {
        move.extent[d] = op->shape.dim[d].hi;
        move.to_stride[d] = op->to_stride[d];
        move.from_stride[d] = op->from_stride[d];
    }
    const int64_t size = op->element_size;
    if (op->from && op->from_stride[move.rank - 1] != size) {
        move.extent[move.rank++] = size; /* each element is a row */
        return launch_move(gpu, move, destination);
    }
    if (op->from || size <= WF_PATTERN_BYTES) {
        move.extent[move.rank - 1] *= size;
        /* Repeating a small element lets the kernel store wider words. */
        for (; !op->from && (!move.period || move.period % 16) &&
               move.period + size <= WF_PATTERN_BYTES;
             move.period += size)
            memcpy(move.pattern + move.period, op->element, (size_t)size);
        return launch_move(gpu, move, destination);
    }
    /* A larger element is written in pieces, with one launch for each. The bytes of a piece form an
     * extra dimension. */
    move.rank++;
    for (int64_t at = 0; at < size; at += WF_PATTERN_BYTES) {
        move.to = op->to + at;
        move.period = move.extent[move.rank - 1] = wf_min(size - at, WF_PATTERN_BYTES);
        memcpy(move.pattern, op->element + at, (size_t)move.period);
        WF_TRY(launch_move(gpu, move, destination));
    }
    return WEFT_OK;
}

/* Each call of the back end covers the last three dimensions. */
wf_backend_result wf_gpu_copy(wf_gpu *gpu, const wf_move_op *op, wf_backend_stream *stream)
{
    const int32_t last = op->shape.rank - 1;
    wf_backend_copy copy = {.to_host = op->purpose == WF_DOWN, .from_host = op->purpose == WF_UP};
    copy.width = op->shape.dim[last].hi * op->element_size;
    copy.height = last > 0 ? op->shape.dim[last - 1].hi : 1;
    copy.depth = last > 1 ? op->shape.dim[last - 2].hi : 1;
    copy.to_pitch[0] = last > 0 ? op->to_stride[last - 1] : copy.width;
    copy.from_pitch[0] = last > 0 ? op->from_stride[last - 1] : copy.width;
    copy.to_pitch[1] = last > 1 ? op->to_stride[last - 2] : copy.to_pitch[0] * copy.height;
    copy.from_pitch[1] = last > 1 ? op->from_stride[last - 2] : copy.from_pitch[0] * copy.height;

    int64_t at[WEFT_MAX_RANK] = {0};
    wf_backend_result result = WF_DEVICE_OK;
    do {
        int64_t to = 0;
        int64_t from = 0;
        wf_move_offsets(op, at, &to, &from);
        copy.to = op->to + to;
        copy.from = op->from + from;
        result = gpu->backend->copy(gpu->device, stream, &copy);
    } while (result == WF_DEVICE_OK && weft_next_row_(at, &op->shape, last - 1));
    return result;
}

static weft_status encode_move(wf_gpu *gpu, const wf_move_op *op, wf_destination *destination)
{
    if (op->shape.rank == 1 && op->from && !wf_move_converts(op))
        return wf_gpu_add_copy(gpu, destination, op->to, op->from, (size_t)wf_move_bytes(op));
    if (op->shape.rank == 1 && !op->from && wf_move_is_uniform(op))
        return wf_gpu_add_set(gpu, destination, op->to, (uint8_t)op->element[0],
                              (size_t)wf_move_bytes(op));
    return move_by_kernel(gpu, op, destination);
}

static weft_status add_launches(wf_gpu *gpu, wf_kernel_op *op, wf_destination *destination,
                                bool is_early)
{
    wf_gpu_launch shaped;
    for (uint32_t nth = 0; wf_gpu_shape_kernel(op, nth, &shaped); nth++) {
        /* The shadows have just been cleared, and an early launch waits only for a kernel. */
        shaped.how.is_early =
            nth ? shaped.sums.is_merge && gpu->info.starts_early : is_early && !op->kernel->watched;
        WF_TRY(wf_gpu_add_launch(gpu, destination, shaped.function, &shaped.how));
    }
    wf_gpu_count(gpu, WF_LAUNCHES, !destination->graph);
    return WEFT_OK;
}

/* The stream's order keeps its kernels from using the workspace at the same time. */
static weft_status grow_workspace(wf_gpu *gpu, wf_stream *stream, size_t size)
{
    enum { SMALLEST_WORKSPACE = 1 << 20 };
    if (size <= stream->workspace_size)
        return WEFT_OK;
    if (stream->workspace) {
        WF_TRY(wf_gpu_check(gpu, gpu->backend->stream_finish(gpu->device, stream->handle)));
        gpu->backend->release(gpu->device, stream->workspace, stream->workspace_size);
    }
    stream->workspace = NULL;
    stream->workspace_size = 0;
    size = wf_align(size, SMALLEST_WORKSPACE);
    WF_TRY(wf_gpu_check(gpu, gpu->backend->allocate(gpu->device, size, &stream->workspace)));
    stream->workspace_size = size;
    return WEFT_OK;
}

/* The shadows follow the partial sums. */
static weft_status prepare_workspace(wf_gpu *gpu, wf_kernel_op *op, wf_stream *stream)
{
    const wf_kernel *const kernel = op->kernel;
    if (!WF_UNLIKELY(kernel->sums.in_registers | kernel->watched))
        return WEFT_OK;
    const size_t sums = wf_align(wf_gpu_sum_workspace(op), sizeof(uint64_t));
    const size_t shadows = kernel->watched ? wf_shadows_lay_out(kernel, op->args, &op->range,
                                                                op->strided, op->joined, NULL)
                                           : 0;
    WF_TRY(grow_workspace(gpu, stream, sums + shadows));
    op->workspace = stream->workspace;
    if (!shadows)
        return WEFT_OK;
    char *const memory = (char *)stream->workspace + sums;
    (void)wf_shadows_lay_out(kernel, op->args, &op->range, op->strided, op->joined, memory);
    return wf_gpu_add_set(gpu, &(wf_destination){.stream = stream->handle}, memory, 0, shadows);
}

weft_status wf_gpu_encode_work(wf_gpu *gpu, const wf_op *op, wf_destination *destination)
{
    wf_gpu_launch shaped;
    switch (op->kind) {
    case WF_OP_KERNEL:
        return add_launches(gpu, op->payload, destination, false);
    case WF_OP_MERGE:
        wf_gpu_shape_merge(op->payload, &shaped);
        return wf_gpu_add_launch(gpu, destination, shaped.function, &shaped.how);
    case WF_OP_PATTERN:
        return wf_gpu_encode_pattern(gpu, op->payload, destination);
    case WF_OP_MOVE:
        return encode_move(gpu, op->payload, destination);
    default:
        return WEFT_OK;
    }
}

static bool is_launch(const wf_op *op)
{
    return op->kind == WF_OP_KERNEL || op->kind == WF_OP_PATTERN;
}

/* Runs on the thread of a `sim` stream. Only now is it known whether earlier bodies failed. */
static void run_host_code(void *place, void *work)
{
    wf_stream *const stream = place;
    wf_gpu *const gpu = stream->gpu;
    wf_op *const op = work;
    if (gpu->config.observer->skips(gpu->config.observer->self, op))
        return;
    const wf_openmp *const openmp = op->kind == WF_OP_TASK ? wf_openmp_search() : wf_openmp_known();
    if (openmp)
        wf_openmp_confine_self(openmp);
    const bool is_strided =
        op->kind == WF_OP_KERNEL && ((const wf_kernel_op *)op->payload)->strided;
    const weft_status status = op->kind == WF_OP_TASK
                                   ? wf_task_call(op->payload, NULL, &stream->states)
                               : is_strided ? wf_host_run_strided(op)
                                            : wf_host_run(op);
    if (status != WEFT_OK)
        wf_gpu_fail(gpu, op, status);
    if (is_launch(op))
        wf_gpu_count(gpu, WF_LAUNCHES, 1);
}

weft_status wf_gpu_encode(wf_gpu *gpu, wf_op *op, wf_stream *to, bool is_early)
{
    wf_backend_stream *const stream = to->handle;
    if (op->kind == WF_OP_BATCH) {
        wf_gpu_encode_batch(gpu, op->payload, stream);
        return WEFT_OK;
    }
    if (gpu->backend->call)
        return wf_gpu_check(gpu, gpu->backend->call(gpu->device, stream, run_host_code, to, op,
                                                    op->kind == WF_OP_TASK || is_launch(op)));
    if (gpu->config.observer->skips(gpu->config.observer->self, op))
        return WEFT_OK;
    if (wf_gpu_fault(gpu))
        return wf_gpu_check(gpu, WF_DEVICE_LOST);
    if (op->kind == WF_OP_KERNEL) {
        WF_TRY(prepare_workspace(gpu, op->payload, to));
        return add_launches(gpu, op->payload, &(wf_destination){.stream = stream}, is_early);
    }
    return op->kind == WF_OP_TASK
               ? wf_task_call(op->payload, stream, &to->states)
               : wf_gpu_encode_work(gpu, op, &(wf_destination){.stream = stream});
}

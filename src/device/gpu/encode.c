/* From operations to the back end's calls. */
#include <stdio.h>
#include <string.h>

#include "device/gpu/state.h"
#include "device/host.h"
#include "device/strided.h"
#include "util/error.h"
#include "workers/openmp.h"

enum { MOST_GRID_ROWS = 65535, MOST_MOVE_BLOCKS = 1 << 16 };

static weft_status launch(wf_gpu *gpu, wf_card_stream *stream, void *function,
                          const wf_card_launch *how)
{
    return wf_gpu_check(gpu, gpu->backend->launch(gpu->card, stream, function, how));
}

/* The shape of a thread block depends only on the cut and on dimensions that chunks leave whole,
 * so a reduction's order is the same however the launch was split. */
static uint32_t block_width(const wf_kernel_op *op, const weft_box *range)
{
    const int32_t last = range->rank - 1;
    uint32_t width = op->threads;
    if (!last || op->kernel->scratch)
        return width;
    if (op->policy && op->policy->columns && !op->reduces)
        return (uint32_t)op->policy->columns;
    const int64_t columns =
        op->reduces && op->cut.dim == last ? op->cut.step : wf_box_extent(range, last);
    while (width / 2 >= columns)
        width /= 2;
    return width;
}

/* The kernel loops over what a grid of the largest size leaves. HIP's limit is in threads. */
static wf_card_launch shape_of(const wf_kernel_op *op, const weft_box *range)
{
    const int32_t last = range->rank - 1;
    const uint32_t width = block_width(op, range);
    wf_card_launch how = {{1, 1}, {width, op->threads / width}, NULL, op->scratch_bytes, false};
    if (op->reduces || op->kernel->scratch) {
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
            (uint32_t)wf_min(wf_divide_up(wf_box_volume(range) / columns, down), MOST_GRID_ROWS);
    return how;
}

void wf_gpu_shape_kernel(const wf_kernel_op *op, wf_gpu_launch *launch)
{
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
    parameters[filled] = op->boxes;

    launch->function = op->functions[0];
    launch->how = shape_of(op, &box);
    launch->how.parameters = parameters;
}

void wf_gpu_shape_merge(wf_merge_op *op, wf_gpu_launch *launch)
{
    launch->function = op->function;
    launch->how = (wf_card_launch){{1, 1}, {WF_BLOCK_THREADS, 1}, launch->parameters, 0, false};
    launch->parameters[0] = (void *)&op->result;
    launch->parameters[1] = (void *)&op->partials;
    launch->parameters[2] = &op->count;
}

static weft_status launch_builtin(wf_gpu *gpu, wf_card_stream *stream, const char *name,
                                  int64_t blocks, void **parameters)
{
    void *function = NULL;
    WF_TRY(wf_gpu_builtin(gpu, name, &function));
    const wf_card_launch how = {{(uint32_t)blocks, 1}, {WF_BLOCK_THREADS, 1}, parameters, 0, false};
    return launch(gpu, stream, function, &how);
}

/* The last dimension of `move` counts bytes on entry, and `period` too. */
static weft_status launch_move(wf_gpu *gpu, wf_device_move move, wf_card_stream *stream)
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
    return launch_builtin(gpu, stream, name,
                          wf_min(wf_divide_up(move.words, WF_BLOCK_THREADS), MOST_MOVE_BLOCKS),
                          parameters);
}

static weft_status move_by_kernel(wf_gpu *gpu, const wf_move_op *op, wf_card_stream *stream)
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
        return launch_move(gpu, move, stream);
    }
    if (op->from || size <= WF_PATTERN_BYTES) {
        move.extent[move.rank - 1] *= size;
        /* Repeating a small element lets the kernel store wider words. */
        for (; !op->from && (!move.period || move.period % 16) &&
               move.period + size <= WF_PATTERN_BYTES;
             move.period += size)
            memcpy(move.pattern + move.period, op->element, (size_t)size);
        return launch_move(gpu, move, stream);
    }
    /* A larger element goes in pieces, each a further dimension. */
    move.rank++;
    for (int64_t at = 0; at < size; at += WF_PATTERN_BYTES) {
        move.to = op->to + at;
        move.period = move.extent[move.rank - 1] = wf_min(size - at, WF_PATTERN_BYTES);
        memcpy(move.pattern, op->element + at, (size_t)move.period);
        WF_TRY(launch_move(gpu, move, stream));
    }
    return WEFT_OK;
}

/* One call covers the last three dimensions. */
wf_card_result wf_gpu_copy(wf_gpu *gpu, const wf_move_op *op, wf_card_stream *stream)
{
    const int32_t last = op->shape.rank - 1;
    wf_card_copy copy = {.to_host = op->purpose == WF_DOWN, .from_host = op->purpose == WF_UP};
    copy.width = op->shape.dim[last].hi * op->element_size;
    copy.height = last > 0 ? op->shape.dim[last - 1].hi : 1;
    copy.depth = last > 1 ? op->shape.dim[last - 2].hi : 1;
    copy.to_pitch[0] = last > 0 ? op->to_stride[last - 1] : copy.width;
    copy.from_pitch[0] = last > 0 ? op->from_stride[last - 1] : copy.width;
    copy.to_pitch[1] = last > 1 ? op->to_stride[last - 2] : copy.to_pitch[0] * copy.height;
    copy.from_pitch[1] = last > 1 ? op->from_stride[last - 2] : copy.from_pitch[0] * copy.height;

    int64_t at[WEFT_MAX_RANK] = {0};
    wf_card_result result = WF_CARD_OK;
    do {
        int64_t to = 0;
        int64_t from = 0;
        wf_move_offsets(op, at, &to, &from);
        copy.to = op->to + to;
        copy.from = op->from + from;
        result = gpu->backend->copy(gpu->card, stream, &copy);
    } while (result == WF_CARD_OK && weft_next_row_(at, &op->shape, last - 1));
    return result;
}

static weft_status encode_move(wf_gpu *gpu, const wf_move_op *op, wf_card_stream *stream)
{
    if (op->shape.rank == 1 && op->from && !wf_move_converts(op))
        return wf_gpu_check(gpu, wf_gpu_copy(gpu, op, stream));
    if (op->shape.rank == 1 && !op->from && wf_move_is_uniform(op))
        return wf_gpu_check(gpu,
                            gpu->backend->set(gpu->card, stream, op->to, (uint8_t)op->element[0],
                                              (size_t)wf_move_bytes(op)));
    return move_by_kernel(gpu, op, stream);
}

static weft_status launch_kernel(wf_gpu *gpu, const wf_kernel_op *op, wf_card_stream *stream,
                                 bool is_early)
{
    wf_gpu_launch shaped;
    wf_gpu_shape_kernel(op, &shaped);
    shaped.how.is_early = is_early;
    WF_TRY(launch(gpu, stream, shaped.function, &shaped.how));
    wf_gpu_count(gpu, WF_LAUNCHES, 1);
    return WEFT_OK;
}

weft_status wf_gpu_encode_work(wf_gpu *gpu, const wf_op *op, wf_card_stream *stream)
{
    wf_gpu_launch shaped;
    switch (op->kind) {
    case WF_OP_KERNEL:
        return launch_kernel(gpu, op->payload, stream, false);
    case WF_OP_MERGE:
        wf_gpu_shape_merge(op->payload, &shaped);
        return launch(gpu, stream, shaped.function, &shaped.how);
    case WF_OP_PATTERN:
        return wf_gpu_encode_pattern(gpu, op->payload, stream);
    case WF_OP_MOVE:
        return encode_move(gpu, op->payload, stream);
    default:
        return WEFT_OK;
    }
}

static bool is_launch(const wf_op *op)
{
    return op->kind == WF_OP_KERNEL || op->kind == WF_OP_PATTERN;
}

/* On a sim stream. Only now is it known whether the bodies before this one failed. */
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
    wf_card_stream *const stream = to->handle;
    if (op->kind == WF_OP_BATCH) {
        wf_gpu_encode_batch(gpu, op->payload, stream);
        return WEFT_OK;
    }
    if (gpu->backend->call)
        return wf_gpu_check(gpu, gpu->backend->call(gpu->card, stream, run_host_code, to, op,
                                                    op->kind == WF_OP_TASK || is_launch(op)));
    if (gpu->config.observer->skips(gpu->config.observer->self, op))
        return WEFT_OK;
    if (wf_gpu_fault(gpu))
        return wf_gpu_check(gpu, WF_CARD_LOST);
    if (is_early)
        return launch_kernel(gpu, op->payload, stream, true);
    return op->kind == WF_OP_TASK ? wf_task_call(op->payload, stream, &to->states)
                                  : wf_gpu_encode_work(gpu, op, stream);
}

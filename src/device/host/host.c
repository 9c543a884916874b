#include "device/host/host.h"

#include <stdalign.h>
#include <string.h>

#include "device/host/launch.h"
#include "device/host/loop.h"
#include "device/host/reduce.h"
#include "device/patterns/patterns.h"
#include "util/tsan.h"

static weft_status reduce_block(const wf_kernel_op *launch, const weft_box *box, int64_t block)
{
    const wf_kernel *const kernel = launch->kernel;
    alignas(WF_CACHE_LINE) char storage[WEFT_LANES_ * WF_MAX_REDUCED_BYTES];
    char *room = storage;
    const weft_parameter_ *reductions[WF_MAX_PARAMETERS];
    void *lanes[WF_MAX_PARAMETERS] = {NULL};
    uint32_t count = 0;
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        if (!wf_is_reduction(kernel->parameters[k].role))
            continue;
        reductions[count] = &kernel->parameters[k];
        lanes[count] = room;
        room += WEFT_LANES_ * reductions[count]->type.size;
        wf_reduce_start(reductions[count], lanes[count], WEFT_LANES_);
        count++;
    }

    WF_TRY(wf_host_loop(kernel, launch->args, box, lanes));

    const int64_t used = wf_min(WEFT_LANES_, wf_box_extent(box, box->rank - 1));
    for (uint32_t k = 0; k < count; k++) {
        char *partials = NULL;
        memcpy(&partials, (const char *)launch->args + reductions[k]->offset, sizeof partials);
        wf_reduce(reductions[k], lanes[k], used,
                  partials + (uint64_t)block * reductions[k]->type.size);
    }
    return WEFT_OK;
}

weft_status wf_host_kernel(const wf_kernel_op *launch, int64_t first, int64_t end)
{
    while (first < end) {
        weft_box box;
        const int64_t count =
            wf_cut_run(launch->cut, &launch->range, first, launch->reduces ? 1 : end - first, &box);
        WF_TRY(launch->reduces ? reduce_block(launch, &box, first)
                               : wf_host_loop(launch->kernel, launch->args, &box, NULL));
        first += count;
    }
    return WEFT_OK;
}

weft_status wf_host_kernel_box(const wf_kernel_op *launch, const weft_box *box)
{
    if (!launch->reduces)
        return wf_host_loop(launch->kernel, launch->args, box, NULL);
    for (int64_t nth = 0, count = wf_cut_count(launch->cut, box); nth < count; nth++) {
        weft_box block;
        wf_cut_run(launch->cut, box, nth, 1, &block);
        WF_TRY(reduce_block(launch, &block, wf_cut_number(launch->cut, &launch->range, &block)));
    }
    return WEFT_OK;
}

static weft_status run_in_parts(wf_kernel_op *launch)
{
    weft_status status = wf_host_launch_begin(launch, 1);
    for (int64_t part = 0; status == WEFT_OK && part < wf_host_launch_parts(launch); part++)
        status = wf_host_launch_run(launch, part);
    wf_host_launch_end(launch);
    return status;
}

static weft_status run(const wf_op *op)
{
    wf_kernel_op *const launch = op->payload;
    const wf_merge_op *const merge = op->payload;
    switch (op->kind) {
    case WF_OP_PIN:
        wf_pin_apply(*(wf_pin *const *)op->payload);
        break;
    case WF_OP_KERNEL:
        if (WF_UNLIKELY(wf_needs_host_launch(launch->kernel)))
            return run_in_parts(launch);
        return launch->reduces
                   ? wf_host_kernel(launch, 0, wf_cut_count(launch->cut, &launch->range))
                   : wf_host_loop(launch->kernel, launch->args, &launch->range, NULL);
    case WF_OP_MERGE:
        wf_reduce(merge->parameter, merge->partials, merge->count, merge->result);
        break;
    case WF_OP_PATTERN:
        wf_pattern_run(op->payload);
        break;
    case WF_OP_MOVE:
        wf_host_move(op->payload);
        break;
    default:
        break;
    }
    return WEFT_OK;
}

weft_status wf_host_run(const wf_op *op)
{
    if (!wf_tsan_is_on())
        return run(op);
    wf_tsan_begin_checking();
    const weft_status status = run(op);
    wf_tsan_end_checking();
    return status;
}

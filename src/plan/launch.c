/* Checking a kernel launch, and getting it ready for a device. */
#include <inttypes.h>

#include "plan/steps.h"

#define LARGEST_INDEX (INT64_C(1) << 61)

static weft_status check_range(const weft_kernel_ *kernel, const weft_box *range)
{
    WF_TRY(wf_box_check_rank(range, "the range"));
    if ((uint32_t)range->rank != kernel->rank)
        return wf_invalid("the range has rank %d, but the kernel has %u %s", range->rank,
                          kernel->rank, kernel->rank == 1 ? "index" : "indices");
    if (wf_box_empty(range))
        return WEFT_OK;
    int64_t volume = 1;
    for (int32_t d = 0; d < range->rank; d++)
        if (range->dim[d].lo < -LARGEST_INDEX || range->dim[d].hi > LARGEST_INDEX ||
            __builtin_mul_overflow(volume, wf_box_extent(range, d), &volume) ||
            volume > LARGEST_INDEX)
            return wf_invalid("the range %s is too large: the limit is 2^61, for an index and for "
                              "their number",
                              wf_box_describe(range).text);
    return WEFT_OK;
}

static weft_status check_argument(const weft_parameter_ *parameter, const wf_slice *slice)
{
    const wf_buffer *const buffer = slice->buffer;
    if (!wf_types_match(&parameter->type, &buffer->type))
        return wf_invalid("'%s' has the type %s, but buffer '%s' holds %s", parameter->name,
                          parameter->type.name, buffer->name, buffer->type.name);
    if (wf_is_reduction(parameter->role) && wf_box_volume(slice->box) != 1)
        return wf_invalid("the reduction '%s' needs one element, but was given %" PRId64
                          " of buffer '%s'",
                          parameter->name, wf_box_volume(slice->box), buffer->name);
    if (wf_is_array(parameter->role) && (uint32_t)slice->box->rank != parameter->rank)
        return wf_invalid("'%s' has %u %s, but buffer '%s' has rank %d", parameter->name,
                          parameter->rank, parameter->rank == 1 ? "subscript" : "subscripts",
                          buffer->name, slice->box->rank);
    return WEFT_OK;
}

/* Under the lock. */
static weft_status take_slices(wf_planner *planner, const wf_submission *submission,
                               wf_launch *launch)
{
    WF_TRY(wf_plan_resolve(planner, submission));
    for (uint32_t k = 0; k < launch->facts->buffer_count; k++) {
        const weft_parameter_ *const parameter = launch->facts->buffers[k];
        const wf_slice *const slice = &planner->slices[k];
        WF_TRY(check_argument(parameter, slice));
        launch->prints[k].buffer = slice->buffer->index;
        launch->prints[k].slice = *slice->box;
        int64_t *const extent = wf_argument_extents(launch->op.args, parameter);
        for (uint32_t d = 0; d < parameter->rank; d++) {
            extent[d] = wf_box_extent(slice->box, (int32_t)d);
            extent[parameter->rank + d] = 1; /* the pitch, until a window is chosen */
        }
    }
    return WEFT_OK;
}

/* The blocks of a reduction depend on nothing but the range and the kind of device. A CPU wants a
 * few even of a short range, whose iterations may be long. */
static wf_cut reduction_cut(const weft_box *range, bool on_gpu)
{
    const int64_t iterations = wf_box_volume(range);
    return wf_cut_into(range, on_gpu ? wf_clamp(iterations / 512, 1, 2048)
                                     : wf_clamp(iterations / 4096, 16, 1024));
}

weft_status wf_launch_prepare(wf_planner *planner, const wf_lane *lane,
                              const wf_submission *submission, wf_launch *launch)
{
    const weft_kernel_ *const kernel = submission->kernel;
    WF_TRY(wf_kernel_study(kernel, &launch->facts));
    WF_TRY(check_range(kernel, submission->range));
    launch->aliased = false;
    launch->op = (wf_kernel_op){.kernel = kernel,
                                .args = (void *)(uintptr_t)submission->args,
                                .reduces = launch->facts->reduces,
                                .range = *submission->range};
    wf_graph_lock(&planner->graph);
    const weft_status status = take_slices(planner, submission, launch);
    wf_graph_unlock(&planner->graph);
    WF_TRY(status);
    WF_TRY(wf_footprints_find(kernel, launch->facts, launch->op.args, &launch->op.range,
                              launch->prints, &launch->aliased));
    if (!lane || wf_box_empty(&launch->op.range))
        return WEFT_OK;

    const wf_device_kind kind = planner->devices.list[lane->device].kind;
    if (launch->op.reduces)
        launch->op.cut = reduction_cut(&launch->op.range, kind == WF_CUDA || kind == WF_HIP);
    if (kind == WF_CPU)
        return WEFT_OK;
    return wf_gpu_prepare(wf_devices_gpu(&planner->devices, lane->device), &launch->op,
                          launch->aliased);
}

/* Checks a launch, finds its footprints, and measures how much work it is. */
#include <inttypes.h>
#include <math.h>

#include "device/compile.h"
#include "kernel/specialise.h"
#include "kernel/strided.h"
#include "plan/launch.h"

#define LARGEST_INDEX (INT64_C(1) << 61)

/* Nanoseconds on one core. These guesses serve until a launch has been timed. */
#define GUESSED_COST_OF_A_BYTE 0.1
#define GUESSED_COST_OF_A_LOOP 100.0

static weft_status check_range(const wf_kernel *kernel, const weft_box *range)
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

static weft_status check_layout(const wf_kernel *kernel, const weft_parameter_ *parameter,
                                const wf_buffer *buffer)
{
    if (!wf_needs_row_major(kernel, parameter))
        return WEFT_OK;
    for (uint32_t device = 0; device < WF_MAX_DEVICES; device++)
        if (wf_buffer_order(buffer, (uint8_t)device))
            return wf_invalid("it moves a pointer over '%s', but buffer '%s' has a layout: index "
                              "the array in full, and pass it to helpers as a WEFT_ARRAY",
                              parameter->name, buffer->name);
    return WEFT_OK;
}

static const weft_box *box_of(const wf_slice *slice)
{
    return WF_UNLIKELY(slice->section.form) ? &slice->section.form->shape : slice->box;
}

static weft_status check_argument(const wf_kernel *kernel, const weft_parameter_ *parameter,
                                  const wf_slice *slice)
{
    const wf_buffer *const buffer = slice->buffer;
    const weft_box *const box = box_of(slice);
    if (!wf_types_match(&parameter->type, &buffer->type) ||
        (parameter->basic == WEFT_NOT_BASIC_ &&
         wf_is_another_struct(kernel, parameter, buffer->type.name)))
        return wf_invalid("'%s' has the type %s, but buffer '%s' holds %s", parameter->name,
                          parameter->type.name, buffer->name, buffer->type.name);
    if (wf_is_reduction(parameter->role) && wf_box_volume(box) != 1)
        return wf_invalid("the reduction '%s' needs one element, but was given %" PRId64
                          " of buffer '%s'",
                          parameter->name, wf_box_volume(box), buffer->name);
    if (wf_is_array(parameter->role) && (uint32_t)box->rank != parameter->rank)
        return wf_invalid("'%s' has %u %s, but buffer '%s' has rank %d", parameter->name,
                          parameter->rank, parameter->rank == 1 ? "subscript" : "subscripts",
                          buffer->name, box->rank);
    return WF_UNLIKELY(buffer->orders) && !slice->section.form
               ? check_layout(kernel, parameter, buffer)
               : WEFT_OK;
}

/* Under the lock. Checks each slice against its parameter, and copies out what the footprints need,
 * so that those can be found without the lock. */
static weft_status take_slices(wf_planner *planner, const wf_submission *submission,
                               wf_launch *launch)
{
    WF_TRY(wf_plan_resolve(planner, submission));
    for (uint32_t k = 0; k < launch->kernel->buffer_count; k++) {
        const weft_parameter_ *const parameter = launch->kernel->buffers[k];
        const wf_slice *const slice = &planner->current.slices[k];
        WF_TRY(check_argument(launch->kernel, parameter, slice));
        launch->footprints[k].buffer = slice->buffer->index;
        launch->footprints[k].slice = *box_of(slice);
        launch->footprints[k].section = slice->section;
        launch->has_sections |= slice->section.form != NULL;
        int64_t *const extent = wf_argument_extents(launch->op.args, parameter);
        for (uint32_t d = 0; d < parameter->rank; d++) {
            extent[d] = wf_box_extent(box_of(slice), (int32_t)d);
            extent[parameter->rank + d] = 1; /* the pitch, until an allocation is chosen */
        }
    }
    return WEFT_OK;
}

static weft_status measure_scratch(wf_kernel_op *op)
{
    if (!wf_box_empty(&op->range) && op->kernel->summary->division_count)
        WF_TRY(wf_check_divisions(op->kernel->written, op->kernel->summary, op->args));
    const double bytes = wf_box_empty(&op->range) ? 0 : op->kernel->written->scratch(op->args);
    if (!(bytes >= 0))
        return wf_invalid("an extent of its scratch memory is below 1");
    if (bytes > WEFT_MAX_SCRATCH)
        return wf_invalid("its scratch memory takes %.0f bytes, and the limit is %d", bytes,
                          WEFT_MAX_SCRATCH);
    op->scratch_bytes = (uint32_t)bytes;
    return WEFT_OK;
}

static weft_status specialise(const wf_planner *planner, wf_submission *submission,
                              wf_launch *launch)
{
    if (submission->kernel->specialisations)
        WF_TRY(wf_specialise(submission->kernel, launch->op.args, submission->range,
                             planner->options.check, &submission->kernel));
    if (launch->has_sections)
        WF_TRY(wf_kernel_for_sections(&submission->kernel, launch->footprints));
    launch->kernel = launch->op.kernel = submission->kernel;
    submission->size = submission->kernel->args_size;
    return WEFT_OK;
}

weft_status wf_launch_check(wf_planner *planner, const wf_submission *submission, wf_launch *launch)
{
    const wf_kernel *const kernel = submission->kernel;
    launch->kernel = kernel;
    WF_TRY(check_range(kernel, submission->range));
    launch->aliased = launch->has_sections = false;
    launch->op = (wf_kernel_op){.kernel = kernel,
                                .args = (void *)(uintptr_t)submission->args,
                                .policy = submission->policy,
                                .reduces = launch->kernel->reduces,
                                .is_simple = launch->kernel->is_simple,
                                .range = *submission->range};
    launch->footprints_range = launch->op.range;
    wf_graph_lock(&planner->graph);
    const weft_status status = take_slices(planner, submission, launch);
    wf_graph_unlock(&planner->graph);
    WF_TRY(status);
    if (kernel->is_team)
        WF_TRY(measure_scratch(&launch->op));
    if ((kernel->specialisations || launch->has_sections) && !wf_box_empty(submission->range))
        WF_TRY(specialise(planner, (wf_submission *)(uintptr_t)submission, launch));
    WF_TRY(wf_footprints_find(launch->kernel, launch->op.args, &launch->op.range,
                              launch->footprints, &launch->aliased));
    return WF_UNLIKELY(planner->options.sources) &&
                   (!wf_box_empty(submission->range) || !kernel->specialisations)
               ? wf_save_launch(planner->options.sources, &launch->op)
               : WEFT_OK;
}

weft_status wf_copy_check(const wf_slice *to, const wf_slice *from)
{
    if (!wf_types_match(&to->buffer->type, &from->buffer->type))
        return wf_invalid("buffer '%s' holds %s, but buffer '%s' holds %s", to->buffer->name,
                          to->buffer->type.name, from->buffer->name, from->buffer->type.name);
    const weft_box shapes[] = {wf_slice_shape(to), wf_slice_shape(from)};
    if (shapes[0].rank != shapes[1].rank || !wf_box_equal(&shapes[0], &shapes[1]))
        return wf_invalid("%s of buffer '%s' and %s of buffer '%s' differ in shape",
                          wf_box_describe(box_of(to)).text, to->buffer->name,
                          wf_box_describe(box_of(from)).text, from->buffer->name);
    if (wf_slices_overlap(to, from))
        return wf_invalid("%s and %s of buffer '%s' overlap", wf_box_describe(to->box).text,
                          wf_box_describe(from->box).text, to->buffer->name);
    return WEFT_OK;
}

wf_footprint wf_footprint_of_slice(const wf_slice *slice, weft_mode mode)
{
    return (wf_footprint){slice->buffer->index, *box_of(slice), wf_slice_mode(slice, mode),
                          wf_slice_shape(slice), slice->section};
}

/* The range of a fill, copy or prefetch is the shape of its slices. */
static void begin_move(const wf_planner *planner, const wf_submission *submission,
                       wf_launch *launch)
{
    launch->kernel = NULL;
    launch->aliased = launch->has_sections = false;
    launch->op = (wf_kernel_op){.range = wf_slice_shape(&planner->current.slices[0])};
    launch->footprints_range = launch->op.range;
    for (uint32_t k = 0; k < launch->count; k++) {
        launch->footprints[k] =
            wf_footprint_of_slice(&planner->current.slices[k], submission->accesses[k].mode);
        launch->has_sections |= launch->footprints[k].section.form != NULL;
    }
}

wf_order wf_launch_order(const wf_launch *launch, uint32_t k, uint8_t device)
{
    const wf_buffer *const buffer = launch->operands[k].buffer;
    for (uint32_t n = 0; n < launch->count && WF_UNLIKELY(launch->has_sections); n++)
        if (launch->operands[n].buffer == buffer && launch->footprints[n].section.form)
            return 0;
    return wf_buffer_order(buffer, device);
}

void wf_launch_begin(const wf_planner *planner, const wf_submission *submission, wf_launch *launch)
{
    launch->kind = submission->kind;
    launch->count = (uint32_t)submission->count;
    launch->status = WEFT_OK;
    launch->block_count = 0;
    for (uint32_t k = 0; k < launch->count; k++) {
        wf_operand *const operand = &launch->operands[k];
        operand->buffer = planner->current.slices[k].buffer;
        operand->partials = operand->unwrapped = NULL;
    }
    if (launch->kind != WF_SUBMIT_KERNEL)
        begin_move(planner, submission, launch);
}

void wf_launch_narrow(wf_launch *launch, const weft_box *box)
{
    if (wf_box_equal(&launch->footprints_range, box))
        return;
    launch->footprints_range = *box;
    for (uint32_t k = 0; k < launch->count && !launch->kernel; k++)
        launch->footprints[k].box = *box;
    if (!launch->kernel && launch->footprints[0].section.form)
        wf_footprint_fit_section(&launch->footprints[0]);
    if (launch->kernel && launch->status == WEFT_OK)
        launch->status =
            wf_footprints_find(launch->kernel, launch->op.args, box, launch->footprints, NULL);
}

/* The blocks depend only on the range and the kind of device, so the rounding does not depend on
 * how the launch is cut. A CPU needs several blocks even for a short range, whose iterations may be
 * long. A GPU needs enough blocks to be busy in each chunk of a long range. */
int64_t wf_cut_blocks(wf_kernel_op *op, bool on_gpu)
{
    const int64_t iterations = op->reduces ? wf_box_volume(&op->range) : 0;
    if (!iterations)
        return 0;
    const int64_t each = op->kernel->is_team ? 1 : 512; /* iterations for one GPU block */
    op->cut = wf_cut_into(
        &op->range, on_gpu ? wf_clamp(iterations / each, 1, wf_clamp(iterations >> 15, 2048, 65536))
                           : wf_clamp(iterations / 4096, 16, 1024));
    return wf_cut_count(op->cut, &op->range);
}

int64_t wf_launch_bytes(const wf_launch *launch)
{
    int64_t bytes = 0;
    weft_box room;
    for (uint32_t k = 0; k < launch->count; k++)
        bytes += wf_buffer_bytes(launch->operands[k].buffer,
                                 wf_footprint_size(&launch->footprints[k], &room));
    return bytes;
}

double wf_launch_transfer_time(const wf_planner *planner, const wf_launch *launch, uint32_t k,
                               uint8_t device)
{
    const wf_footprint *const footprint = &launch->footprints[k];
    wf_buffer *const buffer = launch->operands[k].buffer;
    double time = 0;
    if (!(footprint->mode & WEFT_READ) || (device == WF_HOST && !buffer->allocations))
        return 0;
    for (uint32_t nth = 0; nth < wf_footprint_pieces(footprint); nth++) {
        weft_box piece;
        wf_footprint_piece(footprint, nth, &piece);
        time += wf_memory_transfer_time(&planner->memory, buffer, &piece, device);
    }
    return time;
}

double wf_launch_total_transfer_time(const wf_planner *planner, const wf_launch *launch,
                                     uint8_t device)
{
    double time = 0;
    for (uint32_t k = 0; k < launch->count; k++)
        time += wf_launch_transfer_time(planner, launch, k, device);
    return time;
}

/* If the body has a loop, the guess assumes that each iteration visits its whole footprint. */
static wf_work_size size_of(wf_launch *launch)
{
    const weft_box *const range = &launch->op.range;
    wf_launch_narrow(launch, range);
    wf_work_size size = {.code = launch->kernel ? (uintptr_t)launch->kernel : launch->kind,
                         .bytes = wf_launch_bytes(launch),
                         .units = (double)wf_box_volume(range)};
    size.guess = fmax((double)size.bytes * GUESSED_COST_OF_A_BYTE, size.units / 4);
    if (!launch->kernel || launch->kernel->is_simple)
        return size;
    weft_box last = *range;
    for (int32_t d = 0; d < last.rank; d++)
        last.dim[d].lo = last.dim[d].hi - 1;
    wf_launch_narrow(launch, &last);
    size.guess = size.units * fmax((double)wf_launch_bytes(launch) * GUESSED_COST_OF_A_BYTE,
                                   GUESSED_COST_OF_A_LOOP);
    return size;
}

const wf_work_size *wf_attempt_size(wf_attempt *attempt, wf_launch *launch)
{
    if (!attempt->size.code)
        attempt->size = launch ? size_of(launch) : wf_task_size(attempt);
    return &attempt->size;
}

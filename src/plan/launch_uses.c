/* Turns the footprints of a launch into the uses of one node, and turns the allocations of those
 * uses into the kernel's arguments. */
#include <string.h>

#include "plan/launch.h"

weft_status wf_temporary_make(wf_planner *planner, const wf_buffer *like, const weft_box *shape,
                              wf_buffer **made)
{
    const wf_buffer_spec spec = {.name = like->name, .type = like->type, .shape = shape};
    wf_buffer *buffer = NULL;
    WF_TRY(wf_buffer_new(&spec, &buffer));
    WF_TRY(wf_memory_add(&planner->memory, buffer));
    *made = buffer;
    return WEFT_OK;
}

static weft_status start_uses(wf_planner *planner, wf_launch *launch)
{
    size_t count = 0;
    for (uint32_t k = 0; k < launch->count; k++)
        count += wf_footprint_pieces(&launch->footprints[k]) + 1;
    launch->use_count = 0;
    return wf_planner_reserve(planner, count);
}

/* Returns room for the box of the next use. It borrows `planner->current.slices`, which a launch no
 * longer needs by now. */
static weft_box *next_box(const wf_planner *planner, const wf_launch *launch)
{
    return &planner->current.slices[launch->use_count].storage;
}

static void add_use(const wf_planner *planner, wf_launch *launch, wf_buffer *buffer, weft_mode mode,
                    const weft_box *cover)
{
    const weft_box *const shape = wf_buffer_shape(buffer);
    const weft_box *const box =
        wf_box_equal(next_box(planner, launch), shape) ? shape : next_box(planner, launch);
    planner->current.uses[launch->use_count++] =
        (wf_use){buffer, mode, box, cover ? cover : box, NULL, 0};
}

/* A periodic footprint that wraps round has several pieces. They share one cover, so that one
 * allocation holds them all. */
static void add_footprint(const wf_planner *planner, wf_launch *launch, uint32_t k)
{
    const wf_footprint *const footprint = &launch->footprints[k];
    wf_operand *const operand = &launch->operands[k];
    const uint32_t pieces = wf_footprint_pieces(footprint);
    for (uint32_t nth = 0; nth < pieces; nth++) {
        weft_box *const piece = next_box(planner, launch);
        wf_footprint_piece(footprint, nth, piece);
        if (pieces > 1 && nth == 0)
            operand->cover = *piece;
        else if (pieces > 1)
            wf_box_enclose(&operand->cover, piece);
        add_use(planner, launch, operand->buffer, footprint->mode,
                pieces > 1 ? &operand->cover : NULL);
    }
}

static void add_temporary(const wf_planner *planner, wf_launch *launch, wf_buffer *buffer,
                          weft_mode mode, const weft_box *box)
{
    *next_box(planner, launch) = box ? *box : *wf_buffer_shape(buffer);
    add_use(planner, launch, buffer, mode, wf_buffer_shape(buffer));
}

/* Sections of one buffer may interleave, as its even and odd elements do. If one of them is
 * written, all uses of the buffer then need the same allocation. */
static void place_sections(wf_launch *launch, uint32_t k, wf_use *first, wf_use *end)
{
    wf_operand *const operand = &launch->operands[k];
    weft_box cover = {.rank = 0};
    bool interleave = false;
    for (wf_use *use = first; use < end; use++) {
        if (use->buffer != operand->buffer)
            continue;
        use->order = 0;
        for (const wf_use *other = first; other < use; other++)
            interleave |= other->buffer == use->buffer && (other->mode | use->mode) & WEFT_WRITE &&
                          wf_box_overlaps(other->box, use->box);
        if (!cover.rank)
            cover = *use->cover;
        wf_box_enclose(&cover, use->cover);
    }
    operand->cover = cover;
    for (wf_use *use = first; use < end && interleave; use++)
        use->cover = use->buffer == operand->buffer ? &operand->cover : use->cover;
}

static weft_status place(wf_attempt *attempt, wf_launch *launch)
{
    wf_planner *const planner = attempt->queue->planner;
    wf_use *const end = planner->current.uses + launch->use_count;
    for (wf_use *use = planner->current.uses; use < end; use++)
        use->order = wf_buffer_order(use->buffer, attempt->device);
    for (uint32_t k = 0; k < launch->count && WF_UNLIKELY(launch->has_sections); k++)
        if (launch->footprints[k].section.form)
            place_sections(launch, k, planner->current.uses, end);
    return wf_memory_place(&planner->memory, attempt->device, planner->current.uses,
                           launch->use_count, &attempt->demand);
}

/* The number of a reduction's first block within `launch->footprints_range`. */
static int64_t first_block(const wf_launch *launch)
{
    return wf_cut_number(launch->op.cut, &launch->op.range, &launch->footprints_range);
}

/* `with_results` includes the result of a reduction that has partials. Only the merge writes that
 * result, so a chunk leaves it out. */
static weft_status place_operands(wf_attempt *attempt, wf_launch *launch, bool with_results)
{
    wf_planner *const planner = attempt->queue->planner;
    size_t ends[WF_MAX_PARAMETERS];
    WF_TRY(start_uses(planner, launch));
    for (uint32_t k = 0; k < launch->count; k++) {
        const wf_operand *const operand = &launch->operands[k];
        if (operand->unwrapped)
            add_temporary(planner, launch, operand->unwrapped, launch->footprints[k].mode, NULL);
        else if (!operand->partials || with_results)
            add_footprint(planner, launch, k);
        if (operand->partials) {
            const int64_t first = first_block(launch);
            const weft_box blocks = {
                1, {{first, first + wf_cut_count(launch->op.cut, &launch->footprints_range)}}};
            add_temporary(planner, launch, operand->partials, WEFT_WRITE, &blocks);
        }
        ends[k] = launch->use_count;
    }
    WF_TRY(place(attempt, launch));
    for (size_t k = 0, start = 0; k < launch->count; start = ends[k++])
        launch->operands[k].allocation =
            ends[k] > start ? planner->current.uses[ends[k] - 1].allocation : NULL;
    return WEFT_OK;
}

weft_status wf_place_whole(wf_attempt *attempt, wf_launch *launch)
{
    return place_operands(attempt, launch, true);
}

weft_status wf_place_chunk(wf_attempt *attempt, wf_launch *launch)
{
    return place_operands(attempt, launch, false);
}

weft_status wf_place_merge(wf_attempt *attempt, wf_launch *launch, uint32_t k)
{
    wf_planner *const planner = attempt->queue->planner;
    WF_TRY(start_uses(planner, launch));
    add_footprint(planner, launch, k);
    if (launch->operands[k].partials)
        add_temporary(planner, launch, launch->operands[k].partials, WEFT_READ, NULL);
    return place(attempt, launch);
}

/* The address that the kernel gets for operand k. For an array it is where the first element of the
 * slice would be, which may lie outside the allocation. */
static const char *base_of(const wf_launch *launch, uint32_t k)
{
    const wf_operand *const operand = &launch->operands[k];
    const wf_footprint *const footprint = &launch->footprints[k];
    if (operand->partials)
        return operand->allocation->data +
               (uint64_t)first_block(launch) * operand->partials->type.size;
    if (!operand->unwrapped)
        return operand->allocation
                   ? wf_allocation_address(operand->buffer, operand->allocation, &footprint->slice)
                   : NULL;
    weft_box origin = footprint->box;
    for (int32_t d = 0; d < origin.rank; d++)
        origin.dim[d].lo = -origin.dim[d].lo;
    return wf_allocation_address(operand->unwrapped, operand->allocation, &origin);
}

void wf_bind_argument(void *args, const weft_parameter_ *parameter, const void *base,
                      const wf_allocation *allocation, bool is_strided)
{
    memcpy((char *)args + parameter->offset, (const void *)&base, sizeof base);
    int64_t *const pitch = wf_argument_extents(args, parameter) + parameter->rank;
    for (uint32_t d = !is_strided; d < parameter->rank && allocation; d++)
        pitch[d] =
            is_strided ? allocation->stride[d] : allocation->stride[d - 1] / allocation->stride[d];
}

void wf_bind_section(void *args, const wf_kernel *kernel, uint32_t k, const wf_footprint *footprint,
                     const wf_buffer *buffer, const wf_allocation *allocation, bool is_strided)
{
    wf_allocation seen; /* Only its strides are set: those of the section. */
    const bool has_memory = allocation && !wf_box_empty(&footprint->box);
    const char *const base = has_memory ? wf_section_address(buffer, allocation, footprint->section,
                                                             &footprint->box, seen.stride)
                                        : NULL;
    wf_bind_argument(args, kernel->buffers[k], base, has_memory ? &seen : NULL,
                     is_strided || kernel->strided >> k & 1);
}

void wf_aim_move(wf_move_op *move, uint32_t count, const wf_footprint *footprints,
                 const wf_buffer *const *buffers, const wf_allocation *const *allocations)
{
    char *addresses[2] = {NULL};
    int64_t strides[2][WEFT_MAX_RANK] = {{0}};
    const weft_box *const box = &footprints[0].box;
    for (uint32_t k = 0; k < count; k++) {
        const wf_slice slice = {(wf_buffer *)(uintptr_t)buffers[k], &footprints[k].slice, {0}, {0}};
        addresses[k] = footprints[k].section.form
                           ? wf_section_address(buffers[k], allocations[k], footprints[k].section,
                                                box, strides[k])
                           : wf_slice_locate(&slice, allocations[k], strides[k]);
        for (int32_t d = 0; d < box->rank; d++)
            addresses[k] =
                (char *)((uintptr_t)addresses[k] +
                         (uint64_t)(box->dim[d].lo * strides[k][d] * move->element_size));
    }
    move->to = addresses[0];
    move->from = addresses[1];
    wf_move_lay_out(move, box, strides[0], count > 1 ? strides[1] : NULL);
}

void wf_bind_arguments(const wf_launch *launch, wf_kernel_op *chunk)
{
    struct weft_interval *interval = chunk->boxes;
    for (uint32_t k = 0; k < launch->count; k++) {
        const weft_parameter_ *const parameter = launch->kernel->buffers[k];
        const wf_operand *const operand = &launch->operands[k];
        if (WF_UNLIKELY(launch->footprints[k].section.form) && !operand->partials)
            wf_bind_section(chunk->args, launch->kernel, k, &launch->footprints[k], operand->buffer,
                            operand->allocation, chunk->strided >> k & 1);
        else
            wf_bind_argument(chunk->args, parameter, base_of(launch, k), operand->allocation,
                             chunk->strided >> k & 1);
        for (uint32_t d = 0; d < parameter->rank && interval; d++)
            *interval++ = launch->footprints[k].box.dim[d];
        chunk->joined |= (uint32_t)(launch->operands[k].unwrapped != NULL) << k;
    }
}

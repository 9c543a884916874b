/* Builds the graph IR from a recording. `fill_in` lists the analyses in their order. */
#include "replay/passes/graph_ir.h"

#include <stdlib.h>
#include <string.h>

#include "plan/pattern/pattern.h"
#include "replay/passes/time_tiling.h"

/* Fills in a kernel's step, except for its accesses and the buffers of its arguments. */
static weft_status describe_kernel(wf_arena *arena, wf_planner *planner, wf_ir_step *step)
{
    const wf_submission *const submission = wf_step_submission(step);
    wf_launch launch;
    WF_TRY(wf_launch_check(planner, submission, &launch));
    step->kernel = launch.kernel;
    step->aliased = launch.aliased;
    step->scratch_bytes = launch.op.scratch_bytes;
    step->arguments = WF_TAKE(arena, wf_ir_argument, submission->count);
    wf_affine_map *const maps = WF_TAKE(arena, wf_affine_map, launch.kernel->subscript_count);
    WF_TRY(wf_check_allocated(step->arguments ? maps : NULL));

    const weft_box *const range = submission->range;
    wf_subscript_samples samples;
    if (!wf_box_empty(range))
        wf_subscripts_sample(&samples, launch.kernel, submission->args, range);
    for (uint32_t k = 0, s = 0; k < submission->count; k++) {
        const wf_footprint *const footprint = &launch.footprints[k];
        const uint32_t rank = launch.kernel->buffers[k]->rank;
        step->arguments[k] = (wf_ir_argument){NULL, *footprint, wf_footprint_hull(footprint),
                                              rank ? maps + s : NULL};
        for (uint32_t d = 0; d < rank && !wf_box_empty(range); d++, s++)
            maps[s] = wf_affine_map_of(&samples, s, footprint->slice.dim[d]);
    }
    return WEFT_OK;
}

typedef struct {
    wf_graph_ir *ir;
    wf_planner *planner;
    wf_ir_buffer **by_index; /* by the buffer's index in the context */
} ir_builder;

/* Adds the buffer to the IR if it is new, and notes that the step uses it. Needs the graph lock. */
static weft_status find_buffer(const ir_builder *b, const wf_buffer *buffer, uint32_t step,
                               wf_ir_buffer **found)
{
    wf_graph_ir *const ir = b->ir;
    if (!b->by_index[buffer->index]) {
        wf_ir_buffer *const added = WF_TAKE(&ir->arena, wf_ir_buffer, 1);
        WF_TRY(wf_check_allocated(added));
        *added = (wf_ir_buffer){.descriptor = {.origin = buffer->origin, .type = buffer->type},
                                .handle = wf_planner_handle(b->planner, buffer),
                                .id = ir->buffer_count,
                                .first_step = step,
                                .has_layout = buffer->orders != NULL};
        wf_allocation_lay_out(&added->descriptor.host, wf_buffer_shape(buffer));
        added->descriptor.type.name = NULL;
        added->descriptor.name =
            wf_arena_copy(&ir->arena, buffer->name, strlen(buffer->name) + 1, 1);
        WF_TRY(wf_check_allocated(added->descriptor.name));
        b->by_index[buffer->index] = ir->buffers[ir->buffer_count++] = added;
    }
    *found = b->by_index[buffer->index];
    (*found)->last_step = step;
    return WEFT_OK;
}

static weft_status add_access(wf_arena *arena, wf_ir_step *step, wf_ir_buffer *buffer,
                              weft_mode mode, const weft_box *box)
{
    const weft_box *const shape = buffer ? wf_buffer_shape(&buffer->descriptor) : NULL;
    box = shape && wf_box_equal(box, shape)
              ? shape
              : wf_arena_copy(arena, box, sizeof *box, alignof(weft_box));
    step->accesses[step->access_count++] = (wf_ir_access){buffer, mode & WEFT_UPDATE, box, {0}};
    return wf_check_allocated(box);
}

/* Needs the graph lock. */
static weft_status add_accesses(const ir_builder *b, uint32_t nth)
{
    wf_ir_step *const step = &b->ir->steps[nth];
    wf_arena *const arena = &b->ir->arena;
    const wf_submission *const submission = wf_step_submission(step);
    WF_TRY(wf_plan_resolve(b->planner, submission));
    size_t count = 0;
    for (size_t k = 0; k < submission->count; k++)
        count += step->kernel ? wf_footprint_pieces(&step->arguments[k].footprint) : 1;
    WF_TRY(wf_check_allocated(step->accesses = WF_TAKE(arena, wf_ir_access, count)));
    for (size_t k = 0; k < submission->count; k++) {
        const wf_slice *const slice = &b->planner->current.slices[k];
        wf_ir_buffer *buffer = NULL;
        step->has_sections |= slice->section.form != NULL;
        step->is_distributed |= slice->buffer->distributed != NULL;
        if (submission->accesses[k].mode != WEFT_SCRATCH_)
            WF_TRY(find_buffer(b, slice->buffer, nth, &buffer));
        if (!step->kernel) {
            const weft_mode mode = wf_slice_mode(slice, submission->accesses[k].mode);
            WF_TRY(add_access(arena, step, buffer, mode, slice->box));
            step->accesses[k].section = slice->section;
            continue;
        }
        const wf_footprint *const footprint = &step->arguments[k].footprint;
        step->arguments[k].buffer = buffer;
        for (uint32_t piece = 0; piece < wf_footprint_pieces(footprint); piece++) {
            weft_box box;
            wf_footprint_piece(footprint, piece, &box);
            WF_TRY(add_access(arena, step, buffer, footprint->mode, &box));
        }
    }
    return WEFT_OK;
}

/* Marks the temporaries that the step may read before they are written. The test is conservative:
 * only the largest box written so far counts, extended by the boxes that adjoin it. */
static weft_status find_reads_of_zeros(wf_graph_ir *ir, const wf_ir_step *step)
{
    const wf_ir_access *const end = step->accesses + step->access_count;
    for (const wf_ir_access *access = step->accesses; access < end; access++) {
        wf_ir_buffer *const buffer = access->buffer;
        if (buffer && buffer->is_temporary && !buffer->starts_undefined &&
            buffer->descriptor.origin == WF_CREATED && access->mode & WEFT_READ &&
            !wf_box_empty(access->box) &&
            !(buffer->written && wf_box_contains(buffer->written, access->box)))
            ir->needs_zeros = buffer->needs_zeros = true;
    }
    for (const wf_ir_access *access = step->accesses; access < end; access++) {
        wf_ir_buffer *const buffer = access->buffer;
        if (!buffer || !buffer->is_temporary || access->mode == WEFT_READ ||
            wf_box_empty(access->box))
            continue;
        weft_box box = *access->box;
        if (buffer->written && !wf_box_overlaps(buffer->written, &box) &&
            wf_box_adjoins(buffer->written, &box))
            wf_box_enclose(&box, buffer->written);
        if (!buffer->written || wf_box_volume(&box) > wf_box_volume(buffer->written))
            WF_TRY(wf_check_allocated(
                buffer->written = wf_arena_copy(&ir->arena, &box, sizeof box, alignof(weft_box))));
    }
    return WEFT_OK;
}

static weft_status add_step(const ir_builder *b, wf_recorded *entry)
{
    wf_graph_ir *const ir = b->ir;
    const uint32_t nth = ir->step_count++;
    ir->steps[nth].recorded = entry;
    if (entry->submission.kind == WF_SUBMIT_KERNEL)
        WF_TRY(describe_kernel(&ir->arena, b->planner, &ir->steps[nth]));
    if (entry->is_amended)
        ir->amended[ir->amended_count++] = nth;
    wf_graph_lock(&b->planner->graph);
    const weft_status status = add_accesses(b, nth);
    wf_graph_unlock(&b->planner->graph);
    return status;
}

static weft_status fill_in(const ir_builder *b, const wf_recording *recording)
{
    wf_graph_ir *const ir = b->ir;
    for (uint32_t k = 0; k < recording->count; k++) {
        const weft_status status = add_step(b, recording->entries[k]);
        if (status != WEFT_OK)
            wf_submission_prefix_message(&recording->entries[k]->submission);
        WF_TRY(status);
    }
    for (size_t k = 0; k < recording->temporaries.count; k++) {
        wf_ir_buffer *const buffer = b->by_index[recording->temporaries.of[k].substitute.index_];
        if (!buffer)
            continue;
        buffer->is_temporary = true;
        buffer->starts_undefined = recording->temporaries.of[k].starts_undefined;
    }
    for (uint32_t k = 0; k < ir->step_count && recording->temporaries.count; k++)
        WF_TRY(find_reads_of_zeros(ir, &ir->steps[k]));
    return WEFT_OK;
}

weft_status wf_graph_ir_build(wf_graph_ir *ir, wf_planner *planner, const wf_recording *recording)
{
    wf_graph_lock(&planner->graph);
    const uint32_t buffers = planner->memory.entry_count;
    wf_graph_unlock(&planner->graph);
    wf_arena scratch_arena = {0};
    const ir_builder b = {ir, planner, WF_TAKE(&scratch_arena, wf_ir_buffer *, buffers)};
    ir->buffers = WF_TAKE(&ir->arena, wf_ir_buffer *, buffers);
    ir->steps = WF_TAKE(&ir->arena, wf_ir_step, recording->count);
    ir->amended = WF_TAKE(&ir->arena, uint32_t, recording->count);
    const weft_status status = b.by_index && ir->buffers && ir->steps && ir->amended
                                   ? fill_in(&b, recording)
                                   : WEFT_ERR_NO_MEMORY;
    wf_arena_free(&scratch_arena);
    return status;
}

void wf_graph_ir_free(wf_graph_ir *ir)
{
    wf_arena_free(&ir->arena);
    *ir = (wf_graph_ir){0};
}

weft_status wf_step_prepare_pattern(const wf_ir_step *step, wf_gpu *gpu, wf_pattern_op *op,
                                    int64_t *scratch_size)
{
    wf_slice slices[WF_MAX_PATTERN_SLICES];
    for (uint32_t k = 0; k < step->access_count; k++)
        slices[k] = wf_slice_of_access(&step->accesses[k]);
    return wf_pattern_prepare(gpu, wf_step_submission(step), slices, op, scratch_size);
}

static bool same_map(const wf_affine_map *a, const wf_affine_map *b)
{
    return a->is_known == b->is_known && a->period == b->period && a->lo == b->lo &&
           a->hi == b->hi && memcmp(a->slope, b->slope, sizeof a->slope) == 0;
}

static bool same_footprints(const wf_ir_step *a, const wf_ir_step *b)
{
    bool same = a->aliased == b->aliased && a->scratch_bytes == b->scratch_bytes;
    for (uint32_t k = 0; k < a->kernel->buffer_count && same; k++) {
        const wf_ir_argument *const one = &a->arguments[k];
        const wf_ir_argument *const other = &b->arguments[k];
        same = one->footprint.mode == other->footprint.mode &&
               wf_box_equal(&one->footprint.box, &other->footprint.box);
        for (uint32_t d = 0; other->maps && d < a->kernel->buffers[k]->rank; d++)
            same &= same_map(&one->maps[d], &other->maps[d]);
    }
    return same;
}

static bool same_access(const weft_access *a, const weft_access *b)
{
    return a->mode == b->mode && a->buffer.index_ == b->buffer.index_ &&
           a->buffer.generation_ == b->buffer.generation_ && a->buffer.lo_ == b->buffer.lo_ &&
           a->buffer.hi_ == b->buffer.hi_;
}

bool wf_step_differs_only_in_values(const wf_ir_step *step, wf_planner *planner, wf_recorded *entry)
{
    const wf_submission *const old = wf_step_submission(step);
    const wf_submission *const now = &entry->submission;
    bool same = old->kind == now->kind && old->kind != WF_SUBMIT_PATTERN &&
                old->kernel == now->kernel && old->count == now->count && old->size == now->size;
    for (size_t k = 0; k < old->count && same; k++)
        same = same_access(&old->accesses[k], &now->accesses[k]);
    if (same && old->task)
        return old->task->cpu == now->task->cpu && old->task->cuda == now->task->cuda &&
               old->task->hip == now->task->hip &&
               strcmp(wf_submission_name(old), wf_submission_name(now)) == 0;
    if (!same || !step->kernel)
        return same;
    /* A run takes over only the values, and not the numbers that follow the arguments. */
    const size_t own_size = step->kernel->written->args_size;
    if (memcmp((const char *)old->args + own_size, (const char *)now->args + own_size,
               old->size - own_size) != 0)
        return false;
    wf_arena scratch_arena = {0};
    wf_ir_step changed = {.recorded = entry};
    same = wf_box_equal(old->range, now->range) &&
           describe_kernel(&scratch_arena, planner, &changed) == WEFT_OK &&
           same_footprints(step, &changed) && wf_steps_tile_alike(step, &changed, &scratch_arena);
    wf_arena_free(&scratch_arena);
    return same;
}

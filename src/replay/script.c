#include "replay/script.h"

#include <stdlib.h>
#include <string.h>

#include "plan/pattern.h"

/* Keeps sums of a few offsets, and of their products with small numbers, from overflowing. */
#define FARTHEST (INT64_C(1) << 56)

weft_box wf_footprint_hull(const wf_footprint *print)
{
    weft_box hull = {.rank = print->slice.rank};
    for (uint32_t nth = 0; nth < wf_footprint_pieces(print); nth++) {
        weft_box piece = {0};
        wf_footprint_piece(print, nth, nth ? &piece : &hull);
        if (nth)
            wf_box_enclose(&hull, &piece);
    }
    return hull;
}

bool wf_motion_follows(const wf_motion *motion, int32_t d)
{
    for (int32_t each = 0; each < WEFT_MAX_RANK; each++)
        if (motion->slope[each] != (each == d))
            return false;
    return motion->is_known;
}

static bool read_reach(wf_form form, weft_reach_ reach, struct weft_interval *interval)
{
    if (reach.first != wf_clamp(reach.first, -FARTHEST, FARTHEST) ||
        reach.second != wf_clamp(reach.second, -FARTHEST, FARTHEST))
        return false;
    *interval = form == WF_SPAN ? (struct weft_interval){reach.first, reach.second}
                                : (struct weft_interval){reach.first - reach.second,
                                                         reach.first + reach.second + 1};
    return true;
}

/* The samples are at the range's first corner, and then one step along each index. */
typedef weft_reach_ samples[1 + WEFT_MAX_RANK][WF_MAX_PARAMETERS * WEFT_MAX_RANK];

static wf_motion motion_of(const wf_step *step, samples seen, uint32_t s,
                           struct weft_interval slice)
{
    const wf_subscript *const subscript = &step->facts->subscripts[s];
    const weft_box *const range = &step->entry->range;
    struct weft_interval first;
    if (subscript->is_stepped || subscript->form == WF_ALL ||
        !read_reach(subscript->form, seen[0][s], &first))
        return (wf_motion){0};
    wf_motion motion = {
        true, subscript->form == WF_EXACT, 0, slice.lo + first.lo, slice.lo + first.hi, {0}};
    double lowest = (double)motion.lo;
    double highest = (double)motion.hi;
    for (int32_t d = 0; d < range->rank; d++) {
        struct weft_interval next;
        if (!read_reach(subscript->form, seen[1 + d][s], &next) ||
            next.lo - first.lo != next.hi - first.hi)
            return (wf_motion){0};
        motion.slope[d] = next.lo - first.lo;
        *(motion.slope[d] < 0 ? &lowest : &highest) +=
            (double)motion.slope[d] * (double)(wf_box_extent(range, d) - 1);
    }
    if (subscript->form == WF_PERIODIC && (lowest < (double)slice.lo || highest > (double)slice.hi))
        motion.period = slice.hi - slice.lo;
    return motion;
}

/* All but the arguments' props, and the touches. */
static weft_status describe_kernel(wf_arena *arena, wf_planner *planner, wf_step *step)
{
    const wf_submission *const submission = wf_step_submission(step);
    wf_launch launch;
    WF_TRY(wf_launch_check(planner, submission, &launch));
    step->facts = launch.facts;
    step->aliased = launch.aliased;
    step->scratch_bytes = launch.op.scratch_bytes;
    step->arguments = WF_TAKE(arena, wf_argument, submission->count);
    wf_motion *const motions = WF_TAKE(arena, wf_motion, launch.facts->subscript_count);
    WF_TRY(wf_got(step->arguments ? motions : NULL));

    const weft_box *const range = submission->range;
    samples seen = {{{0}}};
    for (int32_t nth = 0; nth <= range->rank && !wf_box_empty(range); nth++) {
        int64_t at[WEFT_MAX_RANK] = {0};
        for (int32_t d = 0; d < range->rank; d++)
            at[d] = range->dim[d].lo + (d + 1 == nth);
        submission->kernel->reach(submission->args, at, seen[nth]);
    }
    for (uint32_t k = 0, s = 0; k < submission->count; k++) {
        const wf_footprint *const print = &launch.prints[k];
        const uint32_t rank = launch.facts->buffers[k]->rank;
        step->arguments[k] =
            (wf_argument){NULL, *print, wf_footprint_hull(print), rank ? motions + s : NULL};
        for (uint32_t d = 0; d < rank && !wf_box_empty(range); d++, s++)
            motions[s] = motion_of(step, seen, s, print->slice.dim[d]);
    }
    return WEFT_OK;
}

typedef struct {
    wf_script *script;
    wf_planner *planner;
    wf_prop **by_index; /* of the buffer */
} maker;

/* Under the lock. */
static weft_status find_prop(const maker *m, const wf_buffer *buffer, uint32_t step,
                             wf_prop **found)
{
    wf_script *const script = m->script;
    if (!m->by_index[buffer->index]) {
        wf_prop *const prop = WF_TAKE(&script->arena, wf_prop, 1);
        WF_TRY(wf_got(prop));
        *prop = (wf_prop){.like = {.origin = buffer->origin, .type = buffer->type},
                          .handle = wf_planner_handle(m->planner, buffer),
                          .id = script->prop_count,
                          .first_step = step};
        wf_window_lay_out(&prop->like.host, wf_buffer_shape(buffer));
        prop->like.type.name = NULL;
        prop->like.name = wf_arena_copy(&script->arena, buffer->name, strlen(buffer->name) + 1, 1);
        WF_TRY(wf_got(prop->like.name));
        m->by_index[buffer->index] = script->props[script->prop_count++] = prop;
    }
    *found = m->by_index[buffer->index];
    (*found)->last_step = step;
    return WEFT_OK;
}

static weft_status add_touch(wf_arena *arena, wf_step *step, wf_prop *prop, weft_mode mode,
                             const weft_box *box)
{
    const weft_box *const shape = prop ? wf_buffer_shape(&prop->like) : NULL;
    box = shape && wf_box_equal(box, shape)
              ? shape
              : wf_arena_copy(arena, box, sizeof *box, alignof(weft_box));
    step->touches[step->touch_count++] = (wf_touch){prop, mode & WEFT_UPDATE, box};
    return wf_got(box);
}

/* Under the lock. */
static weft_status add_touches(const maker *m, uint32_t nth)
{
    wf_step *const step = &m->script->steps[nth];
    wf_arena *const arena = &m->script->arena;
    const wf_submission *const submission = wf_step_submission(step);
    WF_TRY(wf_plan_resolve(m->planner, submission));
    size_t count = 0;
    for (size_t k = 0; k < submission->count; k++)
        count += step->facts ? wf_footprint_pieces(&step->arguments[k].print) : 1;
    WF_TRY(wf_got(step->touches = WF_TAKE(arena, wf_touch, count)));
    for (size_t k = 0; k < submission->count; k++) {
        const wf_slice *const slice = &m->planner->slices[k];
        wf_prop *prop = NULL;
        step->is_distributed |= slice->buffer->distributed != NULL;
        if (submission->accesses[k].mode != WEFT_SCRATCH_)
            WF_TRY(find_prop(m, slice->buffer, nth, &prop));
        if (!step->facts) {
            WF_TRY(add_touch(arena, step, prop, submission->accesses[k].mode, slice->box));
            continue;
        }
        const wf_footprint *const print = &step->arguments[k].print;
        step->arguments[k].prop = prop;
        for (uint32_t piece = 0; piece < wf_footprint_pieces(print); piece++) {
            weft_box box;
            wf_footprint_piece(print, piece, &box);
            WF_TRY(add_touch(arena, step, prop, print->mode, &box));
        }
    }
    return WEFT_OK;
}

/* Only the largest box written so far counts, with those that adjoin it. */
static weft_status note_zeros(wf_script *script, const wf_step *step)
{
    const wf_touch *const end = step->touches + step->touch_count;
    for (const wf_touch *touch = step->touches; touch < end; touch++) {
        wf_prop *const prop = touch->prop;
        if (prop && prop->is_temporary && prop->like.origin == WF_CREATED &&
            touch->mode & WEFT_READ && !wf_box_empty(touch->box) &&
            !(prop->made && wf_box_contains(prop->made, touch->box)))
            script->needs_zeros = prop->needs_zeros = true;
    }
    for (const wf_touch *touch = step->touches; touch < end; touch++) {
        wf_prop *const prop = touch->prop;
        if (!prop || !prop->is_temporary || touch->mode == WEFT_READ || wf_box_empty(touch->box))
            continue;
        weft_box box = *touch->box;
        if (prop->made && !wf_box_overlaps(prop->made, &box) && wf_box_adjoins(prop->made, &box))
            wf_box_enclose(&box, prop->made);
        if (!prop->made || wf_box_volume(&box) > wf_box_volume(prop->made))
            WF_TRY(wf_got(prop->made =
                              wf_arena_copy(&script->arena, &box, sizeof box, alignof(weft_box))));
    }
    return WEFT_OK;
}

static weft_status add_step(const maker *m, wf_recorded *entry)
{
    wf_script *const script = m->script;
    const uint32_t nth = script->step_count++;
    script->steps[nth].entry = entry;
    if (entry->submission.kind == WF_SUBMIT_KERNEL)
        WF_TRY(describe_kernel(&script->arena, m->planner, &script->steps[nth]));
    if (entry->is_amended)
        script->amended[script->amended_count++] = nth;
    wf_graph_lock(&m->planner->graph);
    const weft_status status = add_touches(m, nth);
    wf_graph_unlock(&m->planner->graph);
    return status;
}

static weft_status fill_in(const maker *m, const wf_recording *recording)
{
    wf_script *const script = m->script;
    for (uint32_t k = 0; k < recording->count; k++) {
        const weft_status status = add_step(m, recording->entries[k]);
        if (status != WEFT_OK)
            wf_submission_blame(&recording->entries[k]->submission);
        WF_TRY(status);
    }
    for (size_t k = 0; k < recording->temporaries.count; k++) {
        wf_prop *const prop = m->by_index[recording->temporaries.of[k].stand_in.index_];
        if (prop)
            prop->is_temporary = true;
    }
    for (uint32_t k = 0; k < script->step_count && recording->temporaries.count; k++)
        WF_TRY(note_zeros(script, &script->steps[k]));
    return WEFT_OK;
}

weft_status wf_script_make(wf_script *script, wf_planner *planner, const wf_recording *recording)
{
    wf_graph_lock(&planner->graph);
    const uint32_t buffers = planner->memory.entry_count;
    wf_graph_unlock(&planner->graph);
    wf_arena passing = {0};
    const maker m = {script, planner, WF_TAKE(&passing, wf_prop *, buffers)};
    script->props = WF_TAKE(&script->arena, wf_prop *, buffers);
    script->steps = WF_TAKE(&script->arena, wf_step, recording->count);
    script->amended = WF_TAKE(&script->arena, uint32_t, recording->count);
    const weft_status status = m.by_index && script->props && script->steps && script->amended
                                   ? fill_in(&m, recording)
                                   : WEFT_ERR_NO_MEMORY;
    wf_arena_free(&passing);
    return status;
}

void wf_script_free(wf_script *script)
{
    wf_arena_free(&script->arena);
    *script = (wf_script){0};
}

weft_status wf_step_prepare_pattern(const wf_step *step, wf_gpu *gpu, wf_pattern_op *op,
                                    int64_t *scratch_size)
{
    wf_slice slices[2];
    for (uint32_t k = 0; k < step->touch_count; k++)
        slices[k] = (wf_slice){&step->touches[k].prop->like, step->touches[k].box, {0}};
    return wf_pattern_prepare(gpu, wf_step_submission(step), slices, op, scratch_size);
}

static bool same_motion(const wf_motion *a, const wf_motion *b)
{
    return a->is_known == b->is_known && a->period == b->period && a->lo == b->lo &&
           a->hi == b->hi && memcmp(a->slope, b->slope, sizeof a->slope) == 0;
}

static bool same_footprints(const wf_step *a, const wf_step *b)
{
    bool same = a->aliased == b->aliased && a->scratch_bytes == b->scratch_bytes;
    for (uint32_t k = 0; k < a->facts->buffer_count && same; k++) {
        const wf_argument *const one = &a->arguments[k];
        const wf_argument *const other = &b->arguments[k];
        same = one->print.mode == other->print.mode &&
               wf_box_equal(&one->print.box, &other->print.box);
        for (uint32_t d = 0; other->motions && d < a->facts->buffers[k]->rank; d++)
            same &= same_motion(&one->motions[d], &other->motions[d]);
    }
    return same;
}

static bool same_access(const weft_access *a, const weft_access *b)
{
    return a->mode == b->mode && a->buffer.index_ == b->buffer.index_ &&
           a->buffer.generation_ == b->buffer.generation_ && a->buffer.lo_ == b->buffer.lo_ &&
           a->buffer.hi_ == b->buffer.hi_;
}

bool wf_step_differs_only_in_values(const wf_step *step, wf_planner *planner, wf_recorded *entry)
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
    if (!same || !step->facts)
        return same;
    wf_arena passing = {0};
    wf_step changed = {.entry = entry};
    same = wf_box_equal(old->range, now->range) &&
           describe_kernel(&passing, planner, &changed) == WEFT_OK &&
           same_footprints(step, &changed);
    wf_arena_free(&passing);
    return same;
}

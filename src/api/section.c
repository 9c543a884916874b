/* Reshaped, selected and strided slices, and the slices of those. */
#include "api/handles.h"

/* A section that is being changed. `section.form` points to `form`. */
typedef struct {
    const wf_buffer *buffer;
    wf_section section;
    wf_section_form form;
} draft;

typedef struct {
    const weft_box *box;
    int32_t dimension;
    int64_t number;
} request;

typedef weft_status change(draft *made, const request *asked);

static weft_status narrow(draft *made, const request *asked)
{
    const weft_box *const box = asked->box;
    weft_box *const shape = &made->form.shape;
    WF_TRY(wf_box_check_rank(box, "the box"));
    if (box->rank != shape->rank)
        return wf_invalid("the box has rank %d, but this slice of buffer '%s' has rank %d",
                          box->rank, made->buffer->name, shape->rank);
    for (int32_t d = 0; d < box->rank; d++)
        if ((uint64_t)box->dim[d].lo > (uint64_t)shape->dim[d].hi ||
            (uint64_t)box->dim[d].hi > (uint64_t)shape->dim[d].hi)
            return wf_invalid("the slice %s is outside its parent %s of buffer '%s'",
                              wf_box_describe(box).text, wf_box_describe(shape).text,
                              made->buffer->name);
    made->section.offset = wf_section_start(made->section, box);
    for (int32_t d = 0; d < box->rank; d++)
        shape->dim[d].hi = wf_max(wf_box_extent(box, d), 0);
    return WEFT_OK;
}

static weft_status check_dimension(const draft *made, int32_t dimension)
{
    if (dimension < 0 || dimension >= made->form.shape.rank)
        return wf_invalid("there is no dimension %d in %s of buffer '%s'", dimension,
                          wf_box_describe(&made->form.shape).text, made->buffer->name);
    return WEFT_OK;
}

static weft_status select_index(draft *made, const request *asked)
{
    weft_box *const shape = &made->form.shape;
    WF_TRY(check_dimension(made, asked->dimension));
    if (shape->rank == 1)
        return wf_invalid("it would leave buffer '%s' no dimension: use weft_slice for one element",
                          made->buffer->name);
    if (asked->number < 0 || asked->number >= shape->dim[asked->dimension].hi)
        return wf_invalid("the index %" PRId64 " is outside dimension %d of %s of buffer '%s'",
                          asked->number, asked->dimension, wf_box_describe(shape).text,
                          made->buffer->name);
    made->section.offset += asked->number * made->form.step[asked->dimension];
    shape->rank--;
    for (int32_t d = asked->dimension; d < shape->rank; d++) {
        shape->dim[d] = shape->dim[d + 1];
        made->form.step[d] = made->form.step[d + 1];
    }
    return WEFT_OK;
}

/* A copy treats each element of such a slice as a row, which takes one more dimension. */
static weft_status skip_indices(draft *made, const request *asked)
{
    WF_TRY(check_dimension(made, asked->dimension));
    int64_t *const extent = &made->form.shape.dim[asked->dimension].hi;
    if (asked->number < 1)
        return wf_invalid("the step is %" PRId64 ", and must be at least 1", asked->number);
    if (asked->dimension == WEFT_MAX_RANK - 1 && asked->number > 1)
        return wf_invalid("the last of %d dimensions cannot have a step", WEFT_MAX_RANK);
    const int64_t step = wf_clamp(asked->number, 1, wf_max(*extent, 1));
    made->form.step[asked->dimension] *= step;
    *extent = wf_divide_up(*extent, step);
    return WEFT_OK;
}

/* The padding that Weft itself has added to a buffer is taken out later. */
static bool is_dense(const draft *made)
{
    const weft_box *const shape = &made->form.shape;
    const wf_allocation *const home = made->buffer->home;
    int64_t step = 1;
    for (int32_t d = shape->rank - 1; d >= 0; step *= shape->dim[d--].hi)
        if (shape->dim[d].hi > 1 && made->form.step[d] != step)
            return false;
    const wf_section_form flat = {made->form.whole, {1, {{0, step}}}, {1}};
    weft_box hull;
    const uint32_t carries =
        wf_section_hull((wf_section){&flat, made->section.offset}, &flat.shape, &hull);
    return !home || home->order || !wf_is_padded(home, carries);
}

static weft_status reshape(draft *made, const request *asked)
{
    const weft_box *const box = asked->box;
    weft_box *const shape = &made->form.shape;
    WF_TRY(wf_box_check_shape(box, 1));
    if (wf_box_volume(box) != wf_box_volume(shape))
        return wf_invalid("the shape %s has %" PRId64
                          " elements, but %s of buffer '%s' has %" PRId64,
                          wf_box_describe(box).text, wf_box_volume(box),
                          wf_box_describe(shape).text, made->buffer->name, wf_box_volume(shape));
    if (!wf_box_empty(shape) && !is_dense(made))
        return wf_invalid(
            "%s of buffer '%s' is not dense: it skips elements or padding, so copy it "
            "to a buffer of its own first",
            wf_box_describe(shape).text, made->buffer->name);
    *shape = *box;
    wf_dense_strides(shape, 0, made->form.step);
    return WEFT_OK;
}

/* Needs the graph lock. */
static weft_status apply(wf_planner *planner, weft_buffer *handle, change *make,
                         const request *asked)
{
    wf_slice slice;
    WF_TRY(wf_planner_resolve(planner, handle, &slice));
    if (slice.buffer->origin == WF_TOKEN)
        return wf_slice_refuse(&slice, WEFT_READ);
    if (slice.buffer->distributed)
        return wf_invalid("buffer '%s' is distributed, and so has only the slices of weft_slice",
                          slice.buffer->name);
    draft made = {.buffer = slice.buffer};
    made.section = wf_slice_as_section(&slice, &made.form);
    if (slice.section.form)
        made.form = *slice.section.form;
    made.section.form = &made.form;
    WF_TRY(make(&made, asked));
    wf_section_form_tidy(&made.form);
    return wf_section_encode(&planner->memory.sections, slice.buffer, made.section, handle);
}

static weft_buffer derive(const char *function, weft_buffer buffer, change *make, request asked)
{
    wf_planner *planner = NULL;
    weft_buffer made = buffer;
    weft_status status = wf_find_planner(&buffer, &planner);
    if (status == WEFT_OK) {
        wf_graph_lock(&planner->graph);
        status = apply(planner, &made, make, &asked);
        wf_graph_unlock(&planner->graph);
    }
    if (status == WEFT_OK || buffer.status != WEFT_OK)
        return made;
    return wf_failed_handle(buffer, wf_prefix_message(function, status));
}

weft_buffer wf_slice_of_section(weft_buffer buffer, const weft_box *box)
{
    return derive("weft_slice", buffer, narrow, (request){.box = box});
}

weft_buffer weft_reshape(weft_buffer buffer, weft_box shape)
{
    return derive(__func__, buffer, reshape, (request){.box = &shape});
}

weft_buffer weft_select(weft_buffer buffer, int32_t dimension, int64_t index)
{
    return derive(__func__, buffer, select_index, (request){NULL, dimension, index});
}

weft_buffer weft_stride(weft_buffer buffer, int32_t dimension, int64_t step)
{
    return derive(__func__, buffer, skip_indices, (request){NULL, dimension, step});
}

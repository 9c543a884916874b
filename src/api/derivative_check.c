/* weft_graph_check_derivatives. It replays the graphs through the public calls. */
#include <math.h>
#include <string.h>

#include "api/handles.h"
#include "autodiff/autodiff.h"

/* The real numbers of all inputs or of all outputs, as one vector. */
typedef struct {
    const weft_dual *duals;
    const wf_saved_slice *slices;
    size_t dual_count;
    int64_t count;
} side;

typedef struct {
    wf_arena arena;
    weft_queue *queue;
    wf_graph_state state; /* `contents` has what the slices held before the check */
    side inputs, outputs;
    char *room; /* for any one slice */
    bool has_floats;
    uint64_t random;
} checker;

/* Copies between the real numbers of an object and a vector, if there is one. Returns their number.
 */
static int64_t move_numbers(checker *c, const wf_type *type, char *object, double *vector,
                            bool writes)
{
    int64_t count = 0;
    const wf_type *const part = type->kind == WF_ARRAY ? type->base : wf_real_type(type);
    const int64_t parts = type->kind == WF_ARRAY ? type->length : 2 * wf_is_complex(type);
    for (int64_t k = 0; k < parts; k++)
        count += move_numbers(c, part, object + k * wf_size_of(part),
                              vector ? vector + count : NULL, writes);
    for (const wf_field *member = type->record && !type->record->is_union ? type->record->members
                                                                          : NULL;
         member; member = member->next)
        count += move_numbers(c, member->type, object + member->offset,
                              vector ? vector + count : NULL, writes);
    c->has_floats |= type->kind == WF_FLOAT;
    if (!wf_is_real(type) || !vector)
        return count + wf_is_real(type);
    float narrow = (float)*vector;
    void *const number = type->kind == WF_FLOAT ? (void *)&narrow : vector;
    memcpy(writes ? object : number, writes ? number : object, (size_t)wf_size_of(type));
    if (type->kind == WF_FLOAT && !writes)
        *vector = narrow;
    return 1;
}

static int64_t move_slice(checker *c, const wf_saved_slice *slice, char *bytes, double *vector,
                          bool writes)
{
    const wf_type all = {.kind = WF_ARRAY,
                         .base = slice->element,
                         .length = slice->size / wf_size_of(slice->element)};
    return move_numbers(c, &all, bytes, vector, writes);
}

/* A value keeps its integers, and in a derivative they are zero. */
static weft_status transfer(checker *c, const side *s, bool is_derivative, double *vector,
                            bool writes)
{
    for (size_t k = 0; k < s->dual_count; k++) {
        const weft_buffer buffer = is_derivative ? s->duals[k].derivative : s->duals[k].value;
        if (writes && is_derivative)
            memset(c->room, 0, (size_t)s->slices[k].size);
        else
            WF_TRY(weft_get(buffer, c->room));
        vector += move_slice(c, &s->slices[k], c->room, vector, writes);
        if (writes)
            WF_TRY(weft_put(buffer, c->room));
    }
    return WEFT_OK;
}

static weft_status restore(const checker *c)
{
    for (size_t k = 0; k < c->state.count; k++)
        if (c->state.slices[k].contents)
            WF_TRY(weft_put(c->state.slices[k].handle, c->state.slices[k].contents));
    return WEFT_OK;
}

/* An output that the graph does not write may be constant, so it is not saved as such. */
static weft_status save(checker *c)
{
    const size_t first_output = c->inputs.dual_count;
    int64_t largest = 1;
    for (size_t k = 0; k < c->state.count; k++) {
        wf_saved_slice *const slice = &c->state.slices[k];
        largest = wf_max(largest, slice->size);
        if (k >= first_output && k < first_output + c->outputs.dual_count)
            continue;
        char *const contents = WF_TAKE(&c->arena, char, slice->size + 1);
        WF_TRY(wf_check_allocated(contents));
        WF_TRY(weft_get(slice->handle, contents));
        slice->contents = contents;
    }
    WF_TRY(wf_check_allocated(c->room = WF_TAKE(&c->arena, char, largest)));
    c->inputs.slices = c->state.slices;
    c->outputs.slices = c->state.slices + first_output;
    for (size_t k = 0; k < first_output + c->outputs.dual_count; k++)
        (k < first_output ? &c->inputs : &c->outputs)->count +=
            move_slice(c, &c->state.slices[k], c->room, NULL, false);
    return WEFT_OK;
}

/* Replays from the saved state, with `given` as the values or derivatives of one side. */
static weft_status apply(checker *c, weft_graph *graph, const side *from, double *given,
                         bool is_derivative, double *result)
{
    WF_TRY(restore(c));
    WF_TRY(transfer(c, from, is_derivative, given, true));
    WF_TRY(weft_event_wait(weft_replay(c->queue, graph)));
    return transfer(c, from == &c->inputs ? &c->outputs : &c->inputs, is_derivative, result, false);
}

/* Between 0.5 and 1.5 in size, with either sign. */
static double draw(checker *c)
{
    c->random = c->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (c->random >> 63 ? 1 : -1) * (0.5 + (double)(c->random >> 40 & 0xffff) / 0x10000);
}

static double dot(const double *a, const double *b, int64_t count)
{
    double sum = 0;
    for (int64_t k = 0; k < count; k++)
        sum += a[k] * b[k];
    return sum;
}

static double usual_size(const double *vector, int64_t count)
{
    const double squares = dot(vector, vector, count);
    return squares > 0 && isfinite(squares) ? sqrt(squares / (double)count) : 1;
}

static double relative(double difference, double size)
{
    return size > 0 || isnan(size) ? difference / size : 0;
}

typedef struct {
    double *point, *direction, *moved; /* as long as the inputs */
    double *tangent, *ahead, *behind;  /* as long as the outputs */
} vectors;

/* The best of several steps counts. A step so short that no output changes shows nothing. */
static weft_status compare_with_differences(checker *c, weft_graph *graph, const vectors *v,
                                            double *error)
{
    const int64_t count = c->outputs.count;
    bool has_changed = false;
    *error = INFINITY;
    for (int32_t digits = 1; digits <= (c->has_floats ? 4 : 8); digits++) {
        const double step = pow(10, -digits);
        for (int32_t sign = -1; sign <= 1; sign += 2) {
            for (int64_t k = 0; k < c->inputs.count; k++)
                v->moved[k] = v->point[k] + sign * step * v->direction[k];
            WF_TRY(apply(c, graph, &c->inputs, v->moved, false, sign > 0 ? v->ahead : v->behind));
        }
        for (int64_t k = 0; k < count; k++) {
            v->ahead[k] = (v->ahead[k] - v->behind[k]) / (2 * step);
            v->behind[k] = v->ahead[k] - v->tangent[k];
        }
        const double squares = dot(v->ahead, v->ahead, count);
        if (squares > 0 || !has_changed)
            *error = fmin(*error, sqrt(relative(dot(v->behind, v->behind, count),
                                                squares + dot(v->tangent, v->tangent, count))));
        has_changed |= squares > 0;
    }
    return WEFT_OK;
}

static weft_status measure(checker *c, weft_graph *const *graphs, weft_derivative_errors *errors)
{
    const int64_t inputs = c->inputs.count;
    const int64_t outputs = c->outputs.count;
    double *const all = WF_TAKE(&c->arena, double, 3 * (inputs + outputs) + 1);
    WF_TRY(wf_check_allocated(all));
    double *const results = all + 3 * inputs;
    const vectors v = {all,     all + inputs,      all + 2 * inputs,
                       results, results + outputs, results + 2 * outputs};
    WF_TRY(transfer(c, &c->inputs, false, v.point, false));
    for (int64_t k = 0, first = 0; k < (int64_t)c->inputs.dual_count; k++) {
        const int64_t count = move_slice(c, &c->inputs.slices[k], c->room, NULL, false);
        const double size = usual_size(v.point + first, count);
        for (const int64_t end = first + count; first < end; first++)
            v.direction[first] = size * draw(c);
    }
    WF_TRY(apply(c, graphs[1], &c->inputs, v.direction, true, v.tangent));
    WF_TRY(compare_with_differences(c, graphs[0], &v, &errors->tangent));

    /* The seed has the tangent's signs, so that the product of the two does not cancel. */
    const double size = usual_size(v.tangent, outputs);
    for (int64_t k = 0; k < outputs; k++)
        v.ahead[k] = copysign(draw(c), v.tangent[k]) / size;
    WF_TRY(apply(c, graphs[2], &c->outputs, v.ahead, true, v.moved));
    const double forward = dot(v.ahead, v.tangent, outputs);
    const double backward = dot(v.moved, v.direction, inputs);
    errors->adjoint = relative(fabs(forward - backward), fabs(forward) + fabs(backward));
    if (!(errors->tangent <= (c->has_floats ? 1e-2 : 1e-5)))
        return wf_invalid(
            "the tangent differs from finite differences, with a relative error of %.1e",
            errors->tangent);
    if (!(errors->adjoint <= (c->has_floats ? 1e-3 : 1e-8)))
        return wf_invalid("the adjoint differs from the tangent, with a relative error of %.1e",
                          errors->adjoint);
    return WEFT_OK;
}

static weft_status check(checker *c, weft_graph **graphs, weft_derivative_errors *errors)
{
    const side *const in = &c->inputs;
    const side *const out = &c->outputs;
    WF_TRY(wf_queue_check(c->queue));
    WF_TRY(wf_graph_check(graphs[0]));
    WF_TRY(wf_check_duals(in->duals, in->dual_count, out->duals, out->dual_count));
    if (atomic_load(&c->queue->is_recording))
        return wf_invalid("the queue is recording");
    graphs[1] =
        weft_graph_tangent(graphs[0], in->duals, in->dual_count, out->duals, out->dual_count);
    if (graphs[1])
        graphs[2] =
            weft_graph_adjoint(graphs[0], in->duals, in->dual_count, out->duals, out->dual_count);
    if (!graphs[2])
        return WEFT_ERR_INVALID;
    wf_replayable *const recorded = &graphs[0]->replayable;
    wf_replayable_enter(recorded);
    const weft_status status = wf_find_graph_state(
        recorded->planner, &recorded->recording,
        &(wf_differentiation){false, in->dual_count, out->dual_count, in->duals, out->duals, 0},
        &c->arena, &c->state);
    wf_graph_leave(graphs[0]);
    WF_TRY(status);
    WF_TRY(save(c));
    const weft_status measured = measure(c, graphs, errors);
    WF_TRY(restore(c));
    return measured;
}

weft_status weft_graph_check_derivatives(weft_queue *queue, weft_graph *graph,
                                         const weft_dual *inputs, size_t input_count,
                                         const weft_dual *outputs, size_t output_count,
                                         weft_derivative_errors *errors)
{
    checker c = {.queue = queue,
                 .inputs = {inputs, .dual_count = input_count},
                 .outputs = {outputs, .dual_count = output_count}};
    weft_graph *graphs[] = {graph, NULL, NULL};
    weft_derivative_errors found = {NAN, NAN};
    const weft_status status = wf_prefix_message(__func__, check(&c, graphs, &found));
    weft_graph_destroy(graphs[1]);
    weft_graph_destroy(graphs[2]);
    wf_arena_free(&c.arena);
    if (errors)
        *errors = found;
    return status;
}

/* An iteration's state, and the functions that give the addresses of elements. */
#include <inttypes.h>

#include "codegen/emit/emitter.h"

bool wf_is_made_atomic(const wf_emitter *e, const wf_expr *update)
{
    const wf_expr *const root = wf_lvalue_root(update->operand[0]);
    if (!wf_can_be_atomic(update))
        return false;
    /* What a pointer touches is not summarised, so the threads of a team may meet in it too. */
    const wf_site *const site = &e->summary->sites[root->id];
    const bool has_team = e->options->is_for_gpu && e->program->is_team;
    if (root->kind == WF_EXPR_DEREF)
        return site->escaped_arrays ||
               site->inner_arrays & (has_team ? UINT32_MAX : e->kernel->proof.may_race);
    return root->kind == WF_EXPR_ELEMENT &&
           e->options->atomic >> wf_array_number(e->program, root->array) & 1;
}

bool wf_is_idle_wrap(const wf_emitter *e, const wf_expr *expr)
{
    const uint32_t wrap = e->summary->sites[expr->id].wrap;
    return wrap && e->options->has_interior && e->kernel->proof.idle_wraps >> (wrap - 1) & 1;
}

bool wf_is_paired_halving(const wf_emitter *e, const wf_expr *expr)
{
    return e->options->has_pairs && e->summary->sites[expr->id].halving;
}

void wf_emit_state(wf_emitter *e)
{
    const wf_program *const program = e->program;
    const char *const prefix = e->prefix;
    for (uint32_t k = 0; k < program->array_count; k++) {
        wf_emit(e, "typedef ");
        wf_emit_type_start(e, program->arrays[k].element);
        wf_emit(e, "%s_element_%u", prefix, k);
        wf_emit_type_end(e, program->arrays[k].element);
        wf_emit(e, ";\n");
    }
    for (uint32_t k = 0; k < program->parameter_count; k++) {
        wf_emit(e, "typedef ");
        wf_emit_type_start(e, program->parameter_types[k]);
        wf_emit(e, "%s_type_%u", prefix, k);
        wf_emit_type_end(e, program->parameter_types[k]);
        wf_emit(e, ";\n");
    }
    wf_emit(e, "typedef struct {\n");
    for (uint32_t k = 0; k < program->parameter_count; k++) {
        const wf_array *const array = program->parameter_arrays[k];
        if (array)
            wf_emit(e, "    struct { void *base; long extent[%u], pitch[%u]; } p%u;\n", array->rank,
                    array->rank, k);
        else if (program->variables[k]->storage == WF_VALUE_PARAMETER)
            wf_emit(e, "    %s_type_%u p%u;\n", prefix, k, k);
        else
            wf_emit(e, "    void *p%u;\n", k);
    }
    const size_t own_size = e->kernel->written->args_size;
    if (e->kernel->args_size > own_size)
        wf_emit(e, "    long derived[%zu];\n", (e->kernel->args_size - own_size) / sizeof(int64_t));
    wf_emit(e,
            "} %s_args;\ntypedef struct %s_state {\n    const %s_args *args;\n    long at[%u];\n",
            prefix, prefix, prefix, program->rank);
    for (uint32_t k = 0; k < program->parameter_count; k++)
        if (program->parameter_arrays[k] || program->variables[k]->storage != WF_VALUE_PARAMETER)
            wf_emit(e, "    %s_type_%u *p%u;\n", prefix, k, k);
    for (uint32_t k = 0; k < program->array_count; k++)
        if (program->arrays[k].is_scratch)
            wf_emit(e, "    %s_element_%u *scratch%u;\n    long extent%u[%u];\n", prefix, k, k, k,
                    program->arrays[k].rank);
    for (uint32_t k = 0; k < program->array_count; k++)
        if (e->kernel->watched >> k & 1)
            wf_emit(e, "    long noted%u[%u];\n", k, program->arrays[k].rank);
    if (e->options->has_pairs)
        wf_emit(e, "    bool is_paired;\n    long halvings[%u];\n", e->summary->halving_count);
    wf_emit(e,
            "    bool is_interior;\n    char *scratch;\n    const weft_interval *boundary;\n    "
            "weft_faults faults;\n} %s_state;\n",
            prefix);
}

void wf_emit_scratch_layout(wf_emitter *e)
{
    wf_emit(e, "    unsigned long weft_used = 0;\n");
    for (uint32_t k = 0; k < e->program->array_count; k++) {
        const wf_array *const array = &e->program->arrays[k];
        if (!array->is_scratch)
            continue;
        const int64_t grain = wf_max(wf_alignment_of(array->element), WEFT_SCRATCH_GRAIN_);
        wf_emit(e, "    weft_used = (weft_used + %" PRId64 ") / %" PRId64 " * %" PRId64 ";\n",
                grain - 1, grain, grain);
        wf_emit(e, "    weft->scratch%u = (%s_element_%u *)(weft->scratch + weft_used);\n", k,
                e->prefix, k);
        wf_emit(e, "    weft_used += %" PRId64, wf_size_of(array->element));
        for (uint32_t d = 0; d < array->rank; d++) {
            wf_emit(e, " * (weft->extent%u[%u] = ", k, d);
            wf_emit_expr(e, array->extent[d], WF_ARGUMENT);
            wf_emit(e, ")");
        }
        wf_emit(e, ";\n");
    }
}

void wf_emit_accessor_head(wf_emitter *e, const wf_array *array, const char *kind,
                           const char *parameters)
{
    const uint32_t number = wf_array_number(e->program, array);
    wf_emit(e, "WEFT_INLINE %s_element_%u *%s_%s_", e->prefix, number, e->prefix, kind);
    wf_emit_name(e, array->name, number);
    wf_emit(e, "(%s_state *weft%s", e->prefix, parameters);
    for (uint32_t d = 0; d < array->rank; d++)
        wf_emit(e, ", long i%u", d);
    wf_emit(e, ")\n{\n");
}

void wf_emit_accessor_call(wf_emitter *e, const wf_array *array, const char *kind,
                           const char *arguments)
{
    wf_emit(e, "%s_%s_", e->prefix, kind);
    wf_emit_name(e, array->name, wf_array_number(e->program, array));
    wf_emit(e, "(weft%s", arguments);
    for (uint32_t d = 0; d < array->rank; d++)
        wf_emit(e, ", i%u", d);
    wf_emit(e, ")");
}

/* A strided array has strides in place of pitches. At a periodic boundary, an index below the start
 * of the footprint has wrapped round, and its element lies past the end. */
static void emit_offset(wf_emitter *e, const wf_array *array, uint32_t first_subscript,
                        bool is_dense)
{
    const uint32_t number = wf_array_number(e->program, array);
    const uint32_t p = array->parameter;
    const uint32_t unit = is_dense ? 0 : e->options->unit[number];
    const bool crosses = e->options->crosses_boundary && !is_dense;
    for (uint32_t d = 0; d < array->rank; d++) {
        if (crosses)
            wf_emit(e, " + (i%u < weft->boundary[%u].lo ? i%u + weft->args->p%u.extent[%u] : i%u)",
                    d, first_subscript + d, d, p, d, d);
        else if (unit)
            wf_emit(e, " + i%u", d);
        else if (d == 0)
            wf_emit(e, " + %.*si0", (int)array->rank, "((((((");
        else if (array->is_scratch)
            wf_emit(e, ") * weft->extent%u[%u] + i%u", number, d, d);
        else
            wf_emit(e, ") * weft->args->p%u.%s[%u] + i%u", p, is_dense ? "extent" : "pitch", d, d);
        if (crosses || (unit && d != unit - 1))
            wf_emit(e, " * weft->args->p%u.pitch[%u]", p, d);
    }
    wf_emit(e, "%s", crosses || unit ? "" : ")");
}

/* The home of an element is in the array's own memory, whatever copy the body works on. */
static void emit_element(wf_emitter *e, const wf_array *array, uint32_t first_subscript,
                         bool is_home)
{
    const uint32_t bit = is_home ? 0 : 1U << wf_array_number(e->program, array);
    wf_emit_accessor_head(e, array, is_home ? "home" : "element", "");
    for (uint32_t d = 0; d < array->rank && e->kernel->watched & bit; d++)
        wf_emit(e, "    weft->noted%u[%u] = i%u;\n", wf_array_number(e->program, array), d, d);
    if (array->is_scratch)
        wf_emit(e, "    return weft->scratch%u + (0", wf_array_number(e->program, array));
    else
        wf_emit(e, "    return weft->p%u + (0", array->parameter);
    if (!(e->options->held & bit))
        emit_offset(e, array, first_subscript, array->is_scratch || e->options->dense & bit);
    wf_emit(e, ");\n}\n");
}

static void emit_derived_index(wf_emitter *e, const wf_subscript *subscript)
{
    if (subscript->is_index) {
        wf_emit(e, "weft->at[%d]", __builtin_ctz(subscript->indices));
        return;
    }
    const size_t first = (subscript->derived_at - e->kernel->written->args_size) / sizeof(int64_t);
    wf_emit(e, "weft->args->derived[%zu]", first);
    for (uint32_t d = 0; d < e->program->rank; d++)
        if (subscript->indices >> d & 1)
            wf_emit(e, " + weft->args->derived[%zu] * weft->at[%u]",
                    first + offsetof(wf_derived_numbers, slope) / sizeof(int64_t) + d, d);
}

static void emit_own_element(wf_emitter *e, const wf_array *array, uint32_t first_subscript)
{
    emit_element(e, array, first_subscript, true);
    wf_emit(e, "WEFT_INLINE %s_type_%u *%s_own_%u(%s_state *weft)\n{\n", e->prefix,
            array->parameter, e->prefix, array->parameter, e->prefix);
    for (uint32_t d = 0; d < array->rank; d++) {
        wf_emit(e, "    const long i%u = ", d);
        const wf_subscript *const subscript = &e->kernel->subscripts[first_subscript + d];
        if (subscript->derived_at)
            emit_derived_index(e, subscript);
        else
            wf_emit_expr(e, array->declared[d].first, WF_ARGUMENT);
        wf_emit(e, ";\n");
    }
    wf_emit(e, "    return ");
    wf_emit_accessor_call(e, array, "home", "");
    wf_emit(e, ";\n}\n");
}

/* Its argument counts the elements of the slice in row-major order. */
static void emit_home_by_number(wf_emitter *e, const wf_array *array, uint32_t first_subscript)
{
    emit_element(e, array, first_subscript, true);
    wf_emit(e, "WEFT_INLINE %s_type_%u *%s_home_%u(%s_state *weft, unsigned number)\n{\n",
            e->prefix, array->parameter, e->prefix, array->parameter, e->prefix);
    for (uint32_t d = array->rank; d-- > 0;)
        wf_emit(e,
                "    const unsigned n%u = (unsigned)weft->args->p%u.extent[%u], i%u = number %% "
                "n%u;\n    number /= n%u;\n",
                d, array->parameter, d, d, d, d);
    wf_emit(e, "    return ");
    wf_emit_accessor_call(e, array, "home", "");
    wf_emit(e, ";\n}\n");
}

void wf_emit_accessors(wf_emitter *e)
{
    for (uint32_t k = 0, s = 0; k < e->program->array_count; s += e->program->arrays[k++].rank) {
        const wf_array *const array = &e->program->arrays[k];
        emit_element(e, array, s, false);
        if (e->options->located >> k & 1)
            emit_own_element(e, array, s);
        if (e->options->dense >> k & 1)
            emit_home_by_number(e, array, s);
    }
    if (e->kernel->may_fault)
        wf_emit_guards(e);
}

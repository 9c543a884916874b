/* The kernel's parameters, and what comes before and after its body. */
#include "compiler/derive/lower.h"

#include <math.h>

static void note_assignment(void *self, const wf_expr *expr)
{
    const wf_variable *const variable = expr->kind == WF_EXPR_ASSIGN || expr->kind == WF_EXPR_UPDATE
                                            ? wf_lvalue_root(expr->operand[0])->variable
                                            : NULL;
    if (variable)
        ((bool *)self)[variable->id] = true;
}

static void bind(wf_lowerer *l, const wf_variable *variable, wf_object *object)
{
    l->bindings[variable->id] = WF_NEW(&l->code->workspace, wf_binding, 1);
    *l->bindings[variable->id] =
        (wf_binding){variable->type, .place = {object, NULL, object->type}};
}

static void bind_indices(wf_lowerer *l)
{
    wf_code *const code = l->code;
    for (uint32_t d = 0; d < l->program->rank; d++) {
        code->indices[d] = wf_new_object(code, WF_INDEX_OBJECT, wf_basic_type(WF_LONG_INT));
        code->indices[d]->source.d = d;
        bind(l, l->program->indices[d], code->indices[d]);
        const wf_atom start = wf_size_atom(code, WF_SOURCE_RANGE_START, 0, d);
        const wf_atom count = wf_operate_on_longs(
            code, WF_SUBTRACT, wf_size_atom(code, WF_SOURCE_RANGE_END, 0, d), start);
        const wf_atom nth =
            wf_operate_on_longs(code, WF_SUBTRACT, wf_atom_of(code->indices[d]), start);
        code->iteration =
            d ? wf_operate_on_longs(code, WF_ADD,
                                    wf_operate_on_longs(code, WF_MULTIPLY, code->iteration, count),
                                    nth)
              : nth;
    }
}

static wf_object *argument(wf_code *code, uint32_t k)
{
    const wf_derivation_request *const request = code->request;
    wf_object *const object =
        wf_argument_object(code, (wf_argument_source){WF_SOURCE_ARGUMENT, request->same_as[k], 0},
                           code->summary->program->parameter_types[k]);
    object->rank = code->written->parameters[k].rank;
    object->role = object->rank ? WEFT_ROLE_OUT_ : code->written->parameters[k].role;
    object->is_varied = object->is_useful = request->active >> request->same_as[k] & 1;
    return object;
}

static void bind_array(wf_lowerer *l, uint32_t number)
{
    wf_code *const code = l->code;
    const wf_array *const array = &l->program->arrays[number];
    if (array->has_raw_steps && array->rank > 1)
        wf_refuse_derivative(code, "it moves a pointer over '%s': index the array in full",
                             array->name);
    if (array->is_scratch) {
        l->arrays[number] = wf_argument_object(
            code, (wf_argument_source){WF_SOURCE_SCRATCH, number, 0}, array->element);
        l->arrays[number]->rank = 2;
        l->arrays[number]->role = WEFT_ROLE_OUT_;
        return;
    }
    wf_object *const object = l->arrays[number] = argument(code, array->parameter);
    object->is_shared |= code->request->shared >> array->parameter & 1;
    object->is_sum |= code->summary->summable >> number & 1;
}

static wf_lowered identity_of(wf_lowerer *l, uint32_t k)
{
    const uint32_t role = l->code->written->parameters[k].role;
    const wf_type *const type = l->program->parameter_types[k];
    if (role == WEFT_ROLE_REDUCE_)
        return wf_lower_function(l, l->program->combiners[k].identity);
    wf_atom identity = {.type = type, .real = -0.0};
    if (role != WEFT_ROLE_SUM_ && wf_is_integer(type))
        identity.integer = role == WEFT_ROLE_MIN_ ? wf_greatest_of(type) : wf_least_of(type);
    else if (role != WEFT_ROLE_SUM_)
        identity.real = role == WEFT_ROLE_MIN_ ? HUGE_VAL : -HUGE_VAL;
    return wf_lowered_number(identity);
}

/* The body has combined the iteration's contribution into a variable. */
static void hand_over_contribution(wf_lowerer *l, uint32_t k)
{
    wf_code *const code = l->code;
    const wf_type *const type = l->program->parameter_types[k];
    const uint32_t role = code->written->parameters[k].role;
    const wf_lowered value = wf_read_binding(l, l->bindings[l->program->variables[k]->id]);
    if (code->request->unfolded >> k & 1) {
        wf_object *const all =
            wf_argument_object(code, (wf_argument_source){WF_SOURCE_CONTRIBUTIONS, k, 0}, type);
        all->rank = 1;
        all->role = WEFT_ROLE_OUT_;
        wf_write_place(l, (wf_place){all, wf_path_index(code, NULL, code->iteration, 0), type},
                       value);
        return;
    }
    wf_add_instruction(code,
                       (wf_instruction){.kind = role == WEFT_ROLE_SUM_ ? WF_DO_ADD : WF_DO_UPDATE,
                                        .object = argument(code, k),
                                        .text = role == WEFT_ROLE_MIN_
                                                    ? "$p = $0 < $p || $0 != $0 ? $0 : $p"
                                                    : "$p = $0 > $p || $0 != $0 ? $0 : $p",
                                        .operand = {value.part[0]}});
}

void wf_lower(wf_code *code)
{
    const wf_program *const program = code->summary->program;
    if (!program->body)
        wf_refuse_derivative(code, "it is host-only, so Weft does not read its body");
    if (program->has_untracked_pointer)
        wf_refuse_derivative(code, "it has an untracked pointer, which may lead to active data");
    wf_lowerer l = {.code = code,
                    .program = program,
                    .bindings = WF_NEW(&code->workspace, wf_binding *, program->variable_count),
                    .is_assigned = WF_NEW(&code->workspace, bool, program->variable_count)};
    for (const wf_function *function = program->functions; function; function = function->next)
        wf_visit_stmts(&(wf_visitor){l.is_assigned, note_assignment, NULL}, function->body);
    code->block = &code->lowered;
    bind_indices(&l);
    for (uint32_t number = 0; number < program->array_count; number++)
        bind_array(&l, number);
    for (uint32_t k = 0; k < program->parameter_count; k++) {
        const wf_variable *const variable = program->variables[k];
        if (variable && variable->storage == WF_VALUE_PARAMETER) {
            bind(&l, variable, argument(code, k));
        } else if (variable) {
            l.bindings[variable->id] = wf_new_binding(&l, variable->type);
            wf_write_binding(&l, l.bindings[variable->id], identity_of(&l, k));
        }
    }
    wf_lower_function(&l, program->body);
    for (uint32_t k = 0; k < program->parameter_count; k++)
        if (program->variables[k] && program->variables[k]->storage == WF_PARTIAL_RESULT)
            hand_over_contribution(&l, k);
}

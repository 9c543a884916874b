/* Ordinary pointers: where they come from, and what may be reached through them. */
#include "compiler/analysis/interpreter.h"
#include "util/error.h"

const wf_term *wf_pointer_term(wf_interpreter *in, wf_term_kind kind, uint32_t arrays)
{
    return wf_term_intern(&in->terms,
                          (wf_term){.kind = kind, .has_unknown = true, .value = arrays});
}

const wf_term *wf_moved_pointer(wf_interpreter *in, const wf_term *pointer, const wf_term *bytes)
{
    if (!pointer || pointer->kind != WF_TERM_FIXED_POINTER)
        return pointer;
    if (!bytes || bytes->kind != WF_TERM_CONSTANT)
        return wf_pointer_term(in, WF_TERM_PRIVATE_POINTER, 0);
    return wf_term_intern(&in->terms, (wf_term){.kind = WF_TERM_FIXED_POINTER,
                                                .has_unknown = true,
                                                .value = pointer->value + bytes->value,
                                                .type = pointer->type,
                                                .operand = {pointer->operand[0]}});
}

/* The argument of 64 bits to which a sum adds something, or NULL. */
static const wf_term *address_in(const wf_term *term, int32_t *visits)
{
    if (term->kind == WF_TERM_ARGUMENT)
        return wf_size_of(term->type) == sizeof(void *) ? term : NULL;
    const bool adds = term->kind == WF_TERM_OPERATION && term->op <= WF_SUBTRACT;
    if ((term->kind != WF_TERM_WRAP && !adds) || --*visits < 0)
        return NULL;
    const wf_term *const first = address_in(term->operand[0], visits);
    return first || !adds || term->op != WF_ADD ? first : address_in(term->operand[1], visits);
}

/* Only a sum that is made of arguments and indices alone is sure to hold no other address. */
const wf_term *wf_pointer_from(wf_interpreter *in, const wf_term *integer, const wf_type *type)
{
    int32_t visits = 64;
    const wf_term *const address = integer->has_unknown ? NULL : address_in(integer, &visits);
    return address ? wf_argument_term(in, (int64_t)address->value, type) : wf_unknown(in, NULL);
}

static bool may_point_to(const wf_type *type, const wf_type *target)
{
    return type->kind == WF_POINTER &&
           (!target || type->base->kind == WF_VOID || wf_types_equal(type->base, target));
}

static bool holds_pointer_to(const wf_type *type, const wf_type *target)
{
    return wf_may_hold(type, may_point_to, target);
}

/* The value parameter that the pointer may have come from, or -1. One that the interpreter has lost
 * track of is taken to come from any value that holds a pointer of its type. */
static int32_t source_of(wf_interpreter *in, const wf_type *target, const wf_term *pointer)
{
    wf_spend(in, 1);
    if (pointer->kind == WF_TERM_SELECT) {
        const int32_t first = source_of(in, target, pointer->operand[1]);
        return first >= 0 ? first : source_of(in, target, pointer->operand[2]);
    }
    for (uint32_t k = 0; k < in->program->parameter_count; k++) {
        const weft_parameter_ *const parameter = &in->kernel->parameters[k];
        if (parameter->role != WEFT_ROLE_VALUE_ || parameter->is_untracked)
            continue;
        if (pointer->kind == WF_TERM_ARGUMENT
                ? pointer->value >= parameter->offset &&
                      pointer->value < parameter->offset + parameter->type.size
                : pointer->kind == WF_TERM_UNKNOWN &&
                      holds_pointer_to(in->program->parameter_types[k], target))
            return (int32_t)k;
    }
    return -1;
}

/* Counts the expressions that make a pointer to anything but an escaped element. One that goes
 * straight into a built-in function cannot be kept. */
static void count_other_pointers(void *count, const wf_expr *expr)
{
    int64_t *const others = count;
    const bool is_cast = expr->kind == WF_EXPR_CONVERT && wf_is_integer(expr->operand[0]->type);
    if (expr->type->kind == WF_POINTER)
        *others +=
            (expr->kind == WF_EXPR_ADDRESS && !expr->is_escape) ||
            (expr->kind == WF_EXPR_BUILTIN && !expr->is_unused) ||
            (is_cast && (expr->operand[0]->kind != WF_EXPR_INTEGER || expr->operand[0]->integer));
    for (uint32_t k = 0; k < expr->count && expr->kind == WF_EXPR_BUILTIN; k++) {
        const wf_expr *argument = expr->operand[k];
        while (argument->kind == WF_EXPR_CONVERT)
            argument = argument->operand[0];
        *others -= argument->kind == WF_EXPR_ADDRESS && !argument->is_escape;
    }
}

uint32_t wf_find_targets_of_all_pointers(const wf_program *program)
{
    uint32_t arrays = 0;
    int64_t others = 0;
    for (uint32_t k = 0; k < program->array_count; k++)
        arrays |= (uint32_t)program->arrays[k].escapes << k;
    if (!arrays)
        return 0;
    for (uint32_t k = 0; k < program->array_count; k++)
        others += holds_pointer_to(program->arrays[k].element, NULL);
    for (uint32_t k = 0; k < program->parameter_count; k++)
        others += holds_pointer_to(program->parameter_types[k], NULL);
    for (const wf_variable *constant = program->constants; constant; constant = constant->next)
        others += constant->is_used && holds_pointer_to(constant->type, NULL);
    for (const wf_function *function = program->functions; function; function = function->next)
        wf_visit_stmts(&(wf_visitor){&others, count_other_pointers, NULL}, function->body);
    return others ? 0 : arrays;
}

void wf_record_dereference(wf_interpreter *in, const wf_expr *site, const wf_type *type,
                           const wf_term *pointer, bool is_update)
{
    if (in->is_dry || !wf_is_reached(in))
        return;
    const int32_t source = source_of(in, type, pointer);
    if (source >= 0)
        wf_workspace_fail(
            in->workspace,
            wf_fail(
                WEFT_ERR_COMPILE,
                "it goes through a pointer that came in the value '%s', and Weft neither orders "
                "nor moves what that points to: pass a buffer, or declare it WEFT_UNTRACKED",
                in->kernel->parameters[source].name));
    if (!site)
        return;
    wf_site *const known = &in->summary->sites[site->id];
    const uint32_t arrays = pointer->kind == WF_TERM_ESCAPED_POINTER ? (uint32_t)pointer->value
                                                                     : in->targets_of_all_pointers;
    if (is_update && pointer->kind == WF_TERM_PRIVATE_POINTER) {
        known->inner_arrays |= (uint32_t)pointer->value;
        in->summary->updated_by_pointer |= (uint32_t)pointer->value;
    }
    /* A node that ever sees another kind of pointer cannot be checked against the arrays. */
    known->escaped_arrays =
        arrays && (!known->guard || known->escaped_arrays) ? known->escaped_arrays | arrays : 0;
    known->guard = 1;
}

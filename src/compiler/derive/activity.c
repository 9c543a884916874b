/* Finds the objects that need a derivative. An object counts as a whole, and throughout its life.
 */
#include <math.h>

#include "compiler/derive/code.h"

bool wf_has_reals(const wf_type *type)
{
    if (type->kind == WF_ARRAY)
        return wf_has_reals(type->base);
    for (const wf_field *member = type->record ? type->record->members : NULL; member;
         member = member->next)
        if (wf_has_reals(member->type))
            return true;
    return wf_is_real(type) || wf_is_complex(type);
}

/* The flags of an argument are given. Returns whether anything changed. */
static bool connect(wf_object *from, wf_object *to)
{
    if (!from || !to || !wf_has_reals(from->type) || !wf_has_reals(to->type))
        return false;
    const bool varies = from->is_varied && !to->is_varied && to->kind <= WF_LOCAL_OBJECT;
    const bool serves = to->is_useful && !from->is_useful && from->kind <= WF_LOCAL_OBJECT;
    to->is_varied |= varies;
    from->is_useful |= serves;
    return varies || serves;
}

/* A product with a constant zero is common where a stencil has a table of directions. */
static bool is_zero_factor(const wf_instruction *instruction, uint32_t k)
{
    const wf_atom *const other = &instruction->operand[!k];
    return instruction->op == WF_MULTIPLY && !other->object && fpclassify(other->real) == FP_ZERO;
}

static bool propagate(wf_instruction *instruction)
{
    bool has_changed = false;
    if (wf_is_write(instruction))
        return connect(instruction->operand[0].object, instruction->object);
    if (instruction->is_passive)
        return false;
    if (instruction->kind == WF_DO_LOAD)
        return connect(instruction->object, instruction->result);
    for (uint32_t k = 0; k < WF_RESULT_OPERAND; k++) {
        if (instruction->partials[k] && is_zero_factor(instruction, k))
            instruction->partials[k] = NULL;
        if (instruction->partials[k])
            has_changed |= connect(instruction->operand[k].object, instruction->result);
    }
    return has_changed;
}

static bool is_varied(const wf_object *object)
{
    return object && object->is_varied;
}

static void check(wf_code *code, const wf_instruction *instruction)
{
    const wf_object *const object = instruction->object;
    const bool loses_element =
        instruction->kind == WF_DO_LOAD && object->kind == WF_ARGUMENT_OBJECT;
    if (instruction->takes_bits && !instruction->is_passive &&
        is_varied(loses_element ? object : instruction->operand[0].object))
        wf_refuse_derivative(
            code, "it takes the bits of an active number, through a union, "
                  "memcpy or a 16-bit type: say what that means with WEFT_DIFFERENTIATE_AS");
    if (instruction->kind == WF_DO_UPDATE && wf_is_active(object) &&
        wf_is_real(instruction->operand[0].type))
        wf_refuse_derivative(
            code,
            "iterations may meet in '%s' in an atomic update that is no addition, or "
            "whose old value is used: use a reduction or a scan",
            code->written->parameters[object->source.parameter].name);
}

void wf_find_activity(wf_code *code, const wf_block *block)
{
    const wf_instructions all = wf_list_instructions(code, block, 1);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (uint32_t k = 0; k < all.count; k++)
            has_changed |= propagate(all.at[k]);
        for (uint32_t k = all.count; k--;)
            has_changed |= propagate(all.at[k]);
    }
    for (uint32_t k = 0; k < all.count; k++)
        check(code, all.at[k]);
}

wf_object *wf_derivative_of(wf_code *code, wf_object *object)
{
    if (object->derivative)
        return object->derivative;
    if (object->kind != WF_ARGUMENT_OBJECT) {
        object->derivative = wf_new_object(code, WF_LOCAL_OBJECT, object->type);
        object->derivative->is_accumulator = object->kind == WF_TEMPORARY_OBJECT;
        return object->derivative;
    }
    const uint32_t parameter = object->source.parameter;
    wf_object *const made = wf_argument_object(
        code, (wf_argument_source){WF_SOURCE_DERIVATIVE, parameter, 0}, object->type);
    /* An adjoint reads the derivative of a sum, so there it is an array of one element. */
    const bool is_seed = !object->rank && code->request->kind == WF_DERIVE_ADJOINT;
    made->rank = is_seed ? code->request->result_rank[parameter] : object->rank;
    made->role = is_seed ? WEFT_ROLE_IN_ : object->role;
    return object->derivative = made;
}

/* Assignments. Every spelling of "add this to that" becomes one kind of node, so that the analysis
 * can make a reduction of it where iterations meet. */
#include <math.h>
#include <string.h>

#include "compiler/parse/parser.h"

static void check_target(wf_parser *p, const wf_expr *target)
{
    const wf_expr *const root = wf_lvalue_root(target);
    if (!wf_is_lvalue(target) || target->type->kind == WF_ARRAY || root->kind == WF_EXPR_STRING ||
        (root->kind == WF_EXPR_VARIABLE && root->variable->storage != WF_AUTOMATIC_STORAGE &&
         root->variable->storage != WF_PARTIAL_RESULT))
        wf_syntax_error(p, "something that can be assigned before this");
    if (root->kind == WF_EXPR_ELEMENT && root->array->is_input)
        wf_refuse_mistake(p, "'%s' is written, but it is a WEFT_IN", root->array->name);
}

wf_expr *wf_make_update(wf_parser *p, wf_operator op, wf_expr *target, wf_expr *value,
                        bool is_postfix)
{
    check_target(p, target);
    /* GNU C moves a pointer to void by bytes, and C++ does not. */
    if (target->type->kind == WF_POINTER && target->type->base->kind == WF_VOID) {
        const wf_type *const as_bytes = wf_pointer_to(p, wf_pointer_to(p, wf_basic_type(WF_CHAR)));
        wf_expr *const bytes =
            wf_make_deref(p, wf_convert(p, wf_make_address(p, target), as_bytes));
        return wf_convert(p, wf_make_update(p, op, bytes, value, is_postfix), target->type);
    }
    /* This has the conversions that the update needs. */
    wf_expr *const computed = wf_make_binary(p, op, target, value);
    if (computed->kind != WF_EXPR_BINARY ||
        (computed->type->kind == WF_POINTER) != (target->type->kind == WF_POINTER))
        wf_syntax_error(p, "a number before this");
    /* On some GPUs such a division is a function, which cannot take a bit-field by reference. */
    if (target->member && target->member->is_bit_field && !target->has_effects &&
        (op == WF_DIVIDE || op == WF_REMAINDER) && wf_size_of(computed->type) > 8)
        return wf_make_assign(p, target, computed);
    wf_expr *const update =
        wf_new_expr(p, WF_EXPR_UPDATE, wf_qualified(p, target->type, false, false), 2,
                    (wf_expr *[]){target, computed->operand[1]});
    update->op = op;
    update->computed_in = computed->type;
    update->is_postfix = is_postfix;
    return update;
}

static const wf_expr *without_conversions(const wf_expr *expr)
{
    while (expr->kind == WF_EXPR_CONVERT)
        expr = expr->operand[0];
    return expr;
}

static void find_array(void *self, const wf_expr *expr)
{
    const wf_array **const sought = self;
    if (expr->kind == WF_EXPR_ELEMENT && expr->array == *sought)
        *sought = NULL;
}

static bool names_array(const wf_expr *expr, const wf_array *array)
{
    wf_visit_expr(&(wf_visitor){(void *)&array, find_array, NULL}, expr);
    return !array;
}

/* Where the operand has the target itself, converted only to wider types; else NULL. */
static wf_expr **old_value_in(wf_expr **operand, const wf_expr *target)
{
    while ((*operand)->kind == WF_EXPR_CONVERT &&
           wf_promoted(target->type)->kind <= (*operand)->type->kind)
        operand = &(*operand)->operand[0];
    return wf_exprs_equal(*operand, target) ? operand : NULL;
}

/* If `sum` is the target combined with other terms by operators of the kind of `op`, gives the
 * combination of those other terms, and the place of the target; else NULL. */
static wf_expr *other_terms(wf_parser *p, wf_expr *sum, const wf_expr *target, wf_operator op,
                            wf_expr ***old_value)
{
    const bool subtracts = op == WF_ADD && sum->op == WF_SUBTRACT;
    if (sum->kind != WF_EXPR_BINARY || (sum->op != op && !subtracts) ||
        !wf_is_arithmetic(sum->operand[0]->type))
        return NULL;
    wf_expr *const left = sum->operand[0];
    wf_expr *const right = sum->operand[1];
    *old_value = old_value_in(&sum->operand[0], target);
    if (*old_value)
        return subtracts ? wf_make_unary(p, WF_NEGATE, right) : right;
    *old_value = subtracts ? NULL : old_value_in(&sum->operand[1], target);
    if (*old_value)
        return left;
    wf_expr *const earlier = other_terms(p, left, target, op, old_value);
    return earlier ? wf_make_binary(p, sum->op, earlier, right) : NULL;
}

/* x = x + a - b is an update too, unless the other terms use the same array. */
static wf_expr *as_update(wf_parser *p, wf_expr *target, wf_expr *value)
{
    const wf_expr *const root = wf_lvalue_root(target);
    wf_expr *const sum = value->kind == WF_EXPR_CONVERT ? value->operand[0] : value;
    const wf_operator op = sum->op == WF_SUBTRACT ? WF_ADD : sum->op;
    if ((root->kind != WF_EXPR_ELEMENT && root->kind != WF_EXPR_DEREF) ||
        !wf_is_arithmetic(target->type) || sum->kind != WF_EXPR_BINARY ||
        (op != WF_ADD && op != WF_MULTIPLY && (op < WF_BIT_AND || op > WF_BIT_XOR)))
        return NULL;
    wf_expr **old_value = NULL;
    wf_expr *const rest = other_terms(p, sum, target, op, &old_value);
    if (!rest || (root->array && names_array(rest, root->array)))
        return NULL;
    wf_expr *const update = wf_make_update(p, op, target, rest, false);
    /* Both sides are one node, so that the read gets the guard that the analysis gives the write.
     */
    *old_value = target;
    update->as_written = value;
    return update;
}

wf_expr *wf_make_assign(wf_parser *p, wf_expr *target, wf_expr *value)
{
    check_target(p, target);
    value = wf_convert(p, value, target->type);
    wf_expr *const update = as_update(p, target, value);
    return update ? update
                  : wf_new_expr(p, WF_EXPR_ASSIGN, wf_qualified(p, target->type, false, false), 2,
                                (wf_expr *[]){target, value});
}

/* Whether the object is the partial result, or a variable that started as a copy of it. A helper
 * sees that result through a pointer. */
static bool may_be_result(const wf_expr *object, const wf_variable *result)
{
    const wf_expr *const copied = object->variable ? object->variable->copied : NULL;
    return object->kind == WF_EXPR_DEREF || object->variable == result ||
           (copied && (copied->variable == result));
}

/* If the operand is `value` of the partial result of a WEFT_MIN_AT or a WEFT_MAX_AT, or a const
 * copy of that, gives the result; else NULL. */
static wf_expr *result_with_value(const wf_parser *p, const wf_expr *operand, bool of_maximum)
{
    const char *const combiner = of_maximum ? "weft_max_at_" : "weft_min_at_";
    const wf_expr *const copied = operand->variable ? operand->variable->copied : NULL;
    if (copied && operand->type->is_const && copied->member && copied->operand[0]->variable &&
        copied->operand[0]->variable->storage == WF_PARTIAL_RESULT)
        operand = copied;
    if (operand->kind != WF_EXPR_MEMBER || operand->member->place != 0 || operand->has_effects)
        return NULL;
    wf_expr *const object = operand->operand[0];
    for (uint32_t k = 0; k < p->program->parameter_count; k++) {
        const weft_parameter_ *const parameter = &p->kernel->parameters[k];
        if (parameter->role == WEFT_ROLE_REDUCE_ && p->program->variables[k] &&
            strncmp(parameter->subscript[1], combiner, strlen(combiner)) == 0 &&
            wf_types_equal(object->type, p->program->parameter_types[k]) &&
            may_be_result(object, p->program->variables[k]))
            return object;
    }
    return NULL;
}

/* Whether the result is still the identity. A pointer may be to some other WEFT_AT, in which the
 * index -1 goes with a threshold. */
static wf_expr *is_identity(wf_parser *p, wf_expr *result, bool of_maximum)
{
    wf_expr *const value = wf_make_named_member(p, result, "value");
    const wf_type *const type = value->type;
    wf_expr *const is_none = wf_make_binary(p, WF_EQUAL, wf_make_named_member(p, result, "index"),
                                            wf_integer(p, WF_LONG_INT, -1));
    wf_expr *const worst =
        wf_is_real(type)
            ? wf_real(p, type->kind, of_maximum ? -INFINITY : INFINITY)
            : wf_integer(p, type->kind, of_maximum ? wf_least_of(type) : wf_greatest_of(type));
    return result->variable
               ? is_none
               : wf_make_binary(p, WF_BIT_AND, is_none, wf_make_binary(p, WF_EQUAL, value, worst));
}

/* The identity is the worst value with the index -1. An element that equals it would lose
 * `x > s->value`, and the result would say that no iteration took part. */
wf_expr *wf_settle_first_tie(wf_parser *p, wf_expr *comparison)
{
    const wf_operator op = comparison->op;
    if (comparison->kind != WF_EXPR_BINARY || op < WF_LESS || op > WF_GREATER_EQUAL ||
        !wf_is_arithmetic(comparison->operand[0]->type))
        return comparison;
    const bool is_strict = op == WF_LESS || op == WF_GREATER;
    for (uint32_t side = 0; side < 2; side++) {
        /* With the best value on the right, `>` and its opposite `<=` look for a maximum. */
        const bool of_maximum = (op == WF_GREATER || op == WF_LESS_EQUAL) == (side == 1);
        wf_expr *const best = comparison->operand[side];
        wf_expr *const result = result_with_value(p, without_conversions(best), of_maximum);
        if (!result)
            continue;
        wf_expr *const candidate = wf_temporary(p, best->type);
        wf_expr *const keep = wf_make_assign(p, candidate, comparison->operand[!side]);
        wf_expr *const is_first =
            wf_make_binary(p, WF_BIT_AND, wf_make_binary(p, WF_EQUAL, candidate, best),
                           is_identity(p, result, of_maximum));
        wf_expr *const plain =
            side ? wf_make_binary(p, op, candidate, best) : wf_make_binary(p, op, best, candidate);
        p->program->differs_from_text = true;
        wf_expr *const settled =
            is_strict ? wf_make_binary(p, WF_BIT_OR, plain, is_first)
                      : wf_make_binary(p, WF_BIT_AND, plain, wf_make_unary(p, WF_NOT, is_first));
        return wf_make_binary(p, WF_COMMA, keep, settled);
    }
    return comparison;
}

/* Makes the nodes of expressions, with C's rules for their types and conversions. */
#include <string.h>

#include "compiler/compiler.h"
#include "compiler/fold.h"
#include "compiler/parse/parser.h"

static _Noreturn void refuse_size(wf_parser *p)
{
    wf_refuse_text(p, "the kernel is too large: the limit is %d operations", WF_MAX_NODES);
}

void wf_count_repeated(wf_parser *p, uint64_t size)
{
    p->repeated += size;
    if (p->repeated > WF_MAX_NODES)
        refuse_size(p);
}

void wf_deepen(wf_parser *p, wf_expr *expr, uint32_t inner_depth)
{
    expr->depth = (uint32_t)wf_max(expr->depth, inner_depth + 1);
    if (expr->depth > WF_MAX_EXPRESSION_DEPTH)
        wf_refuse_text(p, "an expression is too deep: the limit is %d operations on one path",
                       WF_MAX_EXPRESSION_DEPTH);
    p->deepest = (uint32_t)wf_max(p->deepest, p->nesting + expr->depth);
}

wf_expr *wf_new_expr(wf_parser *p, wf_expr_kind kind, const wf_type *type, uint32_t count,
                     wf_expr *const *operands)
{
    wf_expr *const expr = WF_NEW(p->workspace, wf_expr, 1);
    *expr = (wf_expr){.kind = kind, .type = type, .id = p->program->expr_count++, .count = count};
    expr->operand = WF_NEW(p->workspace, wf_expr *, count);
    expr->has_effects = kind == WF_EXPR_ASSIGN || kind == WF_EXPR_UPDATE || kind == WF_EXPR_CALL ||
                        kind == WF_EXPR_BLOCK || kind == WF_EXPR_LITERAL;
    expr->may_write = kind == WF_EXPR_ASSIGN || kind == WF_EXPR_UPDATE || kind == WF_EXPR_BLOCK;
    uint64_t size = 1;
    for (uint32_t k = 0; k < count; k++) {
        expr->operand[k] = operands[k];
        wf_deepen(p, expr, operands[k]->depth);
        expr->has_effects |= operands[k]->has_effects;
        expr->may_write |= operands[k]->may_write;
        size += operands[k]->size;
    }
    if (size > WF_MAX_NODES || expr->id > WF_MAX_NODES)
        refuse_size(p);
    expr->size = (uint32_t)size;
    return expr;
}

static wf_expr *operation(wf_parser *p, wf_expr_kind kind, const wf_type *type, wf_operator op,
                          wf_expr *first, wf_expr *second)
{
    wf_expr *const expr = wf_new_expr(p, kind, type, second ? 2 : 1, (wf_expr *[]){first, second});
    expr->op = op;
    return expr;
}

wf_expr *wf_integer(wf_parser *p, wf_type_kind kind, wf_wide value)
{
    wf_expr *const expr = wf_new_expr(p, WF_EXPR_INTEGER, wf_basic_type(kind), 0, NULL);
    expr->integer = wf_wrap_to(expr->type, value);
    return expr;
}

wf_expr *wf_real(wf_parser *p, wf_type_kind kind, long double value)
{
    wf_expr *const expr = wf_new_expr(p, WF_EXPR_REAL, wf_basic_type(kind), 0, NULL);
    expr->real = value;
    return expr;
}

wf_variable *wf_new_variable(wf_parser *p, const char *name, const wf_type *type,
                             wf_storage storage)
{
    wf_variable *const variable = WF_NEW(p->workspace, wf_variable, 1);
    *variable = (wf_variable){
        .name = name, .type = type, .storage = storage, .id = p->program->variable_count++};
    if (storage == WF_AUTOMATIC_STORAGE && p->frame.function) {
        variable->next = p->frame.function->variables;
        p->frame.function->variables = variable;
    }
    return variable;
}

wf_expr *wf_variable_expr(wf_parser *p, wf_variable *variable)
{
    wf_expr *const expr = wf_new_expr(p, WF_EXPR_VARIABLE, variable->type, 0, NULL);
    expr->variable = variable;
    /* The value of a scalar constant stands wherever its name does. */
    if (variable->init && wf_is_scalar(variable->type) && variable->init->value->count) {
        wf_deepen(p, expr, variable->init->value->depth);
        wf_count_repeated(p, variable->init->value->size);
        expr->size += variable->init->value->size;
    }
    return expr;
}

wf_expr *wf_temporary(wf_parser *p, const wf_type *type)
{
    wf_variable *const variable = wf_new_variable(p, "temporary", type, WF_AUTOMATIC_STORAGE);
    variable->is_temporary = true;
    return wf_variable_expr(p, variable);
}

wf_expr *wf_put_in_order(wf_parser *p, uint32_t count, wf_expr **values, bool starts_with_last)
{
    uint32_t writers = 0;
    for (uint32_t k = 0; k < count; k++)
        writers += values[k]->may_write;
    wf_expr *steps = NULL;
    for (uint32_t k = 0; k < count && writers > 1; k++) {
        wf_expr **const value = &values[starts_with_last ? count - 1 - k : k];
        if (!(*value)->may_write || wf_element_addressed(*value))
            continue;
        wf_expr *const kept = wf_temporary(p, wf_qualified(p, (*value)->type, false, false));
        steps = wf_then(p, steps, wf_make_assign(p, kept, *value));
        *value = kept;
    }
    return steps;
}

wf_expr *wf_put_arguments_in_order(wf_parser *p, uint32_t count, wf_expr **arguments)
{
    return wf_put_in_order(p, count, arguments, p->kernel->flags & WEFT_LAST_ARGUMENT_FIRST_);
}

wf_expr *wf_then(wf_parser *p, wf_expr *first, wf_expr *second)
{
    return first && second ? wf_make_binary(p, WF_COMMA, first, second) : first ? first : second;
}

wf_expr *wf_decayed(wf_parser *p, wf_expr *expr)
{
    if (expr->type->kind != WF_ARRAY)
        return expr;
    return wf_new_expr(p, WF_EXPR_ADDRESS, wf_pointer_to(p, expr->type->base), 1, &expr);
}

wf_expr *wf_value(wf_parser *p, wf_expr *expr)
{
    if (expr->kind == WF_EXPR_EXTENTS)
        wf_refuse_text(p, "the extents of '%s' can only be read by WEFT_EXTENT", expr->array->name);
    return wf_is_reference(expr) ? wf_reference_escape(p, expr) : wf_decayed(p, expr);
}

static bool is_null_pointer(const wf_expr *expr)
{
    while (expr->kind == WF_EXPR_CONVERT && expr->type->kind == WF_POINTER)
        expr = expr->operand[0];
    return expr->kind == WF_EXPR_INTEGER && expr->integer == 0;
}

/* The bit-field that gives an expression its type, or NULL. */
static const wf_field *bit_field_of(const wf_expr *expr)
{
    while (expr->kind == WF_EXPR_BINARY && expr->op == WF_COMMA)
        expr = expr->operand[1];
    if (expr->kind == WF_EXPR_ASSIGN || expr->kind == WF_EXPR_UPDATE)
        expr = expr->operand[0];
    return expr->member && expr->member->is_bit_field ? expr->member : NULL;
}

wf_expr *wf_convert(wf_parser *p, wf_expr *expr, const wf_type *type)
{
    expr = wf_value(p, expr);
    if (type->kind == WF_VOID)
        return operation(p, WF_EXPR_CONVERT, type, 0, wf_discard(p, expr), NULL);
    if (wf_types_compatible(expr->type, type) && !bit_field_of(expr))
        return expr;
    const bool has_pointer = type->kind == WF_POINTER || expr->type->kind == WF_POINTER;
    if (!wf_is_scalar(type) || !wf_is_scalar(expr->type) ||
        (has_pointer && ((wf_is_arithmetic(type) && !wf_is_integer(type)) ||
                         (wf_is_arithmetic(expr->type) && !wf_is_integer(expr->type)))))
        wf_syntax_error(p, "a value of a suitable type before this");
    if (type->kind == WF_POINTER && type->base->kind == WF_FUNCTION && !is_null_pointer(expr))
        wf_refuse_text(p, "a cast makes a pointer to a function, which a GPU does not allow");
    type = wf_is_arithmetic(type) ? wf_basic_type(type->kind) : type;
    wf_expr *const converted = operation(p, WF_EXPR_CONVERT, type, 0, expr, NULL);
    /* Folding here is what lets constants such as DBL_MAX be written as long doubles. */
    wf_wide integer = 0;
    long double real = 0;
    if (!expr->count || expr->type->kind == WF_LONG_DOUBLE) {
        if (wf_fold_integer(converted, &integer))
            return wf_integer(p, type->kind, integer);
        if (wf_is_real(type) && wf_fold_real(converted, &real))
            return wf_real(p, type->kind, real);
    }
    return converted;
}

wf_expr *wf_promote(wf_parser *p, wf_expr *expr)
{
    const wf_field *const member = bit_field_of(expr);
    if (member && member->width <= 31 + wf_is_signed(member->type))
        return wf_convert(p, expr, wf_basic_type(WF_INT));
    expr = wf_value(p, expr);
    return wf_convert(p, expr, wf_promoted(expr->type));
}

wf_expr *wf_condition(wf_parser *p, wf_expr *expr)
{
    if (expr->kind == WF_EXPR_REFERENCE && !expr->has_effects)
        return wf_integer(p, WF_BOOL, 1);
    return wf_convert(p, expr, wf_basic_type(WF_BOOL));
}

wf_expr *wf_discard(wf_parser *p, wf_expr *expr)
{
    if (expr->kind == WF_EXPR_EXTENTS)
        return wf_integer(p, WF_INT, 0);
    if (expr->kind == WF_EXPR_REFERENCE) {
        wf_expr *effects = expr->before ? expr->before : wf_integer(p, WF_INT, 0);
        for (uint32_t k = 0; k < expr->count; k++)
            if (expr->operand[k]->has_effects)
                effects = wf_make_binary(p, WF_COMMA, effects, expr->operand[k]);
        return wf_discard(p, effects);
    }
    expr = wf_value(p, expr);
    expr->is_unused = true;
    if (expr->kind == WF_EXPR_BINARY && expr->op == WF_COMMA)
        wf_discard(p, expr->operand[1]);
    for (uint32_t k = 1; expr->kind == WF_EXPR_SELECT && k < expr->count; k++)
        wf_discard(p, expr->operand[k]);
    return expr;
}

wf_expr *wf_make_cast(wf_parser *p, wf_expr *operand, const wf_type *type)
{
    if (type->kind == WF_VOID)
        return wf_convert(p, wf_discard(p, operand), type);
    return wf_reference_fits(operand, type) ? operand : wf_convert(p, operand, type);
}

static void need(wf_parser *p, bool holds, const char *what)
{
    if (!holds)
        wf_syntax_error(p, what);
}

static const wf_type *truth_type(const wf_parser *p)
{
    return wf_basic_type(p->lexer.is_cxx ? WF_BOOL : WF_INT);
}

wf_expr *wf_make_unary(wf_parser *p, wf_operator op, wf_expr *operand)
{
    if (op == WF_NOT)
        return operation(p, WF_EXPR_UNARY, truth_type(p), op, wf_condition(p, operand), NULL);
    operand = wf_promote(p, operand);
    need(p, op == WF_COMPLEMENT ? wf_is_integer(operand->type) : wf_is_arithmetic(operand->type),
         "a number before this");
    return operation(p, WF_EXPR_UNARY, wf_basic_type(operand->type->kind), op, operand, NULL);
}

static wf_expr *pointer_operation(wf_parser *p, wf_operator op, wf_expr *left, wf_expr *right)
{
    if (op == WF_ADD && right->type->kind == WF_POINTER && wf_is_integer(left->type))
        return pointer_operation(p, op, right, left);
    const bool moves = (op == WF_ADD || op == WF_SUBTRACT) && wf_is_integer(right->type);
    if (moves && wf_is_reference(left))
        return wf_reference_moved(p, left, op, right);
    if ((op == WF_EQUAL || op == WF_NOT_EQUAL) &&
        (is_null_pointer(left) || is_null_pointer(right))) {
        wf_expr *const holds = wf_condition(p, is_null_pointer(left) ? right : left);
        return op == WF_EQUAL ? wf_make_unary(p, WF_NOT, holds)
                              : wf_convert(p, holds, truth_type(p));
    }
    wf_expr *const by_index = moves ? NULL : wf_references_compared(p, op, left, right);
    if (by_index)
        return by_index;
    left = wf_value(p, left);
    right = wf_value(p, right);
    const wf_type *const pointer = left->type->kind == WF_POINTER ? left->type : right->type;
    if (wf_is_comparison(op))
        return operation(p, WF_EXPR_BINARY, truth_type(p), op, wf_convert(p, left, pointer),
                         wf_convert(p, right, pointer));
    need(p, left->type == pointer && (moves || op == WF_SUBTRACT), "numbers before this");
    if (pointer->base->kind != WF_VOID)
        wf_need_size(p, pointer->base, NULL);
    const wf_type *const offset = wf_basic_type(WF_LONG_INT);
    return operation(p, WF_EXPR_BINARY, moves ? pointer : offset, op, left,
                     wf_convert(p, right, moves ? offset : pointer));
}

/* C multiplies a complex number by a real one without making that complex first. */
static wf_expr *convert_operand(wf_parser *p, wf_expr *operand, const wf_type *type)
{
    return wf_convert(p, operand, wf_is_complex(operand->type) ? type : wf_real_type(type));
}

static wf_expr *arithmetic_operation(wf_parser *p, wf_operator op, wf_expr *left, wf_expr *right)
{
    left = wf_promote(p, left);
    right = wf_promote(p, right);
    need(p, wf_is_arithmetic(left->type) && wf_is_arithmetic(right->type), "numbers before this");
    const wf_type *const common = wf_common_type(left->type, right->type);
    need(p, wf_is_integer(common) || op < WF_REMAINDER || op > WF_BIT_XOR, "integers before this");
    need(p, !wf_is_complex(common) || op < WF_LESS || op >= WF_EQUAL, "real numbers before this");
    if (op == WF_SHIFT_LEFT || op == WF_SHIFT_RIGHT)
        return operation(p, WF_EXPR_BINARY, wf_basic_type(left->type->kind), op, left, right);
    if (wf_is_comparison(op))
        return operation(p, WF_EXPR_BINARY, truth_type(p), op, wf_convert(p, left, common),
                         wf_convert(p, right, common));
    return operation(p, WF_EXPR_BINARY, common, op, convert_operand(p, left, common),
                     convert_operand(p, right, common));
}

wf_expr *wf_make_binary(wf_parser *p, wf_operator op, wf_expr *left, wf_expr *right)
{
    if (op == WF_COMMA && right->kind == WF_EXPR_REFERENCE)
        return wf_reference_after(p, wf_discard(p, left), right);
    if (op == WF_COMMA) {
        right = wf_value(p, right);
        return operation(p, WF_EXPR_BINARY, right->type, op, wf_discard(p, left), right);
    }
    if (op == WF_AND || op == WF_OR)
        return operation(p, WF_EXPR_BINARY, truth_type(p), op, wf_condition(p, left),
                         wf_condition(p, right));
    left = wf_decayed(p, left);
    right = wf_decayed(p, right);
    return left->type->kind == WF_POINTER || right->type->kind == WF_POINTER
               ? pointer_operation(p, op, left, right)
               : arithmetic_operation(p, op, left, right);
}

static const wf_type *type_of_select(const wf_parser *p, const wf_expr *yes, const wf_expr *no)
{
    if (yes->type->kind == WF_VOID || no->type->kind == WF_VOID)
        return wf_basic_type(WF_VOID);
    if (p->lexer.is_cxx && wf_types_equal(yes->type, no->type))
        return yes->type;
    if (wf_is_arithmetic(yes->type) && wf_is_arithmetic(no->type))
        return wf_common_type(yes->type, no->type);
    if (yes->type->kind != WF_POINTER || no->type->kind != WF_POINTER)
        return no->type->kind == WF_POINTER ? no->type : yes->type;
    const bool is_second =
        is_null_pointer(yes) || (no->type->base->kind == WF_VOID && !is_null_pointer(no));
    return is_second ? no->type : yes->type;
}

wf_expr *wf_make_select(wf_parser *p, wf_expr *condition, wf_expr *yes, wf_expr *no)
{
    condition = wf_condition(p, condition);
    wf_expr *const reference = wf_reference_select(p, condition, yes, no);
    if (reference)
        return reference;
    yes = bit_field_of(yes) ? wf_promote(p, yes) : wf_value(p, yes);
    no = bit_field_of(no) ? wf_promote(p, no) : wf_value(p, no);
    const wf_type *const type = type_of_select(p, yes, no);
    wf_expr *const operands[] = {condition, wf_convert(p, yes, type), wf_convert(p, no, type)};
    wf_wide holds = 0;
    if (wf_fold_integer(condition, &holds))
        return operands[holds ? 1 : 2];
    return wf_new_expr(p, WF_EXPR_SELECT, type, 3, operands);
}

wf_expr *wf_make_address(wf_parser *p, wf_expr *lvalue)
{
    if (lvalue->kind == WF_EXPR_FUNCTION)
        return lvalue;
    if (lvalue->kind == WF_EXPR_ELEMENT)
        return wf_reference_from(p, lvalue);
    if (lvalue->kind == WF_EXPR_DEREF)
        return lvalue->operand[0];
    if (lvalue->kind == WF_EXPR_REFERENCE && lvalue->count > 1)
        return wf_reference_from(p, lvalue);
    need(p, wf_is_lvalue(lvalue) && !(lvalue->member && lvalue->member->is_bit_field),
         "an object before this");
    const wf_type *const type = wf_pointer_to(p, lvalue->type);
    if (lvalue->type->kind == WF_ARRAY)
        return wf_convert(p, lvalue, type);
    return wf_new_expr(p, WF_EXPR_ADDRESS, type, 1, &lvalue);
}

wf_expr *wf_make_deref(wf_parser *p, wf_expr *pointer)
{
    if (pointer->type->kind == WF_ARRAY || pointer->kind == WF_EXPR_EXTENTS)
        return wf_make_index(p, pointer, wf_integer(p, WF_LONG_INT, 0));
    if (wf_is_reference(pointer))
        return wf_reference_deref(p, pointer);
    need(p, pointer->type->kind == WF_POINTER, "a pointer before this");
    const wf_type *const type = pointer->type->base;
    if (type->kind == WF_FUNCTION)
        return pointer;
    if (pointer->kind == WF_EXPR_ADDRESS && wf_types_equal(pointer->operand[0]->type, type))
        return pointer->operand[0];
    wf_need_size(p, type, NULL);
    return wf_new_expr(p, WF_EXPR_DEREF, type, 1, &pointer);
}

static wf_expr *extent_of(wf_parser *p, wf_array *array, wf_expr *dimension)
{
    wf_expr *const extent =
        wf_new_expr(p, WF_EXPR_EXTENT, wf_basic_type(WF_LONG_INT), 1, &dimension);
    extent->array = array;
    return extent;
}

wf_expr *wf_make_index(wf_parser *p, wf_expr *base, wf_expr *index)
{
    if (wf_is_integer(base->type) && !wf_is_integer(index->type))
        return wf_make_index(p, index, base);
    need(p, wf_is_integer(index->type), "an integer subscript before this");
    index = wf_convert(p, index, wf_basic_type(WF_LONG_INT));
    if (base->kind == WF_EXPR_EXTENTS)
        return extent_of(p, base->array, index);
    if (base->type->kind == WF_ARRAY)
        return operation(p, WF_EXPR_INDEX, base->type->base, 0, base, index);
    return wf_make_deref(p, wf_make_binary(p, WF_ADD, base, index));
}

wf_expr *wf_make_member(wf_parser *p, wf_expr *object, const wf_field *member)
{
    const wf_type *const type =
        wf_qualified(p, member->type, member->type->is_const || object->type->is_const,
                     member->type->is_volatile || object->type->is_volatile);
    wf_expr *const expr = wf_new_expr(p, WF_EXPR_MEMBER, type, 1, &object);
    expr->member = member;
    return expr;
}

wf_expr *wf_make_named_member(wf_parser *p, wf_expr *object, const char *name)
{
    need(p, object->type->kind == WF_RECORD, "a struct before this");
    name = wf_intern(&p->lexer, name, strlen(name))->text;
    const wf_field *const member = wf_find_member(object->type->record, name);
    wf_need_size(p, object->type, NULL);
    if (!member)
        wf_refuse_text(p, "the struct has no member '%s'", name);
    object = wf_make_member(p, object, member);
    return member->name ? object : wf_make_named_member(p, object, name);
}

/* Interprets expressions. */
#include <float.h>
#include <string.h>

#include "compiler/analysis/interpreter.h"
#include "compiler/fold.h"

static const wf_term *convert(wf_interpreter *in, const wf_term *value, const wf_type *from,
                              const wf_type *to)
{
    if ((from->kind == to->kind && to->kind != WF_INT128 && to->kind != WF_UNSIGNED_INT128) ||
        (from->kind == WF_INT && to->kind == WF_LONG_INT))
        return value;
    if (wf_is_integer(from) && to->kind == WF_POINTER)
        return wf_pointer_from(in, value, to);
    if (!wf_is_integer(from) || !wf_is_integer(to) || wf_size_of(from) > 8)
        return wf_unknown(in, to);
    const bool fits =
        wf_least_of(to) <= wf_least_of(from) && wf_greatest_of(to) >= wf_greatest_of(from);
    return fits && wf_size_of(to) <= 8 ? value : wf_term_wrap(&in->terms, to, value);
}

/* Signed overflow is undefined, so only unsigned results wrap round. `type` is the result's. */
static const wf_term *compute(wf_interpreter *in, wf_operator op, const wf_type *type,
                              const wf_type *operand_type, const wf_term *a, const wf_term *b)
{
    if (type->kind == WF_POINTER) {
        const int64_t size = wf_size_of(type->base);
        return wf_moved_pointer(
            in, a,
            wf_term_operation(&in->terms, WF_MULTIPLY, b,
                              wf_term_constant(&in->terms, op == WF_ADD ? size : -size)));
    }
    if (!wf_is_integer(operand_type) || wf_size_of(operand_type) > 8)
        return wf_unknown(in, wf_is_comparison(op) ? wf_basic_type(WF_BOOL) : type);
    if (op == WF_DIVIDE || op == WF_REMAINDER)
        wf_record_division(in, a, b);
    const wf_term *const exact = wf_term_operation(&in->terms, op, a, b);
    const bool may_wrap = op <= WF_MULTIPLY || op == WF_NEGATE || op == WF_COMPLEMENT;
    return (may_wrap && !wf_is_signed(type)) || op == WF_SHIFT_LEFT
               ? wf_term_wrap(&in->terms, type, exact)
               : exact;
}

static const wf_term *interpret_choice(wf_interpreter *in, const wf_term *condition,
                                       const wf_expr *yes, const wf_expr *no,
                                       const wf_term *instead)
{
    const wf_term *const path = in->now.path;
    const uint32_t failures = in->failures;
    const wf_flow_state otherwise = wf_branch(in, condition);
    const wf_term *const first = yes && wf_is_reached(in) ? wf_interpret(in, yes) : instead;
    const wf_flow_state then = in->now;
    in->now = otherwise;
    const wf_term *const second = no && wf_is_reached(in) ? wf_interpret(in, no) : instead;
    const wf_flow_state after = in->now;
    in->now = then;
    wf_join(in, &in->now, &after);
    in->now.path = in->failures != failures ? in->now.path : path;
    if (!yes || !no)
        return wf_term_operation(&in->terms, yes ? WF_AND : WF_OR, condition, yes ? first : second);
    return wf_term_select(&in->terms, condition, first, second);
}

static const wf_term *interpret_binary(wf_interpreter *in, const wf_expr *expr)
{
    const wf_expr *const right = expr->operand[1];
    const wf_term *const left = wf_interpret(in, expr->operand[0]);
    if (expr->op == WF_COMMA)
        return wf_interpret(in, right);
    if (expr->op == WF_AND || expr->op == WF_OR)
        return interpret_choice(in, left, expr->op == WF_AND ? right : NULL,
                                expr->op == WF_OR ? right : NULL, in->zero);
    const wf_term *const second = wf_interpret(in, right);
    const wf_term *const value =
        compute(in, expr->op, expr->type, expr->operand[0]->type, left, second);
    wf_record_halving(in, expr, left, second);
    wf_record_wrap(in, (wf_index_wrap){expr, left, second, value, in->now.path});
    return value;
}

/* Some term that is equal for two stores only if they store the same in all iterations, or NULL. */
static const wf_term *identity_of(wf_interpreter *in, const wf_expr *source, const wf_term *value)
{
    long double real = 0;
    if (wf_is_real(source->type) && wf_fold_real(source, &real)) {
        const double rounded = (double)real;
        return wf_term_constant(&in->terms, wf_read_integer(&rounded, wf_basic_type(WF_LONG_INT)));
    }
    if (wf_term_is_uniform(value))
        return value;
    source = source->kind == WF_EXPR_CONVERT ? source->operand[0] : source;
    return source->kind == WF_EXPR_VARIABLE && source->variable->storage == WF_VALUE_PARAMETER
               ? wf_term_intern(&in->terms,
                                (wf_term){.kind = WF_TERM_TABLE, .variable = source->variable})
               : NULL;
}

static const wf_term *interpret_assign(wf_interpreter *in, const wf_expr *expr)
{
    const wf_term *const value = wf_interpret(in, expr->operand[1]);
    const wf_place at = wf_locate(in, expr->operand[0]);
    const wf_term *const constant =
        at.root->array ? identity_of(in, expr->operand[1], value) : NULL;
    wf_touch(in, &at,
             (wf_element_access){.writes = true, .is_whole_write = true, .constant = constant});
    wf_store_at(in, &at, expr->operand[0], value);
    return at.is_bit_field ? wf_unknown(in, expr->type) : value;
}

static const wf_term *interpret_update(wf_interpreter *in, const wf_expr *expr)
{
    const wf_expr *const target = expr->operand[0];
    const wf_term *const operand = wf_interpret(in, expr->operand[1]);
    if (expr->count > 2)
        (void)wf_interpret(in, expr->operand[2]);
    const wf_place at = wf_locate(in, target);
    const wf_term *const old = wf_value_at(in, &at, target);
    const wf_type *const type = expr->computed_in;
    const wf_term *const value =
        expr->is_atomic || at.is_bit_field
            ? wf_unknown(in, expr->type)
            : convert(
                  in,
                  compute(in, expr->op, type, type, convert(in, old, target->type, type), operand),
                  type, target->type);
    wf_touch(in, &at, (wf_element_access){.reads = true, .writes = true, .update = expr});
    wf_store_at(in, &at, target, value);
    return expr->is_postfix ? old : value;
}

/* Whoever gets the address of a part of an element may read it, and may write it. */
static const wf_term *interpret_address(wf_interpreter *in, const wf_expr *expr)
{
    const wf_place at = wf_locate(in, expr->operand[0]);
    const wf_term *const fixed = wf_fixed_address(in, &at);
    if (fixed)
        return fixed;
    uint32_t arrays = at.root->array ? 1U << wf_array_number(in->program, at.root->array) : 0;
    if (expr->is_escape)
        return wf_pointer_term(in, WF_TERM_ESCAPED_POINTER, arrays);
    if (at.root->kind == WF_EXPR_DEREF &&
        (at.whole->kind == WF_TERM_ESCAPED_POINTER || at.whole->kind == WF_TERM_PRIVATE_POINTER))
        arrays = (uint32_t)at.whole->value;
    wf_place vague = at;
    vague.is_exact = false;
    wf_touch(in, &vague, (wf_element_access){.reads = true, .writes = !expr->type->base->is_const});
    return wf_pointer_term(in, WF_TERM_PRIVATE_POINTER, arrays);
}

static bool is_multiple(const wf_term *bytes, int64_t size)
{
    if (bytes->kind == WF_TERM_WRAP && wf_size_of(bytes->type) >= 4 && !(size & (size - 1)))
        bytes = bytes->operand[0];
    for (size_t k = 0; k < 2 && bytes->kind == WF_TERM_OPERATION && bytes->op == WF_MULTIPLY; k++)
        if (bytes->operand[k]->kind == WF_TERM_CONSTANT && bytes->operand[k]->value % size == 0)
            return true;
    return bytes->kind == WF_TERM_CONSTANT && bytes->value % size == 0;
}

/* The bytes of memcpy and its kin start at an element, and go on along its row. */
static void touch_bytes(wf_interpreter *in, const wf_expr *call, uint32_t k, const wf_term *bytes)
{
    const wf_expr *const argument = call->operand[k];
    const wf_expr *const element = wf_element_addressed(argument);
    if (!element) {
        const wf_expr *source = argument;
        while (source->kind == WF_EXPR_CONVERT && source->operand[0]->type->kind == WF_POINTER)
            source = source->operand[0];
        wf_record_dereference(in, argument->kind == WF_EXPR_DEREF ? NULL : argument,
                              source->type->base, wf_interpret(in, argument), false);
        return;
    }
    wf_terms *const terms = &in->terms;
    const bool writes = !argument->type->base->is_const;
    const wf_term *const size = wf_term_constant(terms, wf_size_of(element->type));
    const wf_term *const path = in->now.path;
    wf_place at = wf_locate(in, element);
    bool is_whole = true;
    if (bytes && bytes != size) {
        const wf_term *const step = wf_term_counter(terms);
        at.index[element->count - 1] =
            wf_term_operation(terms, WF_ADD, at.index[element->count - 1], step);
        in->now.path = wf_term_operation(
            terms, WF_AND, path,
            wf_term_operation(terms, WF_LESS, wf_term_operation(terms, WF_MULTIPLY, step, size),
                              bytes));
        is_whole = is_multiple(bytes, (int64_t)size->value);
    }
    const wf_written *const written = in->now.written;
    wf_touch(in, &at,
             (wf_element_access){
                 .reads = !writes, .writes = writes, .is_whole_write = writes && is_whole});
    in->now.written = in->now.path == path ? in->now.written : written;
    in->now.path = path;
}

static const wf_term *interpret_memory_call(wf_interpreter *in, const wf_expr *call)
{
    const wf_term *bytes = NULL;
    for (uint32_t k = 0; k < call->count; k++)
        if (call->operand[k]->type->kind != WF_POINTER)
            bytes = wf_interpret(in, call->operand[k]);
    for (uint32_t k = call->count; k-- > 0;)
        if (call->operand[k]->type->kind == WF_POINTER)
            touch_bytes(in, call, k, wf_takes_byte_count(call) ? bytes : NULL);
    return wf_unknown(in, call->type);
}

/* A team touches what one thread would touch that ran all of its loops. */
static const wf_term *team_value(wf_interpreter *in, const wf_expr *call)
{
    static const char *const ones[] = {"weft_team_size_", "weft_team_width_", "weft_team_height_"};
    for (size_t k = 0; k < WF_COUNT(ones); k++)
        if (strcmp(call->text, ones[k]) == 0)
            return in->one;
    if (strcmp(call->text, "weft_team_lanes_") == 0)
        return in->one;
    return wf_is_team_constant(call) ? wf_unknown(in, call->type) : in->zero;
}

static const wf_term *interpret_builtin(wf_interpreter *in, const wf_expr *call)
{
    if (call->builtin == WF_BUILTIN_MEMORY)
        return interpret_memory_call(in, call);
    const wf_term *values[3] = {in->zero, in->zero, in->zero};
    for (uint32_t k = 0; k < call->count; k++)
        values[wf_min(k, 2)] = wf_interpret(in, call->operand[k]);
    wf_terms *const terms = &in->terms;
    if (call->builtin == WF_BUILTIN_FAIL) {
        in->failures += wf_is_reached(in);
        in->now.path = in->zero;
    }
    if (call->builtin == WF_BUILTIN_TEAM)
        return team_value(in, call);
    if (call->builtin == WF_BUILTIN_TEAM_INDEX) {
        const wf_term *const index =
            wf_term_operation(terms, WF_ADD, values[1], wf_term_counter(terms));
        in->now.path = wf_term_operation(terms, WF_AND, in->now.path,
                                         wf_term_operation(terms, WF_LESS, index, values[2]));
        return index;
    }
    if (call->builtin == WF_BUILTIN_PURE && wf_is_integer(call->type) && strstr(call->text, "abs"))
        return wf_term_select(terms, wf_term_operation(terms, WF_LESS, values[0], in->zero),
                              wf_term_operation(terms, WF_NEGATE, values[0], NULL), values[0]);
    return wf_unknown(in, call->type);
}

static const wf_term *interpret_call(wf_interpreter *in, const wf_expr *call)
{
    const wf_term **const arguments = WF_NEW(in->workspace, const wf_term *, call->count);
    if (call->before)
        wf_record_dereference(in, NULL, call->before->type->base, wf_interpret(in, call->before),
                              false);
    for (uint32_t k = 0; k < call->count; k++)
        arguments[k] = wf_interpret(in, call->operand[k]);
    return call->function ? wf_interpret_call(in, call->function, arguments)
                          : wf_unknown(in, call->type);
}

static const wf_term *interpret_extent(wf_interpreter *in, const wf_expr *expr)
{
    const wf_term *const d = wf_interpret(in, expr->operand[0]);
    const wf_array *const array = expr->array;
    if (d->kind != WF_TERM_CONSTANT || d->value < 0 || d->value >= array->rank) {
        in->summary->has_fixed_guards |= !in->is_dry && wf_is_reached(in);
        return wf_term_between(&in->terms, 0, INT64_MAX);
    }
    if (array->is_scratch)
        return in->summary->dimensions[wf_array_number(in->program, array)][d->value].extent;
    const size_t offset = in->kernel->parameters[array->parameter].offset + sizeof(void *);
    return wf_argument_term(in, (int64_t)(offset + (size_t)d->value * sizeof(int64_t)), expr->type);
}

static bool is_real_clamp(const wf_expr *expr)
{
    return expr->kind == WF_EXPR_BUILTIN && expr->builtin == WF_BUILTIN_PURE && expr->count == 2 &&
           (strncmp(expr->text, "fmin", strlen("fmin")) == 0 ||
            strncmp(expr->text, "fmax", strlen("fmax")) == 0);
}

/* A real number without its fraction. Truncation keeps the order of numbers, so this follows a
 * clamp such as fmin(fmax(x, 0), n - 1). */
static const wf_term *interpret_truncated(wf_interpreter *in, const wf_expr *expr)
{
    wf_terms *const terms = &in->terms;
    long double real = 0;
    if (is_real_clamp(expr)) {
        wf_descend(in);
        const wf_term *const a = interpret_truncated(in, expr->operand[0]);
        const wf_term *const b = interpret_truncated(in, expr->operand[1]);
        in->nesting--;
        const wf_operator op = expr->text[2] == 'i' ? WF_LESS : WF_GREATER;
        return wf_term_select(terms, wf_term_operation(terms, op, a, b), a, b);
    }
    if (expr->kind == WF_EXPR_REAL && wf_fold_real(expr, &real) && real > INT32_MIN &&
        real < INT32_MAX)
        return wf_term_constant(terms, (wf_wide)real);
    if (expr->kind != WF_EXPR_CONVERT || !wf_is_integer(expr->operand[0]->type)) {
        (void)wf_interpret(in, expr);
        return wf_unknown(in, NULL);
    }
    const wf_term *const integer = wf_interpret(in, expr->operand[0]);
    const wf_wide exact = (wf_wide)1
                          << (expr->type->kind == WF_FLOAT ? FLT_MANT_DIG : DBL_MANT_DIG);
    const wf_term *const is_exact =
        wf_and(in, wf_term_operation(terms, WF_LESS, integer, wf_term_constant(terms, exact)),
               wf_term_operation(terms, WF_GREATER, integer, wf_term_constant(terms, -exact)));
    return wf_term_select(terms, is_exact, integer, wf_unknown(in, NULL));
}

static const wf_term *interpret_conversion(wf_interpreter *in, const wf_expr *expr)
{
    const wf_expr *const from = expr->operand[0];
    if (wf_is_integer(expr->type) && expr->type->kind != WF_BOOL && is_real_clamp(from))
        return wf_term_wrap(&in->terms, expr->type, interpret_truncated(in, from));
    return convert(in, wf_interpret(in, from), from->type, expr->type);
}

static const wf_term *interpret(wf_interpreter *in, const wf_expr *expr)
{
    switch (expr->kind) {
    case WF_EXPR_INTEGER:
        return wf_term_constant(&in->terms, expr->integer);
    case WF_EXPR_EXTENT:
        return interpret_extent(in, expr);
    case WF_EXPR_VARIABLE:
        return wf_value_of_variable(in, expr->variable);
    case WF_EXPR_ELEMENT:
    case WF_EXPR_MEMBER:
    case WF_EXPR_INDEX:
    case WF_EXPR_DEREF:
    case WF_EXPR_LITERAL: {
        const wf_place at = wf_locate(in, expr);
        wf_touch(in, &at, (wf_element_access){.reads = true});
        return wf_value_at(in, &at, expr);
    }
    case WF_EXPR_FUNCTION:
        return wf_pointer_term(in, WF_TERM_PRIVATE_POINTER, 0);
    case WF_EXPR_ADDRESS:
        return interpret_address(in, expr);
    case WF_EXPR_CONVERT:
        return interpret_conversion(in, expr);
    case WF_EXPR_UNARY:
        return compute(in, expr->op, expr->type, expr->operand[0]->type,
                       wf_interpret(in, expr->operand[0]), NULL);
    case WF_EXPR_BINARY:
        return interpret_binary(in, expr);
    case WF_EXPR_SELECT:
        return interpret_choice(in, wf_interpret(in, expr->operand[0]), expr->operand[1],
                                expr->operand[2], in->zero);
    case WF_EXPR_ASSIGN:
        return interpret_assign(in, expr);
    case WF_EXPR_UPDATE:
        return interpret_update(in, expr);
    case WF_EXPR_CALL:
        return interpret_call(in, expr);
    case WF_EXPR_BUILTIN:
        return interpret_builtin(in, expr);
    case WF_EXPR_BLOCK:
        wf_interpret_stmts(in, expr->statements);
        return expr->count ? wf_interpret(in, expr->operand[0]) : in->zero;
    default:
        return wf_unknown(in, expr->type);
    }
}

const wf_term *wf_interpret(wf_interpreter *in, const wf_expr *expr)
{
    wf_descend(in);
    const wf_term *const value = interpret(in, expr);
    in->nesting--;
    return value;
}

/* Evaluates the integers of expressions, and counts their floating-point operations. */
#include <string.h>

#include "compiler/analysis/terms.h"
#include "compiler/count/counter.h"
#include "compiler/fold.h"

static wf_counted_value known(const wf_type *type, wf_wide integer, wf_counted_value like)
{
    integer = wf_is_integer(type) ? wf_wrap_to(type, integer) : 0;
    like.is_known = wf_is_integer(type) && integer >= INT64_MIN && integer <= INT64_MAX;
    like.integer = like.is_known ? (int64_t)integer : 0;
    like.source = NULL;
    return like;
}

/* An unknown that depends on both. */
static wf_counted_value from_both(wf_counted_value a, wf_counted_value b)
{
    return (wf_counted_value){.varies = a.varies || b.varies,
                              .from_launch = a.from_launch || b.from_launch};
}

static void add(wf_flop_counter *counter, const wf_type *type, wf_counted_value result,
                int32_t flops)
{
    if (result.varies && wf_is_real(wf_real_type(type)))
        counter->count.of[wf_real_type(type)->kind != WF_FLOAT] += flops * counter->repeats;
}

static int32_t weight_of_operator(wf_operator op, const wf_type *a, const wf_type *b)
{
    enum { COMPLEX_PRODUCT = 6, COMPLEX_QUOTIENT = 11 };
    const int32_t complex_count = wf_is_complex(a) + wf_is_complex(b);
    if (op == WF_ADD || op == WF_SUBTRACT)
        return complex_count == 2 ? 2 : 1;
    if (op == WF_DIVIDE && wf_is_complex(b))
        return COMPLEX_QUOTIENT;
    if (op == WF_MULTIPLY || op == WF_DIVIDE)
        return complex_count == 2 ? COMPLEX_PRODUCT : 1 + complex_count;
    return 0;
}

static bool is_named(const char *function, const char *name)
{
    const size_t length = strlen(name);
    return strncmp(function, name, length) == 0 &&
           (!function[length] || strcmp(function + length, "f") == 0);
}

static int32_t weight_of_function(const char *function)
{
    static const char *const weightless[] = {"fabs",  "copysign", "fmin",  "fmax",   "floor",
                                             "ceil",  "trunc",    "round", "rint",   "nearbyint",
                                             "creal", "cimag",    "conj",  "complex"};
    for (size_t k = 0; k < WF_COUNT(weightless); k++)
        if (is_named(function, weightless[k]))
            return 0;
    return is_named(function, "fma") ? 2 : 1;
}

/* `types` has that of the arithmetic, and then those of the operands. */
static wf_counted_value compute(wf_flop_counter *counter, wf_operator op,
                                const wf_type *const types[3], wf_counted_value a,
                                wf_counted_value b)
{
    const wf_counted_value result = from_both(a, b);
    wf_wide integer = 0;
    add(counter, types[0], result, weight_of_operator(op, types[1], types[2]));
    return a.is_known && b.is_known && op < WF_MINIMUM &&
                   wf_fold_operator(op, a.integer, b.integer, &integer)
               ? known(types[0], integer, result)
               : result;
}

/* Reads the part of a constant or of a value parameter that `place` names. */
static wf_counted_value load(const wf_flop_counter *counter, wf_counted_value place,
                             const wf_type *type)
{
    const wf_variable *const source = place.source;
    wf_wide integer = 0;
    if (!source || wf_is_aggregate(type))
        return place;
    if (!wf_is_integer(type) || place.integer < 0 ||
        place.integer > wf_size_of(source->type) - wf_size_of(type))
        return from_both(place, place);
    if (source->storage == WF_VALUE_PARAMETER) {
        const char *const bytes = counter->args + counter->kernel->parameters[source->place].offset;
        return known(type, wf_read_integer(bytes + place.integer, type), place);
    }
    for (uint32_t lo = 0, hi = source->leaf_count; lo < hi;) {
        const wf_leaf *const leaf = &source->leaves[lo + (hi - lo) / 2];
        if (leaf->offset == place.integer && wf_fold_integer(leaf->value, &integer))
            return known(type, integer, place);
        if (leaf->offset < place.integer)
            lo += (hi - lo) / 2 + 1;
        else
            hi = lo + (hi - lo) / 2;
    }
    return from_both(place, place);
}

static wf_counted_value count_variable(const wf_flop_counter *counter, const wf_expr *expr)
{
    const wf_variable *const variable = expr->variable;
    wf_wide integer = 0;
    if (variable->storage == WF_RANGE_INDEX) {
        const struct weft_interval range = counter->range->dim[variable->place];
        return known(expr->type, range.lo + (range.hi - range.lo) / 2,
                     (wf_counted_value){.varies = true, .from_launch = true});
    }
    if (variable->storage == WF_CONSTANT_STORAGE && wf_fold_integer(expr, &integer))
        return known(expr->type, integer, (wf_counted_value){0});
    if (variable->storage == WF_CONSTANT_STORAGE || variable->storage == WF_VALUE_PARAMETER)
        return load(counter,
                    (wf_counted_value){.source = variable,
                                       .from_launch = variable->storage == WF_VALUE_PARAMETER},
                    expr->type);
    return variable->storage == WF_PARTIAL_RESULT || variable->is_address_taken
               ? WF_VARYING
               : counter->variables[variable->id];
}

static wf_counted_value count_part(wf_flop_counter *counter, const wf_expr *expr)
{
    const wf_counted_value whole = wf_count_expr(counter, expr->operand[0]);
    const wf_counted_value index =
        expr->kind == WF_EXPR_INDEX ? wf_count_expr(counter, expr->operand[1])
                                    : (wf_counted_value){.is_known = !expr->member->is_bit_field};
    wf_counted_value part = from_both(whole, index);
    if (!whole.source || !index.is_known || index.integer < 0 ||
        index.integer > wf_size_of(whole.source->type))
        return part;
    part.source = whole.source;
    part.integer =
        whole.integer + (expr->kind == WF_EXPR_INDEX ? index.integer * wf_size_of(expr->type)
                                                     : expr->member->offset);
    return load(counter, part, expr->type);
}

/* Of a struct or an array that is written in parts, only what it depends on is kept. */
static void store(wf_flop_counter *counter, const wf_expr *target, wf_counted_value value)
{
    const wf_expr *const root = wf_lvalue_root(target);
    if (root->kind != WF_EXPR_VARIABLE && root->kind != WF_EXPR_LITERAL)
        return;
    wf_counted_value *const kept = &counter->variables[root->variable->id];
    *kept = root == target ? value : from_both(*kept, value);
}

void wf_count_inits(wf_flop_counter *counter, const wf_variable *variable, const wf_init *init)
{
    counter->variables[variable->id] = (wf_counted_value){0};
    for (; init; init = init->next)
        store(counter, init->target, wf_count_expr(counter, init->value));
}

static wf_counted_value count_assignment(wf_flop_counter *counter, const wf_expr *expr)
{
    wf_counted_value value = wf_count_expr(counter, expr->operand[1]);
    const wf_counted_value old = wf_count_expr(counter, expr->operand[0]);
    if (expr->kind == WF_EXPR_UPDATE) {
        const wf_type *const types[] = {expr->computed_in, expr->type, expr->operand[1]->type};
        value = compute(counter, expr->op, types, old, value);
        value = value.is_known ? known(expr->type, value.integer, value) : value;
    }
    store(counter, expr->operand[0], value);
    return expr->is_postfix ? old : value;
}

/* Either of the two expressions may be NULL. The result is that of the one that is chosen. */
__attribute__((noinline)) static wf_counted_value
count_either(wf_flop_counter *counter, wf_counted_value condition, wf_expr *yes, wf_expr *no)
{
    const wf_stmt first = {.kind = WF_STMT_EXPRESSION, .expr = yes};
    const wf_stmt second = {.kind = WF_STMT_EXPRESSION, .expr = no};
    wf_count_choice(counter, condition, &first, &second);
    if (!condition.is_known)
        return from_both(counter->returned, condition);
    wf_counted_value result = counter->returned;
    result.varies |= condition.varies;
    result.from_launch |= condition.from_launch;
    return result;
}

static wf_counted_value count_binary(wf_flop_counter *counter, const wf_expr *expr)
{
    wf_expr *const right = expr->operand[1];
    const wf_counted_value left = wf_count_expr(counter, expr->operand[0]);
    if (expr->op == WF_COMMA)
        return wf_count_expr(counter, right);
    if (expr->op == WF_AND || expr->op == WF_OR) {
        const bool is_and = expr->op == WF_AND;
        const wf_counted_value result =
            count_either(counter, left, is_and ? right : NULL, is_and ? NULL : right);
        return left.is_known && !left.integer == is_and ? known(expr->type, !is_and, left) : result;
    }
    const wf_type *const types[] = {expr->type, expr->operand[0]->type, right->type};
    return compute(counter, expr->op, types, left, wf_count_expr(counter, right));
}

/* A team counts as one thread that runs all of its loops, as it does on the CPU. */
static wf_counted_value team_value(const wf_expr *call)
{
    static const char *const ones[] = {"weft_team_size_", "weft_team_width_", "weft_team_height_",
                                       "weft_team_lanes_"};
    bool is_one = false;
    for (size_t k = 0; k < WF_COUNT(ones); k++)
        is_one |= strcmp(call->text, ones[k]) == 0;
    return known(call->type, is_one, (wf_counted_value){0});
}

static wf_counted_value count_operands(wf_flop_counter *counter, const wf_expr *expr)
{
    wf_counted_value all = wf_count_expr(counter, expr->before);
    for (uint32_t k = 0; k < expr->count; k++)
        all = from_both(all, wf_count_expr(counter, expr->operand[k]));
    return all;
}

static wf_counted_value count_builtin(wf_flop_counter *counter, const wf_expr *call)
{
    if (call->builtin == WF_BUILTIN_TEAM)
        return team_value(call);
    if (call->builtin == WF_BUILTIN_TEAM_INDEX)
        return from_both(wf_count_expr(counter, call->operand[0]), WF_VARYING);
    const wf_counted_value result = count_operands(counter, call);
    if (call->builtin != WF_BUILTIN_PURE)
        return WF_VARYING;
    add(counter, call->type, result, weight_of_function(call->text));
    return result;
}

/* An argument may call the same helper, so all are evaluated before any parameter is set. */
__attribute__((noinline)) static wf_counted_value count_call(wf_flop_counter *counter,
                                                             const wf_expr *call)
{
    enum { MOST_ARGUMENTS = 24 };
    const wf_function *const function = call->function;
    if (!function || function->is_recursive || function->is_unstructured) {
        wf_count_doubt(counter, WF_NOT_COUNTED);
        return WF_VARYING;
    }
    wf_counted_value arguments[MOST_ARGUMENTS];
    const uint32_t count = (uint32_t)wf_min(call->count, function->parameter_count);
    for (uint32_t k = 0; k < count; k++) {
        const wf_counted_value value = wf_count_expr(counter, call->operand[k]);
        if (k < MOST_ARGUMENTS)
            arguments[k] = value;
    }
    for (uint32_t k = 0; k < count; k++)
        counter->variables[function->parameters[k]->id] =
            k < MOST_ARGUMENTS ? arguments[k] : WF_VARYING;
    const uint32_t choices = counter->varying_jumps;
    const bool returns = wf_count_stmts(counter, function->body) == WF_RETURNS;
    return returns && choices == counter->varying_jumps ? counter->returned : WF_VARYING;
}

static wf_counted_value count_extent(wf_flop_counter *counter, const wf_expr *expr)
{
    const wf_counted_value d = wf_count_expr(counter, expr->operand[0]);
    const wf_array *const array = expr->array;
    if (!d.is_known || d.integer < 0 || d.integer >= array->rank)
        return from_both(d, d);
    if (array->is_scratch)
        return wf_count_expr(counter, array->extent[d.integer]);
    const size_t offset = counter->kernel->parameters[array->parameter].offset + sizeof(void *) +
                          (size_t)d.integer * sizeof(int64_t);
    return known(expr->type, wf_read_integer(counter->args + offset, wf_basic_type(WF_LONG_INT)),
                 (wf_counted_value){.varies = d.varies, .from_launch = true});
}

static wf_counted_value count_unary(wf_flop_counter *counter, const wf_expr *expr)
{
    const wf_counted_value value = wf_count_expr(counter, expr->operand[0]);
    wf_wide integer = value.integer;
    return value.is_known && (expr->kind == WF_EXPR_CONVERT ||
                              wf_fold_operator(expr->op, value.integer, 0, &integer))
               ? known(expr->type, integer, value)
               : from_both(value, value);
}

static wf_counted_value count(wf_flop_counter *counter, const wf_expr *expr)
{
    switch (expr->kind) {
    case WF_EXPR_INTEGER:
        return known(expr->type, expr->integer, (wf_counted_value){0});
    case WF_EXPR_REAL:
        return (wf_counted_value){0};
    case WF_EXPR_EXTENT:
        return count_extent(counter, expr);
    case WF_EXPR_VARIABLE:
        return count_variable(counter, expr);
    case WF_EXPR_ELEMENT: /* An input is the same for all iterations that read one element. */
        return from_both(count_operands(counter, expr),
                         (wf_counted_value){.varies = !expr->array->is_input});
    case WF_EXPR_MEMBER:
    case WF_EXPR_INDEX:
        return count_part(counter, expr);
    case WF_EXPR_LITERAL:
        wf_count_inits(counter, expr->variable, expr->init);
        return counter->variables[expr->variable->id];
    case WF_EXPR_CONVERT:
    case WF_EXPR_UNARY:
        return count_unary(counter, expr);
    case WF_EXPR_BINARY:
        return count_binary(counter, expr);
    case WF_EXPR_SELECT:
        return count_either(counter, wf_count_expr(counter, expr->operand[0]), expr->operand[1],
                            expr->operand[2]);
    case WF_EXPR_ASSIGN:
    case WF_EXPR_UPDATE:
        return count_assignment(counter, expr);
    case WF_EXPR_CALL:
        return count_call(counter, expr);
    case WF_EXPR_BUILTIN:
        return count_builtin(counter, expr);
    case WF_EXPR_BLOCK:
        wf_count_stmts(counter, expr->statements);
        return wf_count_expr(counter, expr->count ? expr->operand[0] : NULL);
    default:
        return from_both(count_operands(counter, expr), WF_VARYING);
    }
}

wf_counted_value wf_count_expr(wf_flop_counter *counter, const wf_expr *expr)
{
    if (!expr || !wf_count_descend(counter))
        return (wf_counted_value){0};
    const wf_counted_value value = count(counter, expr);
    counter->depth--;
    return value;
}

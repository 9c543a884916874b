#include "compiler/fold.h"

#include <math.h>
#include <string.h>

static bool compare(wf_operator op, int32_t sign)
{
    return op == WF_LESS            ? sign < 0
           : op == WF_LESS_EQUAL    ? sign <= 0
           : op == WF_GREATER       ? sign > 0
           : op == WF_GREATER_EQUAL ? sign >= 0
                                    : (sign == 0) == (op == WF_EQUAL);
}

bool wf_fold_operator(wf_operator op, wf_wide a, wf_wide b, wf_wide *result)
{
    switch (op) {
    case WF_ADD:
        return !__builtin_add_overflow(a, b, result);
    case WF_SUBTRACT:
        return !__builtin_sub_overflow(a, b, result);
    case WF_MULTIPLY:
        return !__builtin_mul_overflow(a, b, result);
    case WF_NEGATE:
        return !__builtin_sub_overflow(0, a, result);
    case WF_DIVIDE:
    case WF_REMAINDER:
        if (b == 0 || (b == -1 && __builtin_sub_overflow(0, a, result)))
            return false;
        *result = op == WF_DIVIDE ? a / b : a % b;
        return true;
    case WF_SHIFT_LEFT:
        return b >= 0 && b < 127 && !__builtin_mul_overflow(a, (wf_wide)1 << b, result);
    case WF_SHIFT_RIGHT:
        *result = b >= 0 && b < 128 ? a >> b : 0;
        return b >= 0 && b < 128;
    case WF_BIT_AND:
    case WF_BIT_OR:
    case WF_BIT_XOR:
        *result = op == WF_BIT_AND ? a & b : op == WF_BIT_OR ? a | b : a ^ b;
        return true;
    case WF_AND:
    case WF_OR:
        *result = op == WF_AND ? a && b : a || b;
        return true;
    case WF_NOT:
    case WF_COMPLEMENT:
        *result = op == WF_NOT ? !a : ~a;
        return true;
    default:
        *result = compare(op, (a > b) - (a < b));
        return wf_is_comparison(op);
    }
}

static const wf_expr *constant_value_of(const wf_expr *expr)
{
    const wf_init *const init = expr->variable->init;
    return init && wf_is_scalar(expr->type) ? init->value : NULL;
}

static bool fold_truth(const wf_expr *expr, bool *holds)
{
    long double value = 0;
    if (!wf_fold_real(expr, &value))
        return false;
    *holds = fpclassify(value) != FP_ZERO;
    return true;
}

/* The operand of a conditional that is evaluated, or NULL. */
static const wf_expr *chosen_operand(const wf_expr *expr)
{
    bool holds = false;
    return fold_truth(expr->operand[0], &holds) ? expr->operand[holds ? 1 : 2] : NULL;
}

static bool fold_to_integer(const wf_expr *from, const wf_type *type, wf_wide *value)
{
    long double real = 0;
    if (wf_is_integer(from->type))
        return wf_fold_integer(from, value);
    if (!wf_fold_real(from, &real))
        return false;
    if (type->kind == WF_BOOL)
        real = fpclassify(real) != FP_ZERO;
    if (!(truncl(real) >= (long double)wf_least_of(type) &&
          real < ldexpl(1, (int)(8 * wf_size_of(type)) - wf_is_signed(type))))
        return false;
    *value = real < 0 ? (wf_wide)real : (wf_wide)(wf_unsigned_wide)real;
    return true;
}

/* Unsigned arithmetic wraps, so it has a result even where the exact one does not fit. */
static bool fold_unsigned(wf_operator op, wf_unsigned_wide a, wf_unsigned_wide b, wf_wide *result)
{
    if (wf_is_comparison(op))
        *result = compare(op, (a > b) - (a < b));
    else if (op <= WF_MULTIPLY)
        *result = (wf_wide)(op == WF_ADD ? a + b : op == WF_SUBTRACT ? a - b : a * b);
    else if (op == WF_NEGATE)
        *result = (wf_wide)(0 - a);
    else if (op <= WF_REMAINDER && b)
        *result = (wf_wide)(op == WF_DIVIDE ? a / b : a % b);
    else if (op > WF_REMAINDER && op <= WF_SHIFT_RIGHT && b < 128)
        *result = (wf_wide)(op == WF_SHIFT_LEFT ? a << b : a >> b);
    else
        return op > WF_SHIFT_RIGHT && wf_fold_operator(op, (wf_wide)a, (wf_wide)b, result);
    return true;
}

/* gcc accepts these in an enum, and in the initializer of a table. */
static bool fold_integer_call(const wf_expr *call, wf_wide *value)
{
    if (call->builtin != WF_BUILTIN_PURE || call->count != 1 ||
        !wf_fold_integer(call->operand[0], value))
        return false;
    const uint64_t bits = (uint64_t)*value;
    if (strstr(call->text, "abs"))
        *value = *value < 0 ? -*value : *value;
    else if (strstr(call->text, "popcount"))
        *value = __builtin_popcountll(bits);
    else if (bits && strstr(call->text, "ctz"))
        *value = __builtin_ctzll(bits);
    else if (bits && strstr(call->text, "clz"))
        *value = __builtin_clzll(bits) - 64 + 8 * wf_size_of(call->operand[0]->type);
    else
        return false;
    return true;
}

static bool fold_integer_operation(const wf_expr *expr, wf_wide *value)
{
    const wf_expr *const left = expr->operand[0];
    const wf_expr *const right = expr->operand[expr->count - 1];
    bool holds = false;
    if (expr->op == WF_AND || expr->op == WF_OR) {
        if (!fold_truth(left, &holds) ||
            (holds == (expr->op == WF_AND) && !fold_truth(right, &holds)))
            return false;
        *value = holds;
        return true;
    }
    if (wf_is_comparison(expr->op) && wf_is_real(left->type)) {
        long double x = 0;
        long double y = 0;
        if (!wf_fold_real(left, &x) || !wf_fold_real(right, &y) || isunordered(x, y))
            return false;
        *value = compare(expr->op, (x > y) - (x < y));
        return true;
    }
    wf_wide a = 0;
    wf_wide b = 0;
    if (!wf_fold_integer(left, &a) || (expr->count > 1 && !wf_fold_integer(right, &b)))
        return false;
    if (!wf_is_signed(left->type))
        return fold_unsigned(expr->op, (wf_unsigned_wide)a, (wf_unsigned_wide)b, value);
    return wf_fold_operator(expr->op, a, b, value);
}

static bool fold_unwrapped(const wf_expr *expr, wf_wide *value)
{
    const wf_expr *same = NULL;
    switch (expr->kind) {
    case WF_EXPR_INTEGER:
        *value = expr->integer;
        return true;
    case WF_EXPR_CONVERT:
        return fold_to_integer(expr->operand[0], expr->type, value);
    case WF_EXPR_UNARY:
    case WF_EXPR_BINARY:
        return fold_integer_operation(expr, value);
    case WF_EXPR_BUILTIN:
        return fold_integer_call(expr, value);
    case WF_EXPR_VARIABLE:
    case WF_EXPR_SELECT:
        same = expr->kind == WF_EXPR_SELECT ? chosen_operand(expr) : constant_value_of(expr);
        return same && wf_fold_integer(same, value);
    default:
        return false;
    }
}

bool wf_fold_integer(const wf_expr *expr, wf_wide *value)
{
    if (!wf_is_integer(expr->type) || !fold_unwrapped(expr, value))
        return false;
    *value = wf_wrap_to(expr->type, *value);
    return true;
}

#define APPLY(op, a, b)                                                                            \
    ((op) == WF_ADD        ? (a) + (b)                                                             \
     : (op) == WF_SUBTRACT ? (a) - (b)                                                             \
     : (op) == WF_MULTIPLY ? (a) * (b)                                                             \
                           : (a) / (b))

/* Each type's own arithmetic is used, since rounding twice may give another result. */
static bool fold_real_operation(const wf_expr *expr, long double *value)
{
    long double a = 0;
    long double b = 0;
    if (expr->op > WF_DIVIDE || !wf_fold_real(expr->operand[0], &a) ||
        !wf_fold_real(expr->operand[1], &b))
        return false;
    if (expr->type->kind == WF_FLOAT)
        *value = APPLY(expr->op, (float)a, (float)b);
    else if (expr->type->kind == WF_DOUBLE)
        *value = APPLY(expr->op, (double)a, (double)b);
    else
        *value = APPLY(expr->op, a, b);
    return true;
}

/* gcc and C++ accept such calls in the initializer of a table, and a GPU needs numbers there. */
static bool fold_call(const wf_expr *call, long double *value)
{
    static const struct {
        const char *name;
        double (*of_one)(double);
    } functions[] = {{"sqrt", sqrt}, {"cbrt", cbrt}, {"exp", exp},     {"log", log},
                     {"log2", log2}, {"sin", sin},   {"log10", log10}, {"cos", cos},
                     {"tan", tan},   {"asin", asin}, {"acos", acos},   {"atan", atan},
                     {"fabs", fabs}, {"ceil", ceil}, {"floor", floor}, {"pow", NULL}};
    long double of[2] = {0, 0};
    if (call->builtin != WF_BUILTIN_PURE || call->type->kind == WF_LONG_DOUBLE)
        return false;
    const size_t length = strlen(call->text) - (call->type->kind == WF_FLOAT);
    for (size_t k = 0; k < WF_COUNT(functions); k++) {
        if (strncmp(call->text, functions[k].name, length) != 0 || functions[k].name[length])
            continue;
        if (!wf_fold_real(call->operand[0], &of[0]) ||
            (call->count > 1 && !wf_fold_real(call->operand[1], &of[1])))
            return false;
        *value = functions[k].of_one ? functions[k].of_one((double)of[0])
                                     : pow((double)of[0], (double)of[1]);
        return true;
    }
    return false;
}

/* A long double cannot hold an integer of 128 bits, so going through one would round twice. */
static bool fold_to_real(const wf_expr *from, wf_type_kind kind, long double *value)
{
    wf_wide integer = 0;
    if (wf_size_of(from->type) <= 8 || !wf_is_integer(from->type) || kind == WF_LONG_DOUBLE)
        return wf_fold_real(from, value);
    if (!wf_fold_integer(from, &integer))
        return false;
    const bool is_negative = wf_is_signed(from->type) && integer < 0;
    const wf_unsigned_wide size =
        is_negative ? 0 - (wf_unsigned_wide)integer : (wf_unsigned_wide)integer;
    *value = (kind == WF_FLOAT ? (long double)(float)size : (long double)(double)size) *
             (is_negative ? -1 : 1);
    return true;
}

static bool fold_unrounded(const wf_expr *expr, long double *value)
{
    const wf_expr *same = NULL;
    switch (expr->kind) {
    case WF_EXPR_REAL:
        *value = expr->real;
        return true;
    case WF_EXPR_CONVERT:
        return fold_to_real(expr->operand[0], expr->type->kind, value);
    case WF_EXPR_UNARY:
        if (!wf_fold_real(expr->operand[0], value))
            return false;
        *value = -*value;
        return expr->op == WF_NEGATE;
    case WF_EXPR_BINARY:
        return fold_real_operation(expr, value);
    case WF_EXPR_BUILTIN:
        return fold_call(expr, value);
    case WF_EXPR_VARIABLE:
    case WF_EXPR_SELECT:
        same = expr->kind == WF_EXPR_SELECT ? chosen_operand(expr) : constant_value_of(expr);
        return same && wf_fold_real(same, value);
    default:
        return false;
    }
}

bool wf_fold_real(const wf_expr *expr, long double *value)
{
    wf_wide integer = 0;
    if (wf_is_integer(expr->type)) {
        if (!wf_fold_integer(expr, &integer))
            return false;
        *value = wf_is_signed(expr->type) ? (long double)integer
                                          : (long double)(wf_unsigned_wide)integer;
        return true;
    }
    if (!wf_is_real(expr->type) || !fold_unrounded(expr, value))
        return false;
    if (expr->type->kind != WF_LONG_DOUBLE)
        *value =
            expr->type->kind == WF_FLOAT ? (long double)(float)*value : (long double)(double)*value;
    return true;
}

bool wf_fold_offset(const wf_expr *lvalue, int64_t *offset)
{
    for (*offset = 0; lvalue != wf_lvalue_root(lvalue); lvalue = lvalue->operand[0]) {
        wf_wide index = 0;
        if (lvalue->kind == WF_EXPR_MEMBER)
            *offset += lvalue->member->offset;
        else if (wf_fold_integer(lvalue->operand[1], &index) && index >= 0 &&
                 (index < lvalue->operand[0]->type->length))
            *offset += (int64_t)index * wf_size_of(lvalue->type);
        else
            return false;
    }
    return true;
}

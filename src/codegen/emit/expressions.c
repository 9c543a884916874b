/* Expressions, with no more parentheses than they need: compilers limit how deep those nest. */
#include "codegen/emit/emitter.h"
#include "compiler/fold.h"

enum { ASSIGNMENT = 1, CONDITIONAL = 2, DEEPEST_CONTRACTED = 100 };

static const struct {
    const char *text;
    int32_t power;
} operators[] = {
    [WF_ADD] = {"+", 12},          [WF_SUBTRACT] = {"-", 12},
    [WF_MULTIPLY] = {"*", 13},     [WF_DIVIDE] = {"/", 13},
    [WF_REMAINDER] = {"%", 13},    [WF_SHIFT_LEFT] = {"<<", 11},
    [WF_SHIFT_RIGHT] = {">>", 11}, [WF_BIT_AND] = {"&", 8},
    [WF_BIT_OR] = {"|", 6},        [WF_BIT_XOR] = {"^", 7},
    [WF_LESS] = {"<", 10},         [WF_LESS_EQUAL] = {"<=", 10},
    [WF_GREATER] = {">", 10},      [WF_GREATER_EQUAL] = {">=", 10},
    [WF_EQUAL] = {"==", 9},        [WF_NOT_EQUAL] = {"!=", 9},
    [WF_AND] = {"&&", 5},          [WF_OR] = {"||", 4},
    [WF_COMMA] = {",", 0},         [WF_NEGATE] = {"-", WF_PREFIX},
    [WF_NOT] = {"!", WF_PREFIX},   [WF_COMPLEMENT] = {"~", WF_PREFIX},
};

const char *wf_operator_text(wf_operator op)
{
    return operators[op].text;
}

static bool is_wide(const wf_type *type)
{
    return type->kind == WF_INT128 || type->kind == WF_UNSIGNED_INT128;
}

static bool mixes_wide_and_real(const wf_type *a, const wf_type *b)
{
    return (is_wide(a) && wf_is_real(b)) || (wf_is_real(a) && is_wide(b));
}

/* AMD's compiler can neither divide integers of 128 bits nor convert them to or from real numbers.
 * So the last operand of such an operation is marked: see library.cuh. */
static void emit_last_operand(wf_emitter *e, const wf_expr *operand, const wf_expr *operation,
                              int32_t least_power)
{
    const bool is_marked =
        mixes_wide_and_real(operation->type, operand->type) ||
        (is_wide(operand->type) && (operation->op == WF_DIVIDE || operation->op == WF_REMAINDER));
    if (!is_marked || !e->options->is_for_gpu) {
        wf_emit_expr(e, operand, least_power);
        return;
    }
    wf_emit(e, "WEFT_WIDE(");
    wf_emit_expr(e, operand, WF_ARGUMENT);
    wf_emit(e, ")");
}

static void emit_conversion(wf_emitter *e, const wf_expr *expr)
{
    const wf_expr *const from = expr->operand[0];
    const wf_type *const part = wf_real_type(expr->type);
    if (wf_is_complex(expr->type)) {
        wf_emit(e, "%s(%s, ", wf_is_complex(from->type) ? "WEFT_RESIZE" : "WEFT_COMPLEX",
                wf_basic_type_name(part->kind));
        wf_emit_expr(e, from, WF_ARGUMENT);
        wf_emit(e, "%s", wf_is_complex(from->type) ? ")" : ", 0)");
        return;
    }
    wf_emit_cast(e, expr->type);
    if (wf_is_complex(from->type) && expr->type->kind != WF_VOID) {
        wf_emit(e, "%s(", expr->type->kind == WF_BOOL ? "WEFT_IS_NOT_ZERO" : "creal");
        wf_emit_expr(e, from, WF_ARGUMENT);
        wf_emit(e, ")");
        return;
    }
    /* C++ casts a pointer only to an integer that can hold it. */
    if (from->type->kind == WF_POINTER && wf_is_integer(expr->type) && expr->type->kind != WF_BOOL)
        wf_emit(e, "(unsigned long)");
    emit_last_operand(e, from, expr, WF_PREFIX);
}

void wf_emit_condition(wf_emitter *e, const wf_expr *condition, int32_t least_power)
{
    const bool is_plain = condition->kind == WF_EXPR_CONVERT && condition->type->kind == WF_BOOL &&
                          !wf_is_complex(condition->operand[0]->type);
    wf_emit_expr(e, is_plain ? condition->operand[0] : condition, least_power);
}

static bool is_product(const wf_expr *expr)
{
    return expr->kind == WF_EXPR_BINARY && expr->op == WF_MULTIPLY;
}

/* Which operand of a sum is the product that is fused with it; else -1. */
static int32_t contracted_operand(const wf_emitter *e, const wf_expr *sum)
{
    if (!e->options->contracts || e->is_static || !wf_is_real(sum->type) || sum->op > WF_SUBTRACT ||
        sum->depth > DEEPEST_CONTRACTED)
        return -1;
    if (sum->kind == WF_EXPR_UPDATE)
        return is_product(sum->operand[1]) && sum->computed_in->kind == sum->type->kind &&
                       !sum->is_postfix && !sum->operand[0]->has_effects &&
                       !sum->operand[1]->has_effects
                   ? 1
                   : -1;
    /* gcc evaluates operands from the left, and the arguments of a function from the right. */
    const int32_t side = is_product(sum->operand[1]) ? 1 : is_product(sum->operand[0]) ? 0 : -1;
    const wf_expr *const product = sum->operand[side > 0];
    return side >= 0 && product->operand[0]->may_write + product->operand[1]->may_write +
                                sum->operand[!side]->may_write <
                            2
               ? side
               : -1;
}

static void emit_fused(wf_emitter *e, const wf_expr *sum, int32_t side)
{
    const bool subtracts = sum->op == WF_SUBTRACT;
    wf_emit(e, "WEFT_FMA%s(%s", sum->type->kind == WF_FLOAT ? "F" : "",
            subtracts && side ? "-" : "");
    wf_emit_expr(e, sum->operand[side]->operand[0], subtracts && side ? WF_POSTFIX : WF_ARGUMENT);
    wf_emit(e, ", ");
    wf_emit_expr(e, sum->operand[side]->operand[1], WF_ARGUMENT);
    wf_emit(e, ", %s", subtracts && !side ? "-" : "");
    wf_emit_expr(e, sum->operand[!side], subtracts && !side ? WF_POSTFIX : WF_ARGUMENT);
    wf_emit(e, ")");
}

static void emit_binary(wf_emitter *e, const wf_expr *expr)
{
    const int32_t power = operators[expr->op].power;
    const int32_t side = contracted_operand(e, expr);
    const bool is_logical = expr->op == WF_AND || expr->op == WF_OR;
    const wf_type *const left = expr->operand[0]->type;
    if (side >= 0) {
        emit_fused(e, expr, side);
        return;
    }
    /* GNU C moves a pointer to void by bytes. */
    const bool is_untyped =
        expr->op <= WF_SUBTRACT && left->kind == WF_POINTER && left->base->kind == WF_VOID;
    for (uint32_t k = 0; k < 2; k++) {
        const bool needs_cast = is_untyped && expr->operand[k]->type->kind == WF_POINTER;
        if (k)
            wf_emit(e, "%s%s ", expr->op == WF_COMMA ? "" : " ", operators[expr->op].text);
        wf_emit(e, "%s", needs_cast ? "(char *)" : "");
        if (k && (expr->op == WF_DIVIDE || expr->op == WF_REMAINDER))
            emit_last_operand(e, expr->operand[k], expr, power + 1);
        else
            (is_logical ? wf_emit_condition : wf_emit_expr)(
                e, expr->operand[k], needs_cast ? WF_PREFIX : power + (int32_t)k);
    }
}

static bool is_short_remainder(const wf_emitter *e, const wf_expr *expr)
{
    const uint32_t wrap = e->summary->sites[expr->id].wrap;
    return wrap && e->kernel->proof.short_remainders >> (wrap - 1) & 1;
}

/* The dividend is shifted by whole divisors, and a mask is one less than its divisor. */
static void emit_outcome(wf_emitter *e, const wf_expr *wrap)
{
    const uint32_t outcome =
        wf_outcome_of(&e->kernel->proof, e->summary->sites[wrap->id].wrap - 1U);
    if (wf_is_comparison(wrap->op)) {
        wf_emit(e, "%u", outcome);
        return;
    }
    wf_emit_expr(e, wrap->operand[0], WF_PREFIX);
    if (!outcome)
        return;
    wf_emit(e, " - %u * (", outcome);
    wf_emit_expr(e, wrap->operand[1], WF_PREFIX);
    wf_emit(e, "%s)", wrap->op == WF_BIT_AND ? " + 1" : "");
}

static void emit_wrap(wf_emitter *e, const wf_expr *wrap)
{
    wf_emit(e, "(");
    if (wf_is_paired_halving(e, wrap)) {
        wf_emit(e, "weft->is_paired ? ");
        wf_emit_cast(e, wrap->type);
        wf_emit(e, "weft->halvings[%u] : ", e->summary->sites[wrap->id].halving - 1U);
    }
    if (wf_is_idle_wrap(e, wrap)) {
        wf_emit(e, "weft->is_interior ? ");
        emit_outcome(e, wrap);
        wf_emit(e, " : ");
    }
    if (is_short_remainder(e, wrap)) {
        wf_emit_cast(e, wrap->type);
        wf_emit(e, "weft_short_remainder(");
        wf_emit_arguments(e, wrap, 0, false);
    } else {
        emit_binary(e, wrap);
    }
    wf_emit(e, ")");
}

static void emit_assignment(wf_emitter *e, const wf_expr *change, const char *op,
                            const wf_expr *value)
{
    wf_emit_access(e, change->operand[0], change);
    wf_emit(e, " %s= ", op);
    if (*op)
        emit_last_operand(e, value, change, ASSIGNMENT);
    else
        wf_emit_expr(e, value, ASSIGNMENT);
}

static bool has_function_of_its_own(const wf_emitter *e, const wf_expr *update)
{
    return update->is_atomic || wf_is_made_atomic(e, update);
}

static bool gives_old_value(const wf_expr *update)
{
    return update->is_postfix && !update->is_unused;
}

static void emit_update(wf_emitter *e, const wf_expr *expr)
{
    const wf_expr *const target = expr->operand[0];
    if (has_function_of_its_own(e, expr)) {
        wf_emit(e, "%s_update_%u(&", e->prefix, expr->id);
        wf_emit_access(e, target, expr);
        wf_emit_arguments(e, expr, 1, true);
    } else if (expr->as_written) {
        emit_assignment(e, expr, "", expr->as_written);
    } else if (gives_old_value(expr) && target->type->kind == WF_BOOL && e->options->is_for_gpu) {
        wf_emit(e, "weft_step(");
        wf_emit_access(e, target, expr);
        wf_emit(e, ", %d)", expr->op == WF_ADD ? 1 : -1);
    } else if (gives_old_value(expr)) {
        wf_emit_access(e, target, expr);
        wf_emit(e, "%s", expr->op == WF_ADD ? "++" : "--");
    } else if (contracted_operand(e, expr) >= 0) {
        wf_emit_access(e, target, expr);
        wf_emit(e, " = ");
        emit_fused(e, expr, 1);
    } else {
        emit_assignment(e, expr, operators[expr->op].text, expr->operand[1]);
    }
}

static void emit_extent(wf_emitter *e, const wf_expr *expr)
{
    const wf_array *const array = expr->array;
    const uint32_t number = wf_array_number(e->program, array);
    wf_wide d = 0;
    if (array->is_scratch)
        wf_emit(e, "weft->extent%u[", number);
    else
        wf_emit(e, "weft->args->p%u.extent[", array->parameter);
    if (wf_fold_integer(expr->operand[0], &d)) {
        wf_emit(e, "%d]", (int)d);
        return;
    }
    if (e->summary->has_fixed_guards)
        wf_emit(e, "%s_guarded_dimension(weft, %u, %u, ", e->prefix, number, array->rank);
    wf_emit_expr(e, expr->operand[0], WF_ARGUMENT);
    wf_emit(e, "%s]", e->summary->has_fixed_guards ? ")" : "");
}

/* NVRTC has no statement expressions, and a lambda is the same where nothing jumps out. */
static void emit_block(wf_emitter *e, const wf_expr *block)
{
    const bool is_lambda = e->options->is_for_gpu;
    wf_emit(e, "%s\n", is_lambda ? "([&] {" : "({");
    e->indent++;
    wf_emit_stmts(e, block->statements);
    wf_emit_indent(e);
    if (block->count) {
        wf_emit(e, "%s", is_lambda ? "return " : "");
        wf_emit_expr(e, block->operand[0], WF_ANY_EXPRESSION);
    }
    e->indent--;
    wf_emit(e, "; }%s", is_lambda ? "())" : ")");
}

static int32_t power_of(const wf_emitter *e, const wf_expr *expr)
{
    switch (expr->kind) {
    case WF_EXPR_ADDRESS:
    case WF_EXPR_CONVERT:
    case WF_EXPR_UNARY:
        return WF_PREFIX;
    case WF_EXPR_BINARY:
        return contracted_operand(e, expr) >= 0 ? WF_POSTFIX : operators[expr->op].power;
    case WF_EXPR_SELECT:
        return CONDITIONAL;
    case WF_EXPR_ASSIGN:
    case WF_EXPR_UPDATE:
        return ASSIGNMENT;
    default:
        return WF_POSTFIX;
    }
}

static void emit_bare(wf_emitter *e, const wf_expr *expr)
{
    switch (expr->kind) {
    case WF_EXPR_INTEGER:
    case WF_EXPR_REAL:
        wf_emit_number(e, expr);
        break;
    case WF_EXPR_FUNCTION:
        wf_emit_function_name(e, expr->function);
        break;
    case WF_EXPR_EXTENT:
        emit_extent(e, expr);
        break;
    case WF_EXPR_ADDRESS:
        wf_emit_address(e, expr);
        break;
    case WF_EXPR_CONVERT:
        emit_conversion(e, expr);
        break;
    case WF_EXPR_UNARY:
        wf_emit(e, "%s", operators[expr->op].text);
        (expr->op == WF_NOT ? wf_emit_condition : wf_emit_expr)(e, expr->operand[0], WF_POSTFIX);
        break;
    case WF_EXPR_BINARY:
        (wf_is_idle_wrap(e, expr) || wf_is_paired_halving(e, expr) || is_short_remainder(e, expr)
             ? emit_wrap
             : emit_binary)(e, expr);
        break;
    case WF_EXPR_SELECT:
        wf_emit_condition(e, expr->operand[0], WF_OPERAND);
        wf_emit(e, " ? ");
        wf_emit_expr(e, expr->operand[1], WF_OPERAND);
        wf_emit(e, " : ");
        wf_emit_expr(e, expr->operand[2], CONDITIONAL);
        break;
    case WF_EXPR_ASSIGN:
        emit_assignment(e, expr, "", expr->operand[1]);
        break;
    case WF_EXPR_UPDATE:
        emit_update(e, expr);
        break;
    case WF_EXPR_CALL:
        wf_emit_call(e, expr);
        break;
    case WF_EXPR_BUILTIN:
        wf_emit_builtin(e, expr);
        break;
    case WF_EXPR_BLOCK:
        emit_block(e, expr);
        break;
    default:
        wf_emit_access(e, expr, NULL);
    }
}

void wf_emit_expr(wf_emitter *e, const wf_expr *expr, int32_t least_power)
{
    const bool needs_parentheses = power_of(e, expr) < least_power;
    wf_emit(e, "%s", needs_parentheses ? "(" : "");
    emit_bare(e, expr);
    wf_emit(e, "%s", needs_parentheses ? ")" : "");
}

/* The grammar of operators. primaries.c has that of their simplest operands. */
#include <string.h>

#include "compiler/fold.h"
#include "compiler/parse/parser.h"

static const struct {
    const char *spelling, *assigning;
    wf_operator op;
    int32_t precedence;
} operators[] = {
    {"*", "*=", WF_MULTIPLY, 10},
    {"/", "/=", WF_DIVIDE, 10},
    {"%", "%=", WF_REMAINDER, 10},
    {"+", "+=", WF_ADD, 9},
    {"-", "-=", WF_SUBTRACT, 9},
    {"<<", "<<=", WF_SHIFT_LEFT, 8},
    {">>", ">>=", WF_SHIFT_RIGHT, 8},
    {"<", "", WF_LESS, 7},
    {"<=", "", WF_LESS_EQUAL, 7},
    {">", "", WF_GREATER, 7},
    {">=", "", WF_GREATER_EQUAL, 7},
    {"==", "", WF_EQUAL, 6},
    {"!=", "", WF_NOT_EQUAL, 6},
    {"&", "&=", WF_BIT_AND, 5},
    {"^", "^=", WF_BIT_XOR, 4},
    {"|", "|=", WF_BIT_OR, 3},
    {"&&", "", WF_AND, 2},
    {"||", "", WF_OR, 1},
};

/* Gives its place in the table, or -1. */
static int32_t assigning_operator(const wf_token *token)
{
    for (int32_t k = 0; k < (int32_t)WF_COUNT(operators) && token->length > 1; k++)
        if (wf_token_is(token, operators[k].assigning))
            return k;
    return -1;
}

wf_expr **wf_parse_arguments(wf_parser *p, uint32_t *count)
{
    wf_expr **arguments = NULL;
    for (*count = 0; !wf_accept(p, ")"); ++*count) {
        if (*count)
            wf_expect(p, ",");
        arguments = wf_workspace_grow(p->workspace, (void *)arguments, *count, sizeof(wf_expr *));
        arguments[*count] = wf_parse_assignment(p);
    }
    return arguments;
}

/* The symbol of a pointer variable, if the tokens from `start` on are just its name. */
static const wf_symbol *pointer_variable(const wf_parser *p, const wf_token *start,
                                         const wf_token *end)
{
    for (; end - start > 2 && wf_token_is(start, "(") && wf_token_is(end - 1, ")"); end--)
        start++;
    const wf_symbol *const symbol =
        end - start == 1 && start->name ? wf_look_up(p, start->name->symbol) : NULL;
    return symbol && symbol->token && symbol->kind != WF_SYMBOL_TABLE ? symbol : NULL;
}

/* An update of a reference variable is one of its last index. */
static wf_expr *make_update(wf_parser *p, wf_operator op, wf_expr *target, wf_expr *value,
                            bool is_postfix)
{
    if (target->kind != WF_EXPR_REFERENCE)
        return wf_make_update(p, op, target, value, is_postfix);
    if (op > WF_SUBTRACT || !wf_is_integer(value->type) || target->before)
        wf_syntax_error(p, "a pointer that is moved by an integer before this");
    const uint32_t last = target->count - 1;
    wf_expr *indices[WEFT_MAX_RANK];
    for (uint32_t d = 0; d < last; d++)
        indices[d] = target->operand[d];
    indices[last] = wf_make_update(p, op, target->operand[last], value, is_postfix);
    wf_expr *const moved = wf_new_expr(p, WF_EXPR_REFERENCE, target->type, target->count, indices);
    moved->array = target->array;
    return moved;
}

static wf_expr *parse_member(wf_parser *p, wf_expr *object)
{
    return p->lexer.is_cxx && wf_is_complex(object->type)
               ? wf_parse_complex_member(p, object)
               : wf_make_named_member(p, object, wf_expect_name(p)->text);
}

/* postfix: primary { [ expression ] | ( arguments ) | . name | -> name | ++ | -- } */
static wf_expr *parse_postfixes(wf_parser *p, wf_expr *expr)
{
    for (;;) {
        if (wf_accept(p, "[")) {
            expr = wf_make_index(p, expr, wf_parse_expression(p));
            wf_expect(p, "]");
        } else if (wf_accept(p, "(")) {
            uint32_t count = 0;
            wf_expr **const arguments = wf_parse_arguments(p, &count);
            expr = wf_call_pointer(p, expr, count, arguments);
        } else if (wf_accept(p, ".")) {
            expr = parse_member(p, expr);
        } else if (wf_accept(p, "->")) {
            expr = parse_member(p, wf_make_deref(p, expr));
        } else if (wf_token_is(p->at, "++") || wf_token_is(p->at, "--")) {
            const wf_operator op = p->at++->text[0] == '+' ? WF_ADD : WF_SUBTRACT;
            expr = make_update(p, op, expr, wf_integer(p, WF_INT, 1), true);
        } else {
            return expr;
        }
    }
}

/* In C++, (T(x) ...) is an expression in parentheses. */
static bool starts_cast(const wf_parser *p)
{
    const wf_token *const first = p->at + 1;
    if (wf_token_is(p->at, "(") && wf_starts_std_complex(p, first))
        return wf_token_is(p->at + p->at->span - 1, ">") ||
               wf_token_is(p->at + p->at->span - 1, "*");
    return wf_token_is(p->at, "(") && wf_starts_type(p, first) &&
           !(p->lexer.is_cxx && wf_keyword_of(first) != WF_KEY_TYPEOF &&
             wf_keyword_of(first) != WF_KEY_ATTRIBUTE && wf_token_is(first + 1, "(") &&
             !wf_token_is(first + 2, "*"));
}

/* ( type-name ) | unary. For a type, it gives an expression of that type. */
static wf_expr *parse_measured(wf_parser *p)
{
    const wf_token *const after = p->at + p->at->span + (p->at->kind != WF_TOKEN_END);
    if (!starts_cast(p) || wf_token_is(after, "{"))
        return wf_parse_cast(p);
    p->at++;
    const wf_type *const type = wf_parse_type_name(p);
    wf_expect(p, ")");
    return wf_new_expr(p, WF_EXPR_DEREF, type, 0, NULL);
}

static wf_expr *parse_sizeof(wf_parser *p)
{
    const wf_expr *const operand = parse_measured(p);
    if (operand->is_row)
        return wf_size_of_row(p, operand);
    if (operand->type->kind != WF_VOID)
        wf_need_size(p, operand->type, operand->variable ? operand->variable->name : NULL);
    return wf_integer(p, WF_UNSIGNED_LONG, wf_size_of(operand->type));
}

static wf_expr *parse_alignof(wf_parser *p)
{
    const wf_expr *const operand = parse_measured(p);
    const uint32_t asked = operand->variable ? operand->variable->alignment
                           : operand->member ? operand->member->alignment
                                             : 0;
    if (operand->type->record)
        wf_need_size(p, operand->type, NULL);
    return wf_integer(p, WF_UNSIGNED_LONG, wf_max(asked, wf_alignment_of(operand->type)));
}

static wf_expr *parse_address(wf_parser *p)
{
    const wf_token *const start = p->at;
    wf_expr *const operand = wf_parse_cast(p);
    const wf_symbol *const pointer = pointer_variable(p, start, p->at);
    if (pointer && pointer->kind == WF_SYMBOL_ALIAS)
        wf_make_ordinary_pointer(p, pointer->token);
    return wf_make_address(p, operand);
}

/* After __real__ or __imag__. A part of a variable can be assigned. */
static wf_expr *parse_part(wf_parser *p, const char *function)
{
    wf_expr *operand = wf_parse_cast(p);
    const bool is_assigned = wf_token_is(p->at, "=") || assigning_operator(p->at) >= 0;
    if (is_assigned && wf_is_complex(operand->type)) {
        const wf_type *const parts = wf_pointer_to(p, wf_real_type(operand->type));
        return wf_make_index(p, wf_convert(p, wf_make_address(p, operand), parts),
                             wf_integer(p, WF_INT, strcmp(function, "cimag") == 0));
    }
    return wf_call_library(p, wf_generic_version(p, function, 1, &operand), 1, &operand);
}

/* unary: postfix | ++ unary | -- unary | operator cast | sizeof measured | _Alignof measured */
static wf_expr *parse_unary(wf_parser *p)
{
    if (wf_accept(p, "+"))
        return wf_promote(p, wf_parse_cast(p));
    if (wf_accept(p, "-"))
        return wf_make_unary(p, WF_NEGATE, wf_parse_cast(p));
    if (wf_accept(p, "!"))
        return wf_make_unary(p, WF_NOT, wf_parse_cast(p));
    if (wf_accept(p, "~"))
        return wf_make_unary(p, WF_COMPLEMENT, wf_parse_cast(p));
    if (wf_accept(p, "*"))
        return wf_make_deref(p, wf_parse_cast(p));
    if (wf_accept(p, "&"))
        return parse_address(p);
    if (wf_token_is(p->at, "++") || wf_token_is(p->at, "--")) {
        const wf_operator op = p->at++->text[0] == '+' ? WF_ADD : WF_SUBTRACT;
        wf_expr *const target = wf_parse_cast(p);
        return make_update(p, op, target, wf_integer(p, WF_INT, 1), false);
    }
    if (wf_accept_keyword(p, WF_KEY_SIZEOF))
        return parse_sizeof(p);
    if (wf_accept_keyword(p, WF_KEY_ALIGNOF))
        return parse_alignof(p);
    if (wf_accept_keyword(p, WF_KEY_REAL))
        return parse_part(p, "creal");
    if (wf_accept_keyword(p, WF_KEY_IMAGINARY))
        return parse_part(p, "cimag");
    return parse_postfixes(p, wf_parse_primary(p));
}

/* cast: unary | ( type-name ) cast | compound-literal */
wf_expr *wf_parse_cast(wf_parser *p)
{
    wf_expr *expr = NULL;
    wf_nest(p);
    if (starts_cast(p)) {
        p->at++;
        const wf_type *const type = wf_parse_type_name(p);
        wf_expect(p, ")");
        expr = wf_token_is(p->at, "{") ? parse_postfixes(p, wf_parse_compound_literal(p, type))
                                       : wf_make_cast(p, wf_parse_cast(p), type);
    } else {
        expr = parse_unary(p);
    }
    wf_unnest(p);
    return expr;
}

/* binary: cast { operator cast }, by precedence climbing */
static wf_expr *parse_binary(wf_parser *p, int32_t least)
{
    wf_expr *left = wf_parse_cast(p);
    for (size_t k = 0; k < WF_COUNT(operators) && p->at->kind == WF_TOKEN_PUNCTUATOR;) {
        if (operators[k].precedence < least || !wf_accept(p, operators[k].spelling)) {
            k++;
            continue;
        }
        wf_expr *const right = parse_binary(p, operators[k].precedence + 1);
        left = wf_settle_first_tie(p, wf_make_binary(p, operators[k].op, left, right));
        k = 0;
    }
    return left;
}

/* conditional: binary [ ? [ expression ] : conditional ] */
wf_expr *wf_parse_conditional(wf_parser *p)
{
    wf_expr *condition = parse_binary(p, 0);
    if (!wf_accept(p, "?"))
        return condition;
    wf_nest(p);
    wf_expr *yes = NULL;
    if (wf_token_is(p->at, ":")) {
        condition = wf_value(p, condition);
        if (!wf_is_scalar(condition->type))
            wf_syntax_error(p, "a number or a pointer before this");
        yes = wf_temporary(p, condition->type);
        condition = wf_make_assign(p, yes, condition);
    } else {
        yes = wf_parse_expression(p);
    }
    wf_expect(p, ":");
    wf_expr *const no = wf_parse_conditional(p);
    wf_unnest(p);
    return wf_make_select(p, condition, yes, no);
}

static wf_expr *parse_right_side(wf_parser *p)
{
    wf_nest(p);
    wf_expr *const value = wf_parse_assignment(p);
    wf_unnest(p);
    return value;
}

/* assignment: conditional [ assignment-operator assignment ] */
wf_expr *wf_parse_assignment(wf_parser *p)
{
    const wf_token *const start = p->at;
    wf_expr *const target = wf_parse_conditional(p);
    const wf_symbol *const pointer = pointer_variable(p, start, p->at);
    if (wf_accept(p, "=")) {
        wf_expr *const value = parse_right_side(p);
        wf_expr *const as_indices = pointer ? wf_assign_to_pointer(p, pointer, value) : NULL;
        return as_indices ? as_indices : wf_make_assign(p, target, value);
    }
    const int32_t k = assigning_operator(p->at);
    if (k < 0)
        return target;
    p->at++;
    return make_update(p, operators[k].op, target, parse_right_side(p), false);
}

/* expression: assignment { , assignment } */
wf_expr *wf_parse_expression(wf_parser *p)
{
    wf_expr *expr = wf_parse_assignment(p);
    while (wf_accept(p, ","))
        expr = wf_make_binary(p, WF_COMMA, expr, wf_parse_assignment(p));
    return expr;
}

wf_wide wf_parse_constant(wf_parser *p)
{
    const wf_token *const start = p->at;
    wf_wide value = 0;
    if (!wf_fold_integer(wf_parse_conditional(p), &value)) {
        p->at = start;
        wf_syntax_error(p, "an integer constant");
    }
    return value;
}

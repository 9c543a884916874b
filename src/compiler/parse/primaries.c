/* The grammar of primary expressions: names, selections by type, and what stands in parentheses. */
#include "compiler/parse/parser.h"

/* In a subscript, an unknown name with all its members, subscripts and calls is some integer. Its
 * operands show whether that depends on an index. */
static wf_expr *parse_unknown(wf_parser *p, const wf_name *name)
{
    wf_expr *operand = wf_integer(p, WF_INT, 0);
    *p->unknown_name = *p->unknown_name ? *p->unknown_name : name->text;
    for (;;) {
        if (wf_accept(p, ".") || wf_accept(p, "->")) {
            (void)wf_expect_name(p);
        } else if (wf_token_is(p->at, ":") && wf_token_is(p->at + 1, ":")) {
            p->at += 2;
            (void)wf_expect_name(p);
        } else if (wf_accept(p, "[")) {
            operand = wf_make_binary(p, WF_COMMA, operand, wf_parse_expression(p));
            wf_expect(p, "]");
        } else if (wf_accept(p, "(")) {
            uint32_t count = 0;
            wf_expr **const arguments = wf_parse_arguments(p, &count);
            for (uint32_t k = 0; k < count; k++)
                operand = wf_make_binary(p, WF_COMMA, operand, arguments[k]);
        } else {
            return wf_make_builtin(p, WF_BUILTIN_UNKNOWN, name->text, wf_basic_type(WF_LONG_INT), 1,
                                   &operand);
        }
    }
}

/* A helper must be portable even where a subscript calls it. */
static wf_expr *parse_helper(wf_parser *p, const wf_name *name, wf_helper *helper)
{
    uint32_t count = 0;
    const bool is_called = wf_accept(p, "(");
    wf_expr **const arguments = is_called ? wf_parse_arguments(p, &count) : NULL;
    const char **const unknown_name = p->unknown_name;
    p->unknown_name = NULL;
    wf_expr *const result = is_called ? wf_call_helper(p, name, helper, count, arguments)
                                      : wf_helper_address(p, name, helper);
    p->unknown_name = unknown_name;
    return result;
}

/* A name may stand in parentheses or come from a _Generic, and still be called. */
static wf_expr *parse_name(wf_parser *p, const wf_name *name)
{
    wf_symbol *const symbol = wf_look_up(p, name->symbol);
    if (symbol && symbol->kind == WF_SYMBOL_TABLE)
        wf_parse_table(p, symbol);
    const bool is_helper = symbol && symbol->kind == WF_SYMBOL_HELPER;
    if (is_helper && symbol->helper->body && !p->hides_helpers)
        return parse_helper(p, name, symbol->helper);
    if (symbol && symbol->kind == WF_SYMBOL_VARIABLE)
        return wf_variable_expr(p, symbol->variable);
    if (symbol && symbol->kind == WF_SYMBOL_ALIAS)
        return symbol->expr;
    wf_expr *const builtin =
        !symbol || (is_helper && !symbol->helper->body) ? wf_parse_builtin(p, name) : NULL;
    if (builtin)
        return builtin;
    if (p->unknown_name)
        return parse_unknown(p, name);
    if (symbol && symbol->kind == WF_SYMBOL_REFUSED)
        wf_refuse_text(p, "%s", symbol->reason);
    if (symbol && symbol->kind == WF_SYMBOL_TYPE)
        wf_syntax_error(p, "an expression before this");
    wf_refuse_text(p, "'%s' is not %s in WEFT_COMMON", name->text, symbol ? "defined" : "declared");
}

/* The selected expression may be the name of a function whose arguments follow the _Generic. */
static wf_expr *parse_selected(wf_parser *p, const wf_token *start)
{
    const wf_token *const end = p->at;
    if (wf_is_identifier(start) && (wf_token_is(start + 1, ",") || wf_token_is(start + 1, ")")))
        return parse_name(p, start->name);
    p->at = start;
    wf_expr *const selected = wf_parse_assignment(p);
    p->at = end;
    return selected;
}

/* Gives NULL for a type that no GPU has, which the C library's macros list too. */
static const wf_type *parse_association_type(wf_parser *p)
{
    const wf_token *end = p->at;
    bool is_supported = true;
    for (; end->name; end++)
        is_supported &= wf_keyword_of(end) != WF_KEY_UNSUPPORTED;
    if (is_supported)
        return wf_parse_type_name(p);
    p->at = end;
    return NULL;
}

/* _Generic ( assignment , { type-name : assignment | default : assignment }, ... )
 *
 * The other associations are skipped, since they may name what no GPU has. */
static wf_expr *parse_generic(wf_parser *p)
{
    wf_expect(p, "(");
    const wf_type *const type = wf_decayed(p, wf_parse_assignment(p))->type;
    const wf_token *selected = NULL;
    const wf_token *otherwise = NULL;
    while (wf_accept(p, ",")) {
        const bool is_default = wf_accept_keyword(p, WF_KEY_DEFAULT);
        const wf_type *const option = is_default ? NULL : parse_association_type(p);
        wf_expect(p, ":");
        if (is_default)
            otherwise = p->at;
        else if (option && !selected && !option->is_const && !option->is_volatile &&
                 wf_types_compatible(option, type))
            selected = p->at;
        wf_skip_argument(p);
    }
    if (!selected && !otherwise)
        wf_syntax_error(p, "an association for the type");
    wf_expect(p, ")");
    return parse_selected(p, selected ? selected : otherwise);
}

/* ({ statements }), whose value is that of the last */
static wf_expr *parse_statement_expression(wf_parser *p)
{
    if (!p->frame.function || p->unknown_name)
        wf_syntax_error(p, "an expression");
    const wf_function_state outer = p->frame;
    const wf_symbol *const scope = wf_enter_scope(p);
    p->frame = (wf_function_state){outer.function, outer.signature, .is_in_expression = true};
    const uint32_t mark = wf_start_measuring(p);
    const uint32_t first_node = p->program->expr_count;
    wf_stmt *statements = wf_parse_statements(p);
    const uint32_t depth = wf_measured_depth(p, mark);
    p->frame = outer;
    wf_leave_scope(p, scope);
    wf_expect(p, "}");
    wf_stmt **last = &statements;
    while (*last && (*last)->next)
        last = &(*last)->next;
    wf_expr *value = NULL;
    if (*last && (*last)->kind == WF_STMT_EXPRESSION && !(*last)->expr->is_unused) {
        value = (*last)->expr;
        *last = NULL;
    }
    wf_expr *const block = wf_new_expr(
        p, WF_EXPR_BLOCK, value ? value->type : wf_basic_type(WF_VOID), value != NULL, &value);
    block->statements = statements;
    block->size = (uint32_t)wf_max(block->size, p->program->expr_count - first_node);
    wf_deepen(p, block, depth);
    return block;
}

/* C++ has T(x) and static_cast<T>(x), and the C library's headers use both. */
static wf_expr *parse_cxx_cast(wf_parser *p)
{
    const bool is_named = wf_accept_keyword(p, WF_KEY_CAST);
    if (is_named)
        wf_expect(p, "<");
    p->open_casts = is_named;
    const wf_type *const type = is_named ? wf_parse_type_name(p) : wf_parse_specifiers(p).type;
    if (p->open_casts)
        wf_expect(p, ">");
    p->open_casts = 0;
    if (!type)
        wf_syntax_error(p, "a type");
    if (!is_named && wf_is_complex(type) && (wf_token_is(p->at, "(") || wf_token_is(p->at, "{")))
        return wf_parse_complex_constructor(p, type);
    wf_expect(p, "(");
    wf_expr *const operand = wf_parse_expression(p);
    wf_expect(p, ")");
    return wf_make_cast(p, operand, type);
}

/* primary: name | constant | string | ( expression ) | ({ statements }) | generic-selection */
wf_expr *wf_parse_primary(wf_parser *p)
{
    if (p->at->kind == WF_TOKEN_NUMBER)
        return wf_parse_number(p);
    if (p->at->kind == WF_TOKEN_CHARACTER)
        return wf_parse_character(p);
    if (p->at->kind == WF_TOKEN_STRING)
        return wf_parse_string(p);
    if (wf_accept_keyword(p, WF_KEY_GENERIC))
        return parse_generic(p);
    if (p->lexer.is_cxx && (wf_starts_type(p, p->at) || wf_keyword_of(p->at) == WF_KEY_CAST))
        return parse_cxx_cast(p);
    wf_expr *const of_std = wf_parse_std_function(p);
    if (of_std)
        return of_std;
    if (wf_is_identifier(p->at))
        return parse_name(p, p->at++->name);
    if (wf_keyword_of(p->at) == WF_KEY_UNSUPPORTED)
        wf_refuse_text(p, "'%s' cannot be used on a GPU", p->at->name->text);
    if (!wf_accept(p, "("))
        wf_syntax_error(p, "an expression");
    if (wf_is_identifier(p->at) && wf_token_is(p->at + 1, ")")) {
        const wf_name *const name = p->at->name;
        p->at += 2;
        wf_expr *const named = parse_name(p, name);
        /* In a subscript this may be a cast to a type that is not in WEFT_COMMON. */
        const bool is_cast = named->kind == WF_EXPR_BUILTIN &&
                             named->builtin == WF_BUILTIN_UNKNOWN &&
                             (p->at->kind == WF_TOKEN_NAME || p->at->kind == WF_TOKEN_NUMBER);
        return is_cast ? wf_parse_cast(p) : named;
    }
    wf_expr *const inner =
        wf_accept(p, "{") ? parse_statement_expression(p) : wf_parse_expression(p);
    wf_expect(p, ")");
    return inner;
}

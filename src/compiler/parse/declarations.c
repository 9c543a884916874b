/* Declarations of variables, types and helpers, in a function and at file scope. */
#include <stdio.h>
#include <string.h>

#include "compiler/fold.h"
#include "compiler/parse/parser.h"
#include "util/error.h"

static const char *kept_text(wf_parser *p, const char *text)
{
    return wf_intern(&p->lexer, text, strlen(text))->text;
}

static void declare_refused(wf_parser *p, wf_name *name, const char *predicate)
{
    char reason[512];
    (void)snprintf(reason, sizeof reason, "'%.200s' %s", name->text, predicate);
    wf_declare(p, &name->symbol, WF_SYMBOL_REFUSED)->reason = kept_text(p, reason);
}

static bool have_same_parameters(const wf_type *a, const wf_type *b)
{
    bool are_same = a->length == b->length;
    for (int64_t k = 0; are_same && k < a->length; k++)
        are_same = wf_types_compatible(a->parameters[k], b->parameters[k]);
    return are_same;
}

/* In C++, a name that was refused may be another version of the function. */
static bool overloads(const wf_parser *p, const wf_symbol *known, const wf_type *type)
{
    if (!p->lexer.is_cxx || !known || known->owner)
        return false;
    return known->kind == WF_SYMBOL_REFUSED ||
           (known->kind == WF_SYMBOL_HELPER && !have_same_parameters(known->helper->type, type));
}

static void declare_helper(wf_parser *p, const wf_declarator *declarator, const wf_token *body)
{
    wf_name *const name = declarator->name->name;
    const wf_symbol *const known = wf_look_up(p, name->symbol);
    if (overloads(p, known, declarator->type)) {
        declare_refused(p, name, "is overloaded, which C does not allow");
        return;
    }
    wf_helper *helper = known && known->kind == WF_SYMBOL_HELPER ? known->helper : NULL;
    if (!helper)
        wf_declare(p, &name->symbol, WF_SYMBOL_HELPER)->helper = helper =
            WF_NEW(p->workspace, wf_helper, 1);
    const bool has_names = declarator->parameters || !declarator->type->length;
    if (!helper->body)
        *helper = (wf_helper){declarator->type, declarator->parameters, has_names ? body : NULL,
                              declarator->is_variadic, NULL};
}

/* The host would see later changes to it, and a GPU would not. */
static void declare_global(wf_parser *p, wf_name *name, const wf_type *type)
{
    declare_refused(p, name,
                    type->is_const && !type->is_volatile
                        ? "is a global variable without an initializer in WEFT_COMMON: give it "
                          "one there, or pass it as a WEFT_VALUE"
                    : p->frame.function
                        ? "is a static variable: make it const, or keep it in a buffer"
                        : "is a global variable: make it const, or pass it as a WEFT_VALUE");
    if (wf_accept(p, "="))
        while (!wf_token_is(p->at, ",") && !wf_token_is(p->at, ";"))
            wf_skip_balanced(p);
}

static void declare_constant(wf_parser *p, const wf_declarator *declarator, uint32_t alignment)
{
    wf_name *const name = declarator->name->name;
    wf_variable *const variable =
        wf_new_variable(p, name->text, declarator->type, WF_CONSTANT_STORAGE);
    const bool waits = !p->frame.function && wf_token_is(p->at, "{");
    variable->alignment = alignment;
    if (!waits)
        wf_parse_constant_initializer(p, variable);
    wf_symbol *const symbol =
        wf_declare(p, &name->symbol, waits ? WF_SYMBOL_TABLE : WF_SYMBOL_VARIABLE);
    symbol->variable = variable;
    symbol->token = waits ? p->at : NULL;
    if (waits)
        wf_skip_balanced(p);
}

static wf_stmt *declaration_of(wf_parser *p, wf_variable *variable, wf_expr *value)
{
    wf_stmt *const stmt = wf_new_stmt(p, WF_STMT_DECLARE, NULL);
    stmt->variable = variable;
    if (value) {
        stmt->init = WF_NEW(p->workspace, wf_init, 1);
        *stmt->init =
            (wf_init){NULL, wf_variable_expr(p, variable), wf_convert(p, value, variable->type)};
    }
    return stmt;
}

/* Declares the index variables of a reference. */
static wf_stmt *declare_indices(wf_parser *p, const wf_expr *reference, const wf_expr *value)
{
    wf_stmt *list =
        value && value->before ? wf_new_stmt(p, WF_STMT_EXPRESSION, value->before) : NULL;
    wf_stmt **last = list ? &list->next : &list;
    for (uint32_t d = 0; d < reference->count; d++, last = &(*last)->next)
        *last =
            declaration_of(p, reference->operand[d]->variable, value ? value->operand[d] : NULL);
    /* Only the tree knows the true length of a row. */
    p->program->differs_from_text |= reference->count < reference->array->rank;
    return list;
}

static wf_symbol *declare_variable(wf_parser *p, const wf_token *name, const wf_type *type)
{
    wf_variable *const variable = wf_new_variable(p, name->name->text, type, WF_AUTOMATIC_STORAGE);
    wf_symbol *const symbol = wf_declare(p, &name->name->symbol, WF_SYMBOL_VARIABLE);
    symbol->variable = variable;
    return symbol;
}

/* `value` has been read already, since it decides what kind of variable this is. */
static wf_stmt *declare_with_value(wf_parser *p, const wf_token *name, const wf_type *type,
                                   wf_expr *value)
{
    const wf_symbol *const reference =
        type->kind == WF_POINTER ? wf_declare_reference(p, name, type, value) : NULL;
    if (reference)
        return declare_indices(p, reference->expr, value);
    wf_symbol *const symbol = declare_variable(p, name, type);
    symbol->token = type->kind == WF_POINTER && !value ? name : NULL;
    return declaration_of(p, symbol->variable, value);
}

static wf_stmt *declare_local(wf_parser *p, const wf_declarator *declarator, uint32_t alignment)
{
    const wf_type *const type = declarator->type;
    const bool has_initializer = wf_accept(p, "=");
    if (type->kind == WF_POINTER && !(has_initializer && wf_token_is(p->at, "{")))
        return declare_with_value(p, declarator->name, type,
                                  has_initializer ? wf_parse_assignment(p) : NULL);
    wf_variable *const variable = declare_variable(p, declarator->name, type)->variable;
    wf_stmt *const stmt = declaration_of(p, variable, NULL);
    variable->alignment = alignment;
    if (has_initializer)
        stmt->init = wf_parse_initializer(p, variable, &stmt->is_zeroed);
    wf_need_size(p, variable->type, variable->name);
    stmt->is_zeroed |= p->lexer.is_cxx && !has_initializer && wf_holds_complex(type);
    if (has_initializer && wf_make_table(p, variable, stmt->init))
        return NULL;
    if (stmt->init && stmt->init->target->variable == variable && wf_is_lvalue(stmt->init->value))
        variable->copied = stmt->init->value;
    /* As in C++, such a variable may be the length of an array. */
    wf_wide value = 0;
    if (type->is_const && !type->is_volatile && stmt->init && wf_is_integer(type) &&
        wf_fold_integer(stmt->init->value, &value)) {
        wf_init *const constant = WF_NEW(p->workspace, wf_init, 1);
        *constant = (wf_init){NULL, stmt->init->target, wf_integer(p, type->kind, value)};
        variable->init = constant;
    }
    return stmt;
}

/* name = assignment, after `auto` */
static wf_stmt *parse_deduced(wf_parser *p)
{
    const wf_token *const name = p->at;
    (void)wf_expect_name(p);
    wf_expect(p, "=");
    if (!p->frame.function)
        wf_syntax_error(p, "a type before this");
    wf_expr *const value = wf_decayed(p, wf_parse_assignment(p));
    wf_need_size(p, value->type, name->name->text);
    return declare_with_value(p, name, wf_qualified(p, value->type, false, false), value);
}

/* Gives the statements that a local variable needs. *is_definition is set after a helper's body. */
static wf_stmt *parse_one(wf_parser *p, wf_specifiers specifiers, bool *is_definition)
{
    if (!specifiers.type)
        return parse_deduced(p);
    if (p->lexer.is_cxx && p->frame.function && wf_is_complex(specifiers.type) &&
        wf_is_identifier(p->at) && (wf_token_is(p->at + 1, "(") || wf_token_is(p->at + 1, "{"))) {
        const wf_token *const name = p->at++;
        return declare_with_value(p, name, specifiers.type,
                                  wf_parse_complex_constructor(p, specifiers.type));
    }
    const wf_declarator declarator = wf_parse_declarator(p, &specifiers);
    if (!declarator.name)
        wf_syntax_error(p, "a name");
    wf_name *const name = declarator.name->name;
    if (specifiers.is_typedef) {
        const wf_type *const type = wf_aligned(p, declarator.type, specifiers.alignment);
        wf_declare(p, &name->symbol, WF_SYMBOL_TYPE)->type = type;
        wf_name_record(p, name, type, false);
    } else if (declarator.type->kind == WF_FUNCTION) {
        *is_definition = !p->frame.function && wf_token_is(p->at, "{");
        declare_helper(p, &declarator, *is_definition ? p->at : NULL);
        if (*is_definition)
            wf_skip_balanced(p);
    } else if (p->frame.function && !specifiers.is_static && !specifiers.is_extern) {
        return declare_local(p, &declarator, specifiers.alignment);
    } else if (declarator.type->is_const && !declarator.type->is_volatile && wf_accept(p, "=")) {
        declare_constant(p, &declarator, specifiers.alignment);
    } else {
        declare_global(p, name, declarator.type);
    }
    return NULL;
}

/* declaration: specifiers [ declarator [ = initializer ], ... ] ; | specifiers declarator { ... }
 */
wf_stmt *wf_parse_declaration(wf_parser *p)
{
    if (wf_accept_keyword(p, WF_KEY_STATIC_ASSERT))
        wf_skip_balanced(p);
    if (wf_accept(p, ";"))
        return NULL;
    const wf_specifiers specifiers = wf_parse_specifiers(p);
    wf_stmt *list = NULL;
    bool is_definition = false;
    for (wf_stmt **last = &list; !wf_token_is(p->at, ";");) {
        for (*last = parse_one(p, specifiers, &is_definition); *last;)
            last = &(*last)->next;
        if (is_definition)
            return NULL;
        if (!wf_accept(p, ","))
            break;
    }
    wf_expect(p, ";");
    return list;
}

static void parse_external_declaration(void *parser)
{
    (void)wf_parse_declaration(parser);
}

/* In C++ the declaration may be another version of a helper, which calls could then mean. */
static void refuse_name(wf_parser *p, const wf_token *token, const char *reason)
{
    const wf_symbol *const known = wf_is_identifier(token) ? token->name->symbol : NULL;
    if (wf_is_identifier(token) && (!known || (p->lexer.is_cxx && known->kind == WF_SYMBOL_HELPER)))
        wf_declare(p, &token->name->symbol, WF_SYMBOL_REFUSED)->reason = reason;
}

static void refuse_enumerators(wf_parser *p, const wf_token *brace, const char *reason)
{
    for (const wf_token *token = brace + 1; token < brace + brace->span; token += token->span + 1)
        if (token == brace + 1 || wf_token_is(token - 1, ","))
            refuse_name(p, token, reason);
}

/* Steps over a declaration that has failed, and gives its error to the names that it may declare:
 * those outside all brackets and initializers, and an enum's constants. */
static void refuse_names(wf_parser *p, const char *reason)
{
    bool is_enum = false;
    bool is_initializer = false;
    bool is_function = false;
    while (p->at->kind != WF_TOKEN_END && !wf_accept(p, ";")) {
        const wf_token *const token = p->at;
        p->at += token->span + 1;
        if (!is_initializer)
            refuse_name(p, token, reason);
        if (wf_token_is(token, "{") && is_function)
            return;
        if (wf_token_is(token, "{") && is_enum)
            refuse_enumerators(p, token, reason);
        is_enum = wf_keyword_of(token) == WF_KEY_ENUM || (is_enum && !wf_token_is(token, "{"));
        is_initializer = wf_token_is(token, "=") || (is_initializer && !wf_token_is(token, ","));
        is_function |=
            !is_initializer && token->name && !token->name->keyword && wf_token_is(p->at, "(");
    }
}

void wf_parse_file_scope(wf_parser *p, const char *text)
{
    for (p->at = wf_tokenize(&p->lexer, text); p->at->kind != WF_TOKEN_END;) {
        const wf_token *const start = p->at;
        const wf_symbol *const scope = p->newest;
        const weft_status status = wf_workspace_run(p->workspace, parse_external_declaration, p);
        if (status == WEFT_OK)
            continue;
        if (status != WEFT_ERR_COMPILE || p->needs_another_pass)
            wf_workspace_fail(p->workspace, status);
        /* What the declaration had completed stays, such as the first constants of an enum. */
        const wf_symbol *kept = p->newest;
        while (kept != scope && kept->scope_depth)
            kept = kept->older;
        wf_leave_scope(p, kept);
        p->attempt++;
        p->frame = (wf_function_state){0};
        p->nesting = p->scope_depth = 0;
        p->at = start;
        refuse_names(p, kept_text(p, wf_message()));
    }
}

/* Declaration specifiers and declarators, which together give a name its type. */
#include <string.h>

#include "compiler/fold.h"
#include "compiler/parse/parser.h"

static wf_type *new_type(wf_parser *p, wf_type type)
{
    wf_type *const made = WF_NEW(p->workspace, wf_type, 1);
    *made = type;
    return made;
}

/* Functions on types recurse along `base`, so its length has the parser's limit too. */
static const wf_type *derived_type(wf_parser *p, wf_type type)
{
    const uint32_t nesting = p->nesting;
    for (const wf_type *inner = type.base; inner; inner = inner->base)
        wf_nest(p);
    p->nesting = nesting;
    return new_type(p, type);
}

const wf_type *wf_pointer_to(wf_parser *p, const wf_type *base)
{
    return derived_type(p, (wf_type){.kind = WF_POINTER, .base = base});
}

const wf_type *wf_array_of(wf_parser *p, const wf_type *element, int64_t length)
{
    return derived_type(p, (wf_type){.kind = WF_ARRAY,
                                     .is_const = element->is_const,
                                     .is_volatile = element->is_volatile,
                                     .base = element,
                                     .length = length});
}

const wf_type *wf_qualified(wf_parser *p, const wf_type *type, bool is_const, bool is_volatile)
{
    if (type->is_const == is_const && type->is_volatile == is_volatile)
        return type;
    wf_type *const copy = new_type(p, *type);
    if (type->kind == WF_ARRAY)
        copy->base = wf_qualified(p, type->base, is_const, is_volatile);
    copy->is_const = is_const;
    copy->is_volatile = is_volatile;
    return copy;
}

const wf_type *wf_aligned(wf_parser *p, const wf_type *type, uint32_t alignment)
{
    if (!alignment || alignment == wf_alignment_of(type))
        return type;
    /* The typedef is the only name of such a struct, so the alignment can be the struct's own. */
    wf_struct *const record = type->record;
    if (record && !record->name && alignment > record->alignment && record->size % alignment == 0) {
        record->asked_alignment = record->alignment = alignment;
        return type;
    }
    wf_type *const copy = new_type(p, *type);
    copy->alignment = alignment;
    return copy;
}

void wf_name_record(wf_parser *p, const wf_name *name, const wf_type *type, bool is_tag)
{
    if (type->kind != WF_RECORD)
        return;
    if (!type->record->name)
        type->record->name = name->text;
    if (p->frame.function)
        return;
    wf_type_name *const entry = WF_NEW(p->workspace, wf_type_name, 1);
    *entry = (wf_type_name){p->program->type_names, name->text, is_tag, type->record};
    p->program->type_names = entry;
}

static const wf_type *named_type(const wf_parser *p, const wf_token *token)
{
    if (!wf_is_identifier(token))
        return NULL;
    const wf_symbol *symbol = wf_look_up(p, token->name->symbol);
    if (!symbol && p->lexer.is_cxx)
        symbol = wf_look_up(p, token->name->tag);
    return symbol && symbol->kind == WF_SYMBOL_TYPE ? symbol->type : NULL;
}

/* GNU C has `typeof`, and in ISO C that is a name like any other. */
static bool is_plain_typeof(const wf_parser *p, const wf_token *token)
{
    return wf_is_identifier(token) && strcmp(token->name->text, "typeof") == 0 &&
           !wf_look_up(p, token->name->symbol) && wf_token_is(token + 1, "(");
}

bool wf_starts_type(const wf_parser *p, const wf_token *token)
{
    const wf_keyword keyword = wf_keyword_of(token);
    return (keyword >= WF_KEY_VOID && keyword <= WF_KEY_UNSUPPORTED) || named_type(p, token) ||
           is_plain_typeof(p, token) || wf_starts_std_complex(p, token);
}

static void ask_for_alignment(wf_parser *p, wf_specifiers *into, wf_wide alignment)
{
    enum { LARGEST_ALIGNMENT = 1 << 16 };
    if (alignment < 0 || alignment > LARGEST_ALIGNMENT || alignment & (alignment - 1))
        wf_refuse_text(p, "an alignment is no power of two up to %d", LARGEST_ALIGNMENT);
    into->alignment = (uint32_t)wf_max(into->alignment, (int64_t)alignment);
}

/* An attribute may have two underscores on each side. */
static bool is_attribute(const wf_token *token, const char *name)
{
    const char *const text = token->name ? token->name->text : "";
    const size_t start = strncmp(text, "__", 2) == 0 ? 2 : 0;
    return strncmp(text + start, name, strlen(name)) == 0 &&
           strcmp(text + start + strlen(name), start ? "__" : "") == 0;
}

/* attribute: name | name ( arguments ) */
static void parse_attribute(wf_parser *p, wf_specifiers *into)
{
    const wf_token *const name = p->at;
    if (is_attribute(name, "vector_size") || is_attribute(name, "ext_vector_type") ||
        is_attribute(name, "mode") || is_attribute(name, "cleanup"))
        wf_refuse_text(p, "the attribute '%s' cannot be used on a GPU", name->name->text);
    into->is_packed |= is_attribute(name, "packed");
    if (!is_attribute(name, "aligned")) {
        wf_skip_argument(p);
        return;
    }
    p->at++;
    const bool has_number = wf_accept(p, "(");
    ask_for_alignment(p, into, has_number ? wf_parse_constant(p) : (wf_wide)alignof(max_align_t));
    if (has_number)
        wf_expect(p, ")");
}

/* attributes: { __attribute__ (( attribute, ... )) | [[ ... ]] } */
void wf_parse_attributes(wf_parser *p, wf_specifiers *into)
{
    for (;;) {
        if (wf_token_is(p->at, "[") && wf_token_is(p->at + 1, "[")) {
            wf_skip_balanced(p);
            continue;
        }
        if (!wf_accept_keyword(p, WF_KEY_ATTRIBUTE))
            return;
        wf_expect(p, "(");
        wf_expect(p, "(");
        do
            parse_attribute(p, into);
        while (wf_accept(p, ","));
        wf_expect(p, ")");
        wf_expect(p, ")");
    }
}

/* ( type-name ) | ( expression ) */
static const wf_type *parse_typeof(wf_parser *p)
{
    wf_expect(p, "(");
    const wf_type *const type =
        wf_starts_type(p, p->at) ? wf_parse_type_name(p) : wf_parse_expression(p)->type;
    wf_expect(p, ")");
    return type;
}

/* ( type-name ) | ( constant ) */
void wf_parse_alignas(wf_parser *p, wf_specifiers *into)
{
    wf_expect(p, "(");
    ask_for_alignment(p, into,
                      wf_starts_type(p, p->at) ? wf_alignment_of(wf_parse_type_name(p))
                                               : wf_parse_constant(p));
    wf_expect(p, ")");
}

/* weft_rows_ < type-name , rank > */
static const wf_type *parse_rows(wf_parser *p)
{
    wf_expect(p, "<");
    const wf_type *type = wf_parse_type_name(p);
    wf_expect(p, ",");
    if (p->at->kind != WF_TOKEN_NUMBER || p->at->length != 1)
        wf_syntax_error(p, "a rank");
    for (int32_t rank = p->at++->text[0] - '0'; rank > 1; rank--)
        type = wf_array_of(p, type, WF_VARIABLE_LENGTH);
    wf_expect(p, ">");
    return wf_pointer_to(p, type);
}

/* `seen` counts each keyword up to WF_KEY_COMPLEX. */
static const wf_type *basic_type(wf_parser *p, const int32_t *seen)
{
    const bool is_unsigned = seen[WF_KEY_UNSIGNED];
    if (seen[WF_KEY_DOUBLE] && seen[WF_KEY_LONG])
        return wf_basic_type(WF_LONG_DOUBLE);
    if (seen[WF_KEY_COMPLEX] && (seen[WF_KEY_INT] || seen[WF_KEY_LONG] || seen[WF_KEY_SHORT] ||
                                 seen[WF_KEY_CHAR] || is_unsigned))
        wf_refuse_text(p, "complex integers cannot be used on a GPU");
    if (seen[WF_KEY_COMPLEX])
        return wf_basic_type(seen[WF_KEY_FLOAT] ? WF_COMPLEX_FLOAT : WF_COMPLEX_DOUBLE);
    if (seen[WF_KEY_FLOAT] || seen[WF_KEY_DOUBLE])
        return wf_basic_type(seen[WF_KEY_FLOAT] ? WF_FLOAT : WF_DOUBLE);
    if (seen[WF_KEY_VOID] || seen[WF_KEY_BOOL])
        return wf_basic_type(seen[WF_KEY_VOID] ? WF_VOID : WF_BOOL);
    if (seen[WF_KEY_CHAR] && !is_unsigned && !seen[WF_KEY_SIGNED])
        return wf_basic_type(p->char_kind);
    const wf_type_kind kind = seen[WF_KEY_CHAR]       ? WF_SIGNED_CHAR
                              : seen[WF_KEY_SHORT]    ? WF_SHORT_INT
                              : seen[WF_KEY_INT128]   ? WF_INT128
                              : seen[WF_KEY_LONG] > 1 ? WF_LONG_LONG
                              : seen[WF_KEY_LONG]     ? WF_LONG_INT
                                                      : WF_INT;
    return wf_basic_type(kind + is_unsigned);
}

static _Noreturn void refuse_unknown_type(wf_parser *p)
{
    if (!wf_is_identifier(p->at))
        wf_syntax_error(p, "a type");
    const wf_symbol *const symbol = wf_look_up(p, p->at->name->symbol);
    if (symbol && symbol->kind == WF_SYMBOL_REFUSED)
        wf_refuse_text(p, "%s", symbol->reason);
    wf_refuse_text(p, "the type '%s' is not declared in WEFT_COMMON", p->at->name->text);
}

/* specifiers: { storage-class | qualifier | alignment | attributes | type-specifier } */
wf_specifiers wf_parse_specifiers(wf_parser *p)
{
    wf_specifiers made = {0};
    int32_t seen[WF_KEY_UNSUPPORTED + 1] = {0};
    bool has_basic = false;
    wf_nest(p);
    for (wf_parse_attributes(p, &made); wf_starts_type(p, p->at); wf_parse_attributes(p, &made)) {
        const wf_token *const token = p->at;
        const wf_keyword keyword = wf_keyword_of(token);
        if (!keyword && (made.type || has_basic))
            break;
        if (wf_starts_std_complex(p, token)) {
            made.type = wf_parse_std_complex(p);
            continue;
        }
        p->at++;
        seen[keyword]++;
        has_basic |= keyword >= WF_KEY_VOID && keyword <= WF_KEY_COMPLEX;
        if (keyword == WF_KEY_UNSUPPORTED)
            wf_refuse_text(p, "'%s' cannot be used on a GPU", token->name->text);
        if (keyword == WF_KEY_TYPEOF || is_plain_typeof(p, token))
            made.type = parse_typeof(p);
        else if (!keyword)
            made.type = named_type(p, token);
        else if (keyword == WF_KEY_STRUCT || keyword == WF_KEY_UNION)
            made.type = wf_parse_record(p, keyword == WF_KEY_UNION);
        else if (keyword == WF_KEY_ENUM)
            made.type = wf_parse_enum(p);
        else if (keyword == WF_KEY_ROWS)
            made.type = parse_rows(p);
        else if (keyword == WF_KEY_ALIGNAS)
            wf_parse_alignas(p, &made);
    }
    wf_unnest(p);
    if (!made.type && has_basic)
        made.type = basic_type(p, seen);
    if (!made.type && !seen[WF_KEY_AUTO_TYPE])
        refuse_unknown_type(p);
    made.is_const = seen[WF_KEY_CONST];
    made.is_typedef = seen[WF_KEY_TYPEDEF];
    made.is_static = seen[WF_KEY_STATIC];
    made.is_extern = seen[WF_KEY_EXTERN];
    if (made.type)
        made.type = wf_qualified(p, made.type, made.type->is_const || made.is_const,
                                 made.type->is_volatile || seen[WF_KEY_VOLATILE]);
    return made;
}

/* qualifiers: { const | volatile | restrict | static | attributes } */
static const wf_type *parse_qualifiers(wf_parser *p, const wf_type *type)
{
    wf_specifiers ignored = {0};
    for (;; p->at++) {
        if (wf_keyword_of(p->at) == WF_KEY_ATTRIBUTE)
            wf_parse_attributes(p, &ignored);
        const wf_keyword keyword = wf_keyword_of(p->at);
        if (keyword == WF_KEY_CONST || keyword == WF_KEY_VOLATILE)
            type = wf_qualified(p, type, type->is_const || keyword == WF_KEY_CONST,
                                type->is_volatile || keyword == WF_KEY_VOLATILE);
        else if (keyword != WF_KEY_IGNORED && keyword != WF_KEY_STATIC)
            return type;
    }
}

/* A parameter's length may name an earlier parameter, which is not in scope here. */
static bool names_a_parameter(const wf_parser *p, const wf_token *token, const wf_token *end)
{
    for (; token < end; token++) {
        const wf_symbol *const symbol = token->name ? wf_look_up(p, token->name->symbol) : NULL;
        if (symbol && symbol->kind == WF_SYMBOL_REFUSED && symbol->type)
            return true;
    }
    return false;
}

/* [ qualifiers length ] */
static int64_t parse_length(wf_parser *p)
{
    const wf_token *const start = p->at;
    wf_skip_balanced(p);
    if (names_a_parameter(p, start, p->at) || wf_token_is(p->at - 2, "*"))
        return WF_VARIABLE_LENGTH;
    p->at = start + 1;
    (void)parse_qualifiers(p, wf_basic_type(WF_INT));
    if (wf_accept(p, "]"))
        return WF_NO_LENGTH;
    wf_wide length = 0;
    const bool is_constant = wf_fold_integer(wf_parse_assignment(p), &length);
    wf_expect(p, "]");
    if (is_constant && (length < 0 || length > INT32_MAX))
        wf_refuse_text(p, "the length of an array is negative, or over 2^31 - 1");
    return is_constant ? (int64_t)length : WF_VARIABLE_LENGTH;
}

static wf_parameter_text parse_parameter(wf_parser *p)
{
    wf_specifiers specifiers = wf_parse_specifiers(p);
    const wf_declarator declarator = wf_parse_declarator(p, &specifiers);
    const wf_type *type = declarator.type;
    if (type->kind == WF_ARRAY || type->kind == WF_FUNCTION)
        type = wf_pointer_to(p, type->kind == WF_ARRAY ? type->base : type);
    if (!declarator.name)
        return (wf_parameter_text){.type = type};
    wf_symbol *const symbol = wf_declare(p, &declarator.name->name->symbol, WF_SYMBOL_REFUSED);
    symbol->type = type;
    symbol->reason = "a parameter's type names another parameter";
    return (wf_parameter_text){declarator.name->name, type, declarator.name, type->is_const};
}

/* ( ) | ( void ) | ( parameter, ... ) */
static const wf_type *parse_parameters(wf_parser *p, const wf_type *result, wf_declarator *into)
{
    wf_parameter_text *parameters = NULL;
    const wf_type **types = NULL;
    size_t count = 0;
    const wf_symbol *const scope = wf_enter_scope(p);
    wf_expect(p, "(");
    p->at += wf_keyword_of(p->at) == WF_KEY_VOID && wf_token_is(p->at + 1, ")");
    into->is_variadic = false;
    while (!wf_accept(p, ")")) {
        if (count)
            wf_expect(p, ",");
        if (wf_accept(p, "...")) {
            into->is_variadic = true;
            continue;
        }
        parameters = wf_workspace_grow(p->workspace, parameters, count, sizeof *parameters);
        types = wf_workspace_grow(p->workspace, (void *)types, count, sizeof(const wf_type *));
        parameters[count] = parse_parameter(p);
        types[count] = parameters[count].type;
        count++;
    }
    wf_leave_scope(p, scope);
    (void)wf_accept_keyword(p, WF_KEY_IGNORED);
    into->parameters = parameters;
    return derived_type(
        p, (wf_type){
               .kind = WF_FUNCTION, .base = result, .length = (int64_t)count, .parameters = types});
}

/* suffixes: { [ length ] } | ( parameters ) */
static const wf_type *parse_suffixes(wf_parser *p, const wf_type *type, wf_declarator *into)
{
    if (wf_token_is(p->at, "(") && (type->kind == WF_ARRAY || type->kind == WF_FUNCTION))
        wf_syntax_error(p, "a type that a function can return before this");
    if (wf_token_is(p->at, "("))
        return parse_parameters(p, type, into);
    if (!wf_token_is(p->at, "[") || wf_token_is(p->at + 1, "["))
        return type;
    const int64_t length = parse_length(p);
    wf_nest(p);
    type = wf_array_of(p, parse_suffixes(p, type, into), length);
    wf_unnest(p);
    return type;
}

/* declarator: { * qualifiers } [ name | ( declarator ) ] suffixes
 *
 * The suffixes after a parenthesis apply before what is in it, so that part is read last. */
static void parse_derivation(wf_parser *p, const wf_type *type, wf_declarator *into)
{
    while (wf_accept(p, "*"))
        type = parse_qualifiers(p, wf_pointer_to(p, type));
    if (!wf_token_is(p->at, "(") || wf_starts_type(p, p->at + 1) || wf_token_is(p->at + 1, ")")) {
        into->name = wf_is_identifier(p->at) ? p->at++ : NULL;
        into->type = parse_suffixes(p, type, into);
        return;
    }
    const wf_token *const inside = p->at + 1;
    wf_nest(p);
    wf_skip_balanced(p);
    type = parse_suffixes(p, type, into);
    const wf_token *const end = p->at;
    p->at = inside;
    parse_derivation(p, type, into);
    wf_expect(p, ")");
    p->at = end;
    wf_unnest(p);
}

wf_declarator wf_parse_declarator(wf_parser *p, wf_specifiers *specifiers)
{
    wf_declarator made = {0};
    if (!specifiers->type)
        wf_syntax_error(p, "a type");
    wf_nest(p);
    parse_derivation(p, specifiers->type, &made);
    wf_unnest(p);
    wf_parse_attributes(p, specifiers);
    return made;
}

/* type-name: specifiers declarator */
const wf_type *wf_parse_type_name(wf_parser *p)
{
    wf_specifiers specifiers = wf_parse_specifiers(p);
    return wf_parse_declarator(p, &specifiers).type;
}

/* std::complex, in the kernels of C++ files. It has the layout and the arithmetic of C's complex
 * types, so the tree has those. Only its spellings are read here. */
#include <string.h>

#include "compiler/parse/parser.h"

enum { PREFIX_TOKENS = 3 }; /* std : : */

static bool is_named(const wf_token *token, const char *name)
{
    return token->name && strcmp(token->name->text, name) == 0;
}

static bool starts_with_std(const wf_parser *p, const wf_token *token)
{
    return p->lexer.is_cxx && is_named(token, "std") && wf_token_is(token + 1, ":") &&
           wf_token_is(token + 2, ":") && token[PREFIX_TOKENS].name;
}

bool wf_starts_std_complex(const wf_parser *p, const wf_token *token)
{
    return starts_with_std(p, token) && is_named(token + PREFIX_TOKENS, "complex");
}

/* std :: complex < type-name > */
const wf_type *wf_parse_std_complex(wf_parser *p)
{
    p->at += PREFIX_TOKENS + 1;
    wf_expect(p, "<");
    const wf_type_kind part = wf_parse_type_name(p)->kind;
    /* The lexer takes the end of static_cast<std::complex<double>> for a shift. */
    if (wf_token_is(p->at, ">>") && p->open_casts)
        p->open_casts--;
    else if (!wf_token_is(p->at, ">"))
        wf_syntax_error(p, "'>'");
    p->at++;
    if (part != WF_FLOAT && part != WF_DOUBLE)
        wf_refuse_text(p, "on a GPU the parts of a std::complex are float or double");
    return wf_basic_type(part == WF_FLOAT ? WF_COMPLEX_FLOAT : WF_COMPLEX_DOUBLE);
}

/* ( [ assignment [ , assignment ] ] ), or the same in braces */
wf_expr *wf_parse_complex_constructor(wf_parser *p, const wf_type *type)
{
    const char *const end = wf_token_is(p->at++, "{") ? "}" : ")";
    wf_expr *parts[2] = {wf_token_is(p->at, end) ? wf_integer(p, WF_INT, 0)
                                                 : wf_parse_assignment(p)};
    if (wf_accept(p, ",") && !wf_token_is(p->at, end))
        parts[1] = wf_parse_assignment(p);
    wf_expect(p, end);
    type = wf_basic_type(type->kind);
    if (!parts[1])
        return wf_convert(p, parts[0], type);
    for (size_t k = 0; k < WF_COUNT(parts); k++)
        parts[k] = wf_convert(p, parts[k], wf_real_type(type));
    wf_expr *const first =
        *end == '}' ? wf_put_in_order(p, 2, parts, false) : wf_put_arguments_in_order(p, 2, parts);
    return wf_then(p, first, wf_make_builtin(p, WF_BUILTIN_PURE, "complex", type, 2, parts));
}

static wf_expr *call(wf_parser *p, const char *name, uint32_t count, wf_expr **arguments)
{
    return wf_call_library(p, wf_generic_version(p, name, count, arguments), count, arguments);
}

/* real ( ) | imag ( ) */
wf_expr *wf_parse_complex_member(wf_parser *p, wf_expr *number)
{
    const bool is_real = is_named(p->at, "real");
    if (!is_real && !is_named(p->at, "imag"))
        wf_syntax_error(p, "real() or imag()");
    p->at++;
    wf_expect(p, "(");
    wf_expect(p, ")");
    return call(p, is_real ? "creal" : "cimag", 1, &number);
}

static wf_expr *norm_of(wf_parser *p, wf_expr *number)
{
    wf_expr *kept = wf_temporary(p, wf_basic_type(number->type->kind));
    wf_expr *squares[2];
    for (size_t k = 0; k < WF_COUNT(squares); k++) {
        const char *const part = k ? "cimag" : "creal";
        squares[k] =
            wf_make_binary(p, WF_MULTIPLY, call(p, part, 1, &kept), call(p, part, 1, &kept));
    }
    return wf_then(p, wf_make_assign(p, kept, number),
                   wf_make_binary(p, WF_ADD, squares[0], squares[1]));
}

/* std :: name ( complex ) */
wf_expr *wf_parse_std_function(wf_parser *p)
{
    static const char *const names[][2] = {
        {"real", "creal"}, {"imag", "cimag"}, {"abs", "cabs"},   {"arg", "carg"},
        {"conj", "conj"},  {"exp", "cexp"},   {"log", "clog"},   {"sqrt", "csqrt"},
        {"sin", "csin"},   {"cos", "ccos"},   {"tan", "ctan"},   {"sinh", "csinh"},
        {"cosh", "ccosh"}, {"tanh", "ctanh"}, {"proj", "cproj"}, {"norm", NULL}};
    if (!starts_with_std(p, p->at) || p->unknown_name)
        return NULL;
    const wf_token *const name = p->at + PREFIX_TOKENS;
    for (size_t k = 0; k < WF_COUNT(names); k++) {
        if (!is_named(name, names[k][0]) || !wf_token_is(name + 1, "("))
            continue;
        uint32_t count = 0;
        p->at = name + 2;
        wf_expr **const arguments = wf_parse_arguments(p, &count);
        if (count != 1 || !wf_is_complex(arguments[0]->type))
            wf_refuse_text(p, "on a GPU 'std::%s' takes only a complex number", names[k][0]);
        return names[k][1] ? call(p, names[k][1], 1, arguments) : norm_of(p, arguments[0]);
    }
    return NULL;
}

bool wf_holds_complex(const wf_type *type)
{
    for (const wf_field *member = type->record ? type->record->members : NULL; member;
         member = member->next)
        if (wf_holds_complex(member->type))
            return true;
    return type->kind == WF_ARRAY ? wf_holds_complex(type->base) : wf_is_complex(type);
}

/* Numbers, characters and strings. */
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/parse/parser.h"
#include "util/error.h"

static bool is_floating(const char *text, bool is_hexadecimal)
{
    return strpbrk(text, is_hexadecimal ? ".pP" : ".eEiIjJ") != NULL;
}

/* The text is read again at the precision of its suffix, since rounding twice may differ. */
static wf_expr *floating_constant(wf_parser *p, const char *text)
{
    const locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain)
        wf_workspace_fail(p->workspace, wf_no_memory());
    char *suffix = NULL;
    long double value = strtold_l(text, &suffix, plain);
    const bool is_float = strpbrk(suffix, "fF") != NULL;
    const bool is_long = strpbrk(suffix, "lL") != NULL;
    if (!is_long)
        value = is_float ? (long double)strtof_l(text, NULL, plain) : strtod_l(text, NULL, plain);
    freelocale(plain);
    if (suffix[strspn(suffix, "fFlLiIjJ")])
        wf_syntax_error(p, "a number");
    if (strpbrk(suffix, "iIjJ") && !is_long)
        return wf_real(p, is_float ? WF_COMPLEX_FLOAT : WF_COMPLEX_DOUBLE, value);
    return wf_real(p, is_float ? WF_FLOAT : is_long ? WF_LONG_DOUBLE : WF_DOUBLE, value);
}

/* Its type is the first that holds it. Only a decimal number skips the unsigned ones. */
static wf_expr *integer_constant(wf_parser *p, const char *text)
{
    const bool is_binary = text[0] == '0' && (text[1] | 0x20) == 'b';
    char *suffix = NULL;
    const wf_wide value = strtoull(text + (is_binary ? 2 : 0), &suffix, is_binary ? 2 : 0);
    if (suffix[strspn(suffix, "uUlL")])
        wf_syntax_error(p, "a number");
    const bool is_unsigned = strpbrk(suffix, "uU") != NULL;
    const size_t longs = strlen(suffix) - is_unsigned;
    wf_type_kind kind = (longs > 1 ? WF_LONG_LONG : longs ? WF_LONG_INT : WF_INT) + is_unsigned;
    while (value > wf_greatest_of(wf_basic_type(kind)))
        kind += is_unsigned || text[0] != '0' ? 2 : 1;
    return wf_integer(p, kind, value);
}

wf_expr *wf_parse_number(wf_parser *p)
{
    char *const text = WF_NEW(p->workspace, char, p->at->length + 1);
    for (size_t k = 0, length = 0; k < p->at->length; k++)
        if (p->at->text[k] != '\'')
            text[length++] = p->at->text[k];
    const bool is_hexadecimal = text[0] == '0' && (text[1] | 0x20) == 'x';
    wf_expr *const number =
        is_floating(text, is_hexadecimal) ? floating_constant(p, text) : integer_constant(p, text);
    p->at++;
    return number;
}

wf_expr *wf_parse_character(wf_parser *p)
{
    char *const bytes = WF_NEW(p->workspace, char, p->at->length);
    const size_t count = wf_unescape(p->at++, bytes);
    if (count == 1)
        return wf_integer(p, p->lexer.is_cxx ? p->char_kind : WF_INT,
                          wf_wrap_to(wf_basic_type(p->char_kind), (unsigned char)bytes[0]));
    uint32_t value = 0;
    for (size_t k = 0; k < count; k++)
        value = value << 8 | (unsigned char)bytes[k];
    return wf_integer(p, WF_INT, (int32_t)value);
}

wf_expr *wf_string(wf_parser *p, const char *bytes, size_t length)
{
    wf_expr *const string =
        wf_new_expr(p, WF_EXPR_STRING,
                    wf_array_of(p, wf_basic_type(p->char_kind), (int64_t)length + 1), 0, NULL);
    string->text = bytes;
    return string;
}

wf_expr *wf_parse_string(wf_parser *p)
{
    size_t room = 1;
    for (const wf_token *token = p->at; token->kind == WF_TOKEN_STRING; token++)
        room += token->length;
    char *const bytes = WF_NEW(p->workspace, char, room);
    size_t length = 0;
    while (p->at->kind == WF_TOKEN_STRING)
        length += wf_unescape(p->at++, bytes + length);
    return wf_string(p, bytes, length);
}

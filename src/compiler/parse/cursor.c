/* The parser's place in the tokens, its errors, and its scopes. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "compiler/compiler.h"
#include "compiler/parse/parser.h"
#include "util/error.h"

static _Noreturn void refuse(wf_parser *p, const char *text, bool suits_the_host)
{
    const wf_function *const function = p->frame.function;
    if (function && function != p->program->body && function->name)
        wf_set_message("in '%s', %s", function->name, text);
    else
        wf_set_message("%s", text);
    p->program->suits_the_host = suits_the_host;
    wf_workspace_fail(p->workspace, WEFT_ERR_COMPILE);
}

void wf_refuse_text(wf_parser *p, const char *format, ...)
{
    char text[WF_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    refuse(p, text, true);
}

void wf_refuse_mistake(wf_parser *p, const char *format, ...)
{
    char text[WF_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    refuse(p, text, false);
}

void wf_need_size(wf_parser *p, const wf_type *type, const char *name)
{
    char subject[256] = "an object";
    if (wf_size_of(type) > 0 && type->kind != WF_VOID)
        return;
    if (name)
        (void)snprintf(subject, sizeof subject, "'%.200s'", name);
    for (; type->kind == WF_ARRAY; type = type->base)
        if (type->length == WF_VARIABLE_LENGTH)
            wf_refuse_text(p, "%s is an array of variable length, which a GPU does not allow",
                           subject);
    if (type->record && !type->record->is_complete && type->record->name)
        wf_refuse_text(p, "the type '%s' is not defined in WEFT_COMMON", type->record->name);
    wf_refuse_text(p, "%s has no size, or one of over 2^56 bytes", subject);
}

void wf_syntax_error(wf_parser *p, const char *expected)
{
    enum { LONGEST_QUOTE = 48 };
    wf_refuse_text(p, "the text is not C11 as Weft reads it: %s was expected at '%.*s'", expected,
                   LONGEST_QUOTE, p->at->kind == WF_TOKEN_END ? "the end" : p->at->text);
}

void wf_expect(wf_parser *p, const char *punctuator)
{
    char quoted[8];
    if (wf_accept(p, punctuator))
        return;
    (void)snprintf(quoted, sizeof quoted, "'%s'", punctuator);
    wf_syntax_error(p, quoted);
}

bool wf_accept_keyword(wf_parser *p, wf_keyword keyword)
{
    const bool is_there = wf_keyword_of(p->at) == keyword;
    p->at += is_there;
    return is_there;
}

wf_name *wf_expect_name(wf_parser *p)
{
    if (!wf_is_identifier(p->at))
        wf_syntax_error(p, "a name");
    return p->at++->name;
}

void wf_skip_balanced(wf_parser *p)
{
    if (p->at->kind == WF_TOKEN_END || (wf_bracket_of(p->at) > 0 && !p->at->span))
        wf_syntax_error(p, "a closing bracket");
    p->at += p->at->span + 1;
}

void wf_skip_argument(wf_parser *p)
{
    while (!wf_token_is(p->at, ",") && wf_bracket_of(p->at) >= 0)
        wf_skip_balanced(p);
}

void wf_nest(wf_parser *p)
{
    if (++p->nesting > WF_MAX_NESTING)
        wf_refuse_text(p, "blocks, brackets and calls nest too deeply: the limit is %d levels",
                       WF_MAX_NESTING);
    p->deepest = (uint32_t)wf_max(p->deepest, p->nesting);
}

void wf_unnest(wf_parser *p)
{
    p->nesting--;
}

uint32_t wf_start_measuring(wf_parser *p)
{
    const uint32_t mark = p->deepest;
    p->deepest = p->nesting;
    return mark;
}

uint32_t wf_measured_depth(wf_parser *p, uint32_t mark)
{
    const uint32_t depth = p->deepest - p->nesting;
    p->deepest = mark;
    return depth;
}

wf_symbol *wf_enter_scope(wf_parser *p)
{
    p->scope_depth++;
    return p->newest;
}

void wf_leave_scope(wf_parser *p, const wf_symbol *mark)
{
    for (; p->newest != mark; p->newest = p->newest->older)
        *p->newest->slot = p->newest->hidden;
    p->scope_depth--;
}

wf_symbol *wf_declare(wf_parser *p, wf_symbol **slot, wf_symbol_kind kind)
{
    wf_symbol *const symbol = WF_NEW(p->workspace, wf_symbol, 1);
    *symbol = (wf_symbol){.hidden = *slot,
                          .older = p->newest,
                          .slot = slot,
                          .owner = p->frame.function,
                          .scope_depth = p->scope_depth,
                          .kind = kind};
    return *slot = p->newest = symbol;
}

/* A helper is parsed in the middle of its caller, whose names it must not see. */
wf_symbol *wf_look_up(const wf_parser *p, wf_symbol *innermost)
{
    while (innermost && innermost->owner && innermost->owner != p->frame.function)
        innermost = innermost->hidden;
    return innermost;
}

bool wf_try_part(wf_parser *p, void (*run)(void *), void *argument)
{
    const wf_symbol *const scope = wf_enter_scope(p);
    const wf_function_state frame = p->frame;
    const uint32_t nesting = p->nesting;
    const uint32_t depth = p->scope_depth - 1;
    const weft_status status = wf_workspace_run(p->workspace, run, argument);
    if (status != WEFT_OK && (status != WEFT_ERR_COMPILE || p->needs_another_pass))
        wf_workspace_fail(p->workspace, status);
    wf_leave_scope(p, scope);
    p->frame = frame;
    p->nesting = nesting;
    p->scope_depth = depth;
    p->attempt += status != WEFT_OK;
    return status == WEFT_OK;
}

void wf_expect_end(wf_parser *p)
{
    if (p->at->kind != WF_TOKEN_END)
        wf_syntax_error(p, "the end");
}

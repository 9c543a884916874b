/* The grammar of statements. */
#include <string.h>

#include "compiler/parse/parser.h"

static wf_stmt *parse_statement(wf_parser *p);

wf_stmt *wf_new_stmt(wf_parser *p, wf_stmt_kind kind, wf_expr *expr)
{
    wf_stmt *const stmt = WF_NEW(p->workspace, wf_stmt, 1);
    stmt->kind = kind;
    stmt->expr = expr;
    return stmt;
}

static wf_stmt **append(wf_stmt **last, wf_stmt *list)
{
    for (*last = list; *last;)
        last = &(*last)->next;
    return last;
}

static wf_stmt *block_of(wf_parser *p, wf_stmt *list)
{
    wf_stmt *const block = wf_new_stmt(p, WF_STMT_BLOCK, NULL);
    block->body = list;
    return block;
}

/* ( expression ) */
static wf_expr *parse_in_parentheses(wf_parser *p)
{
    wf_expect(p, "(");
    wf_expr *const expr = wf_parse_expression(p);
    wf_expect(p, ")");
    return expr;
}

/* if ( expression ) statement [ else statement ] */
static wf_stmt *parse_if(wf_parser *p)
{
    wf_stmt *const stmt = wf_new_stmt(p, WF_STMT_IF, wf_condition(p, parse_in_parentheses(p)));
    stmt->body = parse_statement(p);
    if (wf_accept_keyword(p, WF_KEY_ELSE))
        stmt->otherwise = parse_statement(p);
    return stmt;
}

static void parse_loop_body(wf_parser *p, wf_stmt *loop)
{
    p->frame.loop_depth++;
    p->frame.jump_targets++;
    loop->body = parse_statement(p);
    p->frame.loop_depth--;
    p->frame.jump_targets--;
}

/* while ( expression ) statement */
static wf_stmt *parse_while(wf_parser *p, wf_stmt *loop)
{
    loop->expr = wf_condition(p, parse_in_parentheses(p));
    parse_loop_body(p, loop);
    return loop;
}

/* do statement while ( expression ) ; */
static wf_stmt *parse_do(wf_parser *p, wf_stmt *loop)
{
    loop->tests_last = true;
    parse_loop_body(p, loop);
    if (!wf_accept_keyword(p, WF_KEY_WHILE))
        wf_syntax_error(p, "'while'");
    loop->expr = wf_condition(p, parse_in_parentheses(p));
    wf_expect(p, ";");
    return loop;
}

/* The macros for a team's loops start each thread at its own place. */
static void find_thread_place(void *self, const wf_expr *expr)
{
    if (expr->kind == WF_EXPR_BUILTIN && expr->builtin == WF_BUILTIN_TEAM)
        *(bool *)self |= strcmp(expr->text, "weft_team_rank_") == 0 ||
                         strcmp(expr->text, "weft_team_row_") == 0 ||
                         strcmp(expr->text, "weft_team_column_") == 0;
}

/* In C++, two colons follow the name of a namespace. */
static bool starts_label(const wf_parser *p)
{
    return wf_is_identifier(p->at) && wf_token_is(p->at + 1, ":") && !wf_token_is(p->at + 2, ":");
}

static bool starts_declaration(const wf_parser *p)
{
    if (wf_keyword_of(p->at) == WF_KEY_STATIC_ASSERT)
        return true;
    return wf_starts_type(p, p->at) && !starts_label(p);
}

/* [ expression ] ; */
static wf_stmt *parse_expression_statement(wf_parser *p)
{
    if (wf_accept(p, ";"))
        return NULL;
    wf_expr *const expr = wf_parse_expression(p);
    wf_expect(p, ";");
    const bool gives_value =
        p->frame.is_in_expression && wf_token_is(p->at, "}") && wf_token_is(p->at + 1, ")");
    return wf_new_stmt(p, WF_STMT_EXPRESSION,
                       gives_value ? wf_value(p, expr) : wf_discard(p, expr));
}

/* for ( declaration | [ expression ] ; [ expression ] ; [ expression ] ) statement */
static wf_stmt *parse_for(wf_parser *p, wf_stmt *loop)
{
    const wf_symbol *const scope = wf_enter_scope(p);
    wf_stmt *list = NULL;
    wf_expect(p, "(");
    wf_stmt **const last = append(&list, starts_declaration(p) ? wf_parse_declaration(p)
                                                               : parse_expression_statement(p));
    wf_visit_stmts(&(wf_visitor){&loop->is_team, find_thread_place, NULL}, list);
    if (!wf_token_is(p->at, ";"))
        loop->expr = wf_condition(p, wf_parse_expression(p));
    wf_expect(p, ";");
    if (!wf_token_is(p->at, ")"))
        loop->step = wf_discard(p, wf_parse_expression(p));
    wf_expect(p, ")");
    parse_loop_body(p, loop);
    wf_leave_scope(p, scope);
    *last = loop;
    return block_of(p, list);
}

/* switch ( expression ) statement */
static wf_stmt *parse_switch(wf_parser *p)
{
    wf_stmt *const stmt = wf_new_stmt(p, WF_STMT_SWITCH, wf_promote(p, parse_in_parentheses(p)));
    if (!wf_is_integer(stmt->expr->type))
        wf_syntax_error(p, "an integer before this");
    const wf_function_state outer = p->frame;
    p->frame.current_switch = stmt;
    p->frame.switch_loop_depth = p->frame.loop_depth;
    p->frame.jump_targets++;
    stmt->body = parse_statement(p);
    p->frame = outer;
    return stmt;
}

static wf_label *new_label(wf_parser *p, wf_label **list)
{
    wf_label *const label = WF_NEW(p->workspace, wf_label, 1);
    *label = (wf_label){.next = *list, .id = p->program->label_count++};
    return *list = label;
}

static wf_label *named_label(wf_parser *p)
{
    wf_name *const name = wf_expect_name(p);
    wf_function *const function = p->frame.function;
    if (p->frame.is_in_expression)
        wf_refuse_text(p, "the label '%s' is inside an expression, which a GPU does not allow",
                       name->text);
    if (name->label && name->label->owner == function)
        return name->label;
    wf_label *const label = new_label(p, &function->labels);
    label->name = name->text;
    label->owner = function;
    label->hidden = name->label;
    return name->label = label;
}

/* name | case constant [ ... constant ] | default; or NULL if there is none */
static wf_label *parse_label(wf_parser *p)
{
    const wf_keyword keyword = wf_keyword_of(p->at);
    wf_stmt *const choice = p->frame.current_switch;
    if (starts_label(p)) {
        wf_label *const label = named_label(p);
        if (label->is_defined)
            wf_syntax_error(p, "one label of this name");
        label->is_defined = true;
        /* The jumps so far were outside this loop, unless they all came after its start. */
        p->frame.function->is_unstructured |=
            p->frame.loop_depth && label->first_jump && label->first_jump < p->frame.loop_start;
        return label;
    }
    if (keyword != WF_KEY_CASE && keyword != WF_KEY_DEFAULT)
        return NULL;
    if (!choice)
        wf_syntax_error(p, "a switch around this");
    p->at++;
    p->frame.function->is_unstructured |= p->frame.loop_depth != p->frame.switch_loop_depth;
    wf_label *const label = new_label(p, &choice->label);
    label->type = choice->expr->type;
    label->is_default = keyword == WF_KEY_DEFAULT;
    if (!label->is_default) {
        label->lowest = wf_wrap_to(choice->expr->type, wf_parse_constant(p));
        label->highest = wf_accept(p, "...") ? wf_wrap_to(choice->expr->type, wf_parse_constant(p))
                                             : label->lowest;
        if (label->highest < label->lowest ||
            (wf_unsigned_wide)label->highest - (wf_unsigned_wide)label->lowest > 256)
            wf_refuse_text(p, "a range of cases is empty, or has more than 257 values");
        wf_count_repeated(p, (uint64_t)(label->highest - label->lowest));
    }
    return label;
}

/* goto name ; | break ; | continue ; | return [ expression ] ; */
static wf_stmt *parse_jump(wf_parser *p, wf_keyword keyword)
{
    const wf_function_state *const frame = &p->frame;
    wf_stmt *stmt = NULL;
    if (keyword == WF_KEY_GOTO) {
        stmt = wf_new_stmt(p, WF_STMT_GOTO, NULL);
        stmt->label = named_label(p);
        stmt->label->first_jump = stmt->label->first_jump ? stmt->label->first_jump : p->at->text;
        frame->function->is_unstructured |= stmt->label->is_defined;
    } else if (keyword == WF_KEY_BREAK && frame->jump_targets) {
        stmt = wf_new_stmt(p, WF_STMT_BREAK, NULL);
    } else if (keyword == WF_KEY_CONTINUE && frame->loop_depth) {
        stmt = wf_new_stmt(p, WF_STMT_CONTINUE, NULL);
    } else if (keyword == WF_KEY_RETURN && !frame->is_in_expression) {
        stmt = wf_new_stmt(p, WF_STMT_RETURN, NULL);
        if (!wf_token_is(p->at, ";"))
            stmt->expr = wf_convert(p, wf_parse_expression(p), frame->function->result);
        else if (frame->function->result->kind != WF_VOID)
            wf_syntax_error(p, "a value to return");
    } else {
        wf_refuse_text(p, "a jump leaves an expression, which a GPU does not allow");
    }
    wf_expect(p, ";");
    return stmt;
}

static wf_stmt *parse_unlabelled(wf_parser *p)
{
    if (starts_declaration(p))
        return wf_parse_declaration(p);
    if (wf_accept(p, "{")) {
        const wf_symbol *const scope = wf_enter_scope(p);
        wf_stmt *const block = block_of(p, wf_parse_statements(p));
        wf_leave_scope(p, scope);
        wf_expect(p, "}");
        return block;
    }
    const wf_token *const first = p->at;
    const wf_keyword keyword = wf_keyword_of(first);
    if (keyword < WF_KEY_IF || keyword > WF_KEY_RETURN || keyword == WF_KEY_ELSE)
        return parse_expression_statement(p);
    p->at++;
    if (keyword == WF_KEY_IF)
        return parse_if(p);
    if (keyword == WF_KEY_SWITCH)
        return parse_switch(p);
    if (keyword >= WF_KEY_GOTO)
        return parse_jump(p, keyword);
    const char *const outer_start = p->frame.loop_start;
    wf_stmt *const loop = wf_new_stmt(p, WF_STMT_LOOP, NULL);
    loop->unroll = first->unroll;
    p->frame.loop_start = first->text;
    wf_stmt *const whole = keyword == WF_KEY_FOR  ? parse_for(p, loop)
                           : keyword == WF_KEY_DO ? parse_do(p, loop)
                                                  : parse_while(p, loop);
    p->frame.loop_start = outer_start;
    return whole;
}

/* statement: { label : } unlabelled. It gives a list, in which each label is a statement. */
static wf_stmt *parse_statement(wf_parser *p)
{
    wf_stmt *list = NULL;
    wf_stmt **last = &list;
    for (wf_label *label; (label = parse_label(p)); last = &(*last)->next) {
        wf_expect(p, ":");
        *last = wf_new_stmt(p, WF_STMT_LABEL, NULL);
        (*last)->label = label;
    }
    wf_parse_attributes(p, &(wf_specifiers){0});
    if (list && wf_token_is(p->at, "}"))
        return list;
    wf_nest(p);
    *last = parse_unlabelled(p);
    wf_unnest(p);
    return list;
}

wf_stmt *wf_parse_statements(wf_parser *p)
{
    wf_stmt *list = NULL;
    for (wf_stmt **last = &list; p->at->kind != WF_TOKEN_END && !wf_token_is(p->at, "}");)
        last = append(last, parse_statement(p));
    return list;
}

void wf_check_labels(wf_parser *p)
{
    for (const wf_label *label = p->frame.function->labels; label; label = label->next) {
        if (!label->is_defined)
            wf_refuse_text(p, "there is no label '%s'", label->name);
        wf_intern(&p->lexer, label->name, strlen(label->name))->label = label->hidden;
    }
}

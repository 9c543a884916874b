/* Statements. A declaration never has an initializer, since C++ lets no jump pass one that has. */
#include "codegen/emit/emitter.h"

void wf_emit_indent(wf_emitter *e)
{
    enum { DEEPEST_SHOWN = 16 };
    wf_emit(e, "%*s", 4 * (int)wf_min(e->indent, DEEPEST_SHOWN), "");
}

static void emit_block(wf_emitter *e, const wf_stmt *body)
{
    while (body && !body->next && body->kind == WF_STMT_BLOCK)
        body = body->body;
    wf_emit(e, "{\n");
    e->indent++;
    wf_emit_stmts(e, body);
    e->indent--;
    wf_emit_indent(e);
    wf_emit(e, "}");
}

static void emit_if(wf_emitter *e, const wf_stmt *stmt)
{
    for (;; stmt = stmt->otherwise) {
        wf_emit(e, "if (");
        wf_emit_condition(e, stmt->expr, WF_ANY_EXPRESSION);
        wf_emit(e, ") ");
        emit_block(e, stmt->body);
        if (!stmt->otherwise)
            return;
        wf_emit(e, " else ");
        if (stmt->otherwise->kind != WF_STMT_IF || stmt->otherwise->next)
            break;
    }
    emit_block(e, stmt->otherwise);
}

static void emit_loop(wf_emitter *e, const wf_stmt *loop)
{
    enum { ALL_ROUNDS = 64, SHORT_COUNT = 27 }; /* gcc needs a number */
    if (loop->unroll && loop->expr && e->options->is_for_gpu)
        wf_emit(e, loop->unroll < 0 ? "_Pragma(\"unroll\") " : "_Pragma(\"unroll %d\") ",
                loop->unroll);
    else if (loop->unroll && loop->expr)
        wf_emit(e, "_Pragma(\"GCC unroll %d\") ", loop->unroll < 0 ? ALL_ROUNDS : loop->unroll);
    else if (e->options->unrolls && loop->expr && !loop->tests_last)
        wf_emit(e, e->options->is_for_gpu ? "_Pragma(\"unroll\") " : "_Pragma(\"GCC unroll %d\") ",
                SHORT_COUNT);
    if (loop->tests_last) {
        wf_emit(e, "do ");
        emit_block(e, loop->body);
    }
    wf_emit(e, "%s", loop->tests_last ? " while (" : "for (; ");
    if (loop->expr)
        wf_emit_condition(e, loop->expr, WF_ANY_EXPRESSION);
    wf_emit(e, "%s", loop->tests_last ? ");" : "; ");
    if (loop->step)
        wf_emit_expr(e, loop->step, WF_ANY_EXPRESSION);
    if (!loop->tests_last) {
        wf_emit(e, ") ");
        emit_block(e, loop->body);
    }
}

static void emit_loop_with_guards(wf_emitter *e, const wf_stmt *loop)
{
    wf_arena arena = {0};
    const wf_stmt *const hoisted = wf_hoist_guards(e, &arena, loop);
    if (hoisted)
        emit_if(e, hoisted);
    else
        emit_loop(e, loop);
    wf_arena_free(&arena);
}

static void emit_label(wf_emitter *e, const wf_label *label)
{
    if (label->name)
        wf_emit_name(e, label->name, label->id);
    else if (label->is_default)
        wf_emit(e, "default");
    for (wf_wide value = label->lowest; !label->name && !label->is_default; value++) {
        wf_emit(e, "case ");
        wf_emit_number(e,
                       &(wf_expr){.kind = WF_EXPR_INTEGER, .type = label->type, .integer = value});
        if (value == label->highest)
            break;
        wf_emit(e, ": ");
    }
    wf_emit(e, ":;");
}

static void emit_declaration(wf_emitter *e, const wf_stmt *stmt)
{
    wf_emit_declaration(e, stmt->variable);
    wf_emit(e, "; ");
    wf_emit_inits(e, stmt->variable, stmt->init, stmt->is_zeroed, "; ");
}

static void emit_stmt(wf_emitter *e, const wf_stmt *stmt)
{
    switch (stmt->kind) {
    case WF_STMT_DECLARE:
        emit_declaration(e, stmt);
        break;
    case WF_STMT_BLOCK:
        emit_block(e, stmt->body);
        break;
    case WF_STMT_IF:
        emit_if(e, stmt);
        break;
    case WF_STMT_LOOP:
        emit_loop_with_guards(e, stmt);
        break;
    case WF_STMT_SWITCH:
        wf_emit(e, "switch (");
        wf_emit_expr(e, stmt->expr, WF_ANY_EXPRESSION);
        wf_emit(e, ") ");
        emit_block(e, stmt->body);
        break;
    case WF_STMT_LABEL:
        emit_label(e, stmt->label);
        break;
    case WF_STMT_GOTO:
        wf_emit(e, "goto ");
        wf_emit_name(e, stmt->label->name, stmt->label->id);
        wf_emit(e, ";");
        break;
    case WF_STMT_BREAK:
    case WF_STMT_CONTINUE:
        wf_emit(e, "%s;", stmt->kind == WF_STMT_BREAK ? "break" : "continue");
        break;
    case WF_STMT_RETURN:
    case WF_STMT_EXPRESSION:
        wf_emit(e, "%s", stmt->kind == WF_STMT_RETURN ? "return " : "");
        if (stmt->expr)
            wf_emit_expr(e, stmt->expr, WF_ANY_EXPRESSION);
        wf_emit(e, ";");
    }
}

void wf_emit_stmts(wf_emitter *e, const wf_stmt *first)
{
    for (const wf_stmt *stmt = first; stmt; stmt = stmt->next) {
        wf_emit_indent(e);
        emit_stmt(e, stmt);
        wf_emit(e, "\n");
    }
}

#include "compiler/ir.h"

#include <string.h>

const wf_expr *wf_element_addressed(const wf_expr *argument)
{
    while (argument->kind == WF_EXPR_CONVERT && argument->type->kind == WF_POINTER)
        argument = argument->operand[0];
    const bool is_address = argument->kind == WF_EXPR_ADDRESS && !argument->is_escape;
    return is_address && argument->operand[0]->kind == WF_EXPR_ELEMENT ? argument->operand[0]
                                                                       : NULL;
}

bool wf_takes_byte_count(const wf_expr *call)
{
    return strncmp(call->text, "mem", strlen("mem")) == 0;
}

bool wf_is_team_constant(const wf_expr *call)
{
    return strcmp(call->text, "weft_team_steps_") == 0 ||
           strcmp(call->text, "weft_team_warps_") == 0 ||
           strcmp(call->text, "weft_team_lanes_") == 0;
}

/* A member of a packed struct may be misaligned, and a bit-field has no address. */
static bool is_plain_object(const wf_expr *lvalue)
{
    for (; lvalue != wf_lvalue_root(lvalue); lvalue = lvalue->operand[0])
        if (lvalue->member && (lvalue->member->is_bit_field || lvalue->member->is_packed ||
                               lvalue->operand[0]->type->record->is_packed))
            return false;
    return true;
}

bool wf_can_be_atomic(const wf_expr *update)
{
    const wf_operator op = update->op;
    if (update->is_atomic)
        return true;
    if (!wf_is_arithmetic(update->type) || !is_plain_object(update->operand[0]))
        return false;
    if (wf_is_complex(update->type))
        return op <= WF_SUBTRACT;
    return wf_size_of(update->type) <= 8 &&
           (op <= WF_MULTIPLY || (op >= WF_BIT_AND && op <= WF_BIT_XOR));
}

static void visit_inits(const wf_visitor *visitor, const wf_init *init)
{
    for (; init; init = init->next)
        wf_visit_expr(visitor, init->value);
}

void wf_visit_expr(const wf_visitor *visitor, const wf_expr *expr)
{
    if (!expr)
        return;
    if (visitor->expr)
        visitor->expr(visitor->self, expr);
    wf_visit_expr(visitor, expr->before);
    wf_visit_stmts(visitor, expr->statements);
    visit_inits(visitor, expr->init);
    for (uint32_t k = 0; k < expr->count; k++)
        wf_visit_expr(visitor, expr->operand[k]);
}

void wf_visit_stmts(const wf_visitor *visitor, const wf_stmt *first)
{
    for (const wf_stmt *stmt = first; stmt; stmt = stmt->next) {
        if (visitor->stmt)
            visitor->stmt(visitor->self, stmt);
        visit_inits(visitor, stmt->init);
        wf_visit_expr(visitor, stmt->expr);
        wf_visit_stmts(visitor, stmt->body);
        wf_visit_expr(visitor, stmt->step);
        wf_visit_stmts(visitor, stmt->otherwise);
    }
}

bool wf_exprs_equal(const wf_expr *a, const wf_expr *b)
{
    if (a->kind != b->kind || a->has_effects || b->has_effects || a->count != b->count ||
        a->op != b->op || a->integer != b->integer || a->text != b->text ||
        a->member != b->member || a->variable != b->variable || a->array != b->array ||
        a->function != b->function || a->before || b->before || a->statements || b->statements ||
        a->real < b->real || a->real > b->real || !wf_types_equal(a->type, b->type))
        return false;
    for (uint32_t k = 0; k < a->count; k++)
        if (!wf_exprs_equal(a->operand[k], b->operand[k]))
            return false;
    return true;
}

const weft_common_ *wf_next_common(const weft_common_ *list, const weft_common_ *previous)
{
    const weft_common_ *next = NULL;
    for (const weft_common_ *each = list; each; each = each->next)
        if ((!previous || each->order > previous->order) && (!next || each->order < next->order))
            next = each;
    return next;
}

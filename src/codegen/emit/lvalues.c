/* Expressions that name an object, with the guards on them. */
#include <inttypes.h>

#include "codegen/emit/emitter.h"
#include "kernel/races.h"

void wf_emit_element_address(wf_emitter *e, const wf_expr *element, bool is_checked, bool writes,
                             const wf_expr *bytes)
{
    const bool is_guarded = is_checked && wf_is_guarded(e, element);
    if (element->before) {
        wf_emit(e, "(");
        wf_emit_expr(e, element->before, WF_ARGUMENT);
        wf_emit(e, ", ");
    }
    wf_emit(e, "%s_%s_", e->prefix, !is_guarded ? "element" : bytes ? "guarded_bytes" : "guarded");
    wf_emit_name(e, element->array->name, wf_array_number(e->program, element->array));
    wf_emit(e, "(weft");
    if (is_guarded)
        wf_emit(e, ", %d", writes);
    if (is_guarded && bytes) {
        wf_emit(e, ", ");
        wf_emit_expr(e, bytes, WF_ARGUMENT);
    }
    wf_emit_arguments(e, element, 0, true);
    wf_emit(e, "%s", element->before ? ")" : "");
}

static void emit_variable(wf_emitter *e, const wf_variable *variable)
{
    if (variable->storage == WF_RANGE_INDEX)
        wf_emit(e, "weft->at[%u]", variable->place);
    else if (variable->storage == WF_VALUE_PARAMETER)
        wf_emit(e, "weft->args->p%u", variable->place);
    else if (variable->storage == WF_PARTIAL_RESULT)
        wf_emit(e, "(*weft->p%u)", variable->place);
    else if (variable->storage == WF_CONSTANT_STORAGE && !wf_needs_storage(variable))
        wf_emit_expr(e, variable->init->value, WF_POSTFIX);
    else
        wf_emit_variable_name(e, variable);
}

static void emit_dereference(wf_emitter *e, const wf_expr *expr, bool writes)
{
    wf_emit(e, "(*");
    wf_emit_checked_pointer(e, expr, expr->operand[0], writes, NULL);
    wf_emit(e, ")");
}

/* It binds as tightly as a postfix expression. */
static void emit_lvalue(wf_emitter *e, const wf_expr *expr, bool writes)
{
    switch (expr->kind) {
    case WF_EXPR_VARIABLE:
        emit_variable(e, expr->variable);
        break;
    case WF_EXPR_ELEMENT:
        wf_emit(e, "(*");
        wf_emit_element_address(e, expr, true, writes, NULL);
        wf_emit(e, ")");
        break;
    case WF_EXPR_MEMBER:
        emit_lvalue(e, expr->operand[0], writes);
        wf_emit(e, ".");
        wf_emit_name(e, expr->member->name, expr->member->place);
        break;
    case WF_EXPR_INDEX:
        emit_lvalue(e, expr->operand[0], writes);
        wf_emit(e, "[");
        wf_emit_inner_index(e, expr, writes, expr == e->addressed);
        wf_emit(e, "]");
        break;
    case WF_EXPR_DEREF:
        emit_dereference(e, expr, writes);
        break;
    case WF_EXPR_LITERAL:
        wf_emit(e, "(*(");
        wf_emit_inits(e, expr->variable, expr->init, expr->needs_zeros, ", ");
        wf_emit(e, "&");
        wf_emit_variable_name(e, expr->variable);
        wf_emit(e, "))");
        break;
    case WF_EXPR_STRING:
        wf_emit(e, "((");
        wf_emit_type(e, expr->type->base);
        wf_emit(e, " *)");
        wf_emit_string(e, expr, false);
        wf_emit(e, ")");
        break;
    default:
        wf_emit_expr(e, expr, WF_POSTFIX);
    }
}

void wf_emit_access(wf_emitter *e, const wf_expr *lvalue, const wf_expr *change)
{
    const uint32_t kind = wf_noted_kind(e, lvalue, change);
    if (kind) {
        wf_emit(e, "(*");
        wf_emit_cast(e, &(wf_type){.kind = WF_POINTER, .base = lvalue->type});
        wf_emit(e, "%s_noted_%u(weft, %u, %u, %" PRId64 ", &", e->prefix,
                wf_array_number(e->program, wf_lvalue_root(lvalue)->array), kind,
                wf_conflicts_of(kind), wf_size_of(lvalue->type));
    }
    emit_lvalue(e, lvalue, change != NULL);
    wf_emit(e, "%s", kind ? "))" : "");
}

void wf_emit_inits(wf_emitter *e, const wf_variable *variable, const wf_init *init,
                   bool needs_zeros, const char *separator)
{
    if (needs_zeros) {
        wf_emit(e, "WEFT_CLEAR(");
        wf_emit_variable_name(e, variable);
        wf_emit(e, ")%s", separator);
    }
    for (; init; init = init->next) {
        emit_lvalue(e, init->target, true);
        wf_emit(e, " = ");
        wf_emit_expr(e, init->value, WF_ARGUMENT);
        wf_emit(e, "%s", separator);
    }
}

void wf_emit_address(wf_emitter *e, const wf_expr *expr)
{
    const wf_expr *const object = expr->operand[0];
    wf_emit_cast(e, expr->type);
    if (expr->is_escape) {
        wf_emit_element_address(e, object, false, false, NULL);
        return;
    }
    const wf_expr *const outer = e->addressed;
    e->addressed = object;
    wf_emit(e, "%s", object->type->kind == WF_ARRAY ? "" : "&");
    emit_lvalue(e, object, !expr->type->base->is_const);
    e->addressed = outer;
}

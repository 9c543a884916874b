/* Calls of helpers, of the C library and of the functions of a team. */
#include <string.h>

#include "codegen/emit/emitter.h"

void wf_emit_arguments(wf_emitter *e, const wf_expr *call, uint32_t first, bool follows_one)
{
    for (uint32_t k = first; k < call->count; k++) {
        wf_emit(e, "%s", k > first || follows_one ? ", " : "");
        wf_emit_expr(e, call->operand[k], WF_ARGUMENT);
    }
    wf_emit(e, ")");
}

void wf_emit_call(wf_emitter *e, const wf_expr *call)
{
    if (call->function)
        wf_emit_function_name(e, call->function);
    else
        wf_emit_expr(e, call->before, WF_POSTFIX);
    /* A helper that is not inlined would make the whole state live in memory. */
    wf_emit(e, "(%s", !call->function || e->needs_state[call->function->id] ? "weft" : "0");
    wf_emit_arguments(e, call, 0, true);
}

static void emit_memory_call(wf_emitter *e, const wf_expr *call)
{
    const wf_expr *const last = call->operand[call->count - 1];
    const wf_expr *const bytes = wf_takes_byte_count(call) && !last->has_effects ? last : NULL;
    wf_emit(e, "%s(", call->text);
    for (uint32_t k = 0; k < call->count; k++) {
        const wf_expr *const argument = call->operand[k];
        const wf_expr *const element = wf_element_addressed(argument);
        wf_emit(e, "%s", k ? ", " : "");
        if (element) {
            wf_emit_cast(e, argument->type);
            wf_emit_element_address(e, element, true, !argument->type->base->is_const, bytes);
        } else if (argument->type->kind == WF_POINTER && argument->kind != WF_EXPR_DEREF) {
            wf_emit_checked_pointer(e, argument, argument, !argument->type->base->is_const, bytes);
        } else {
            wf_emit_expr(e, argument, WF_ARGUMENT);
        }
    }
    wf_emit(e, ")");
}

void wf_emit_builtin(wf_emitter *e, const wf_expr *call)
{
    switch (call->builtin) {
    case WF_BUILTIN_FAIL:
        wf_emit(e, "%s_fail(weft, %u)", e->prefix, call->id);
        break;
    case WF_BUILTIN_PRINTF:
        wf_emit(e, "printf(");
        wf_emit_string(e, call->operand[0]->operand[0], true);
        wf_emit_arguments(e, call, 1, true);
        break;
    case WF_BUILTIN_TEAM_INDEX:
        wf_emit_expr(e, call->operand[0], WF_POSTFIX);
        break;
    case WF_BUILTIN_TEAM:
        wf_emit(e, "%s%s", call->text, wf_is_team_constant(call) ? "" : "(");
        if (!wf_is_team_constant(call))
            wf_emit_arguments(e, call, 0, false);
        break;
    case WF_BUILTIN_MEMORY:
        emit_memory_call(e, call);
        break;
    default:
        if (strcmp(call->text, "complex") == 0)
            wf_emit(e, "WEFT_COMPLEX(%s, ", wf_basic_type_name(call->operand[0]->type->kind));
        else
            wf_emit(e, "%s(", call->text);
        wf_emit_arguments(e, call, 0, false);
    }
}

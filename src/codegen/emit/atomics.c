/* Atomic updates: those that the text asks for, and those where iterations may meet. Each gets a
 * function, which uses the processor's own instruction if there is one, and else compare-and-swap.
 */
#include "codegen/emit/emitter.h"

static const char *native_name(const wf_expr *update)
{
    static const char *const names[] = {
        [WF_ADD] = "add",     [WF_SUBTRACT] = "add",      [WF_BIT_AND] = "and",
        [WF_BIT_OR] = "or",   [WF_BIT_XOR] = "xor",       [WF_MINIMUM] = "min",
        [WF_MAXIMUM] = "max", [WF_EXCHANGE] = "exchange", [WF_COMPARE_EXCHANGE] = "swap_if"};
    /* Integers give the same low bits in any width. A float differs in rounding, as the order does.
     */
    const bool is_one_kind = wf_is_integer(update->type) == wf_is_integer(update->computed_in) &&
                             !wf_is_complex(update->computed_in);
    return is_one_kind && wf_size_of(update->type) >= 4 ? names[update->op] : NULL;
}

/* `old` is in scope. */
static void emit_new_value(wf_emitter *e, const wf_expr *update)
{
    if (update->op >= WF_MINIMUM) {
        wf_emit(e, "%s",
                update->op == WF_MINIMUM    ? "operand < old ? operand : old"
                : update->op == WF_MAXIMUM  ? "operand > old ? operand : old"
                : update->op == WF_EXCHANGE ? "operand"
                                            : "old == expected ? operand : old");
        return;
    }
    wf_emit(e, "(number)(old %s operand)", wf_operator_text(update->op));
}

static void emit_result(wf_emitter *e, const wf_expr *update, bool is_old)
{
    if (is_old)
        wf_emit(e, "old");
    else if (wf_is_complex(update->type))
        wf_emit(e, "WEFT_RESIZE(%s, old %s operand)",
                wf_basic_type_name(wf_real_type(update->type)->kind), wf_operator_text(update->op));
    else
        emit_new_value(e, update);
}

static void emit_complex_sum(wf_emitter *e, const wf_expr *update)
{
    const char *const part = wf_basic_type_name(wf_real_type(update->type)->kind);
    const char *const sign = update->op == WF_ADD ? "" : "-";
    const bool is_complex = wf_is_complex(update->operand[1]->type);
    wf_emit(e, "    const %s real = WEFT_FETCH(add, (%s *)target, (%s)%s%s(operand), 0);\n", part,
            part, part, sign, is_complex ? "creal" : "");
    wf_emit(e,
            "    const number old = WEFT_COMPLEX(%s, real, WEFT_FETCH(add, (%s *)target + 1, "
            "(%s)%s%s, 0));\n",
            part, part, part, sign, is_complex ? "cimag(operand)" : "0.0");
}

/* One helper may update both an element and a thread's own variable, which has no atomics. */
static void emit_case_of_variable(wf_emitter *e, const wf_expr *update)
{
    wf_emit(e, "#if defined(__CUDA_ARCH__)\n    if (__isLocal((const void *)target)) {\n"
               "#elif defined(__AMDGCN__)\n"
               "    if (__builtin_amdgcn_is_private((const void *)target)) {\n"
               "#else\n    if (0) {\n#endif\n"
               "        const number old = *target;\n        *target = ");
    emit_result(e, update, false);
    wf_emit(e, ";\n        return ");
    emit_result(e, update, update->is_postfix);
    wf_emit(e, ";\n    }\n");
}

static void emit_steps(wf_emitter *e, const wf_expr *update)
{
    const wf_expr *const root = wf_lvalue_root(update->operand[0]);
    const char *const native = native_name(update);
    /* A GPU has no atomics for a thread's own variables. */
    if (root->variable ||
        (root->kind == WF_EXPR_ELEMENT &&
         e->options->is_private >> wf_array_number(e->program, root->array) & 1)) {
        wf_emit(e, "    const number old = *target;\n    *target = ");
        emit_new_value(e, update);
        wf_emit(e, ";\n");
    } else if (wf_is_complex(update->type)) {
        emit_complex_sum(e, update);
    } else if (native) {
        wf_emit(e,
                "    const number old = WEFT_FETCH(%s, (number *)target, %s(number)operand, %s);\n",
                native, update->op == WF_SUBTRACT ? "-" : "", update->count > 2 ? "expected" : "0");
    } else {
        wf_emit(e, "    number old = WEFT_LOAD((number *)target);\n    while (!WEFT_SWAP((number "
                   "*)target, &old, ");
        emit_new_value(e, update);
        wf_emit(e, "))\n        continue;\n");
    }
}

typedef struct {
    wf_emitter *e;
    bool *is_done; /* by expression, since a node may stand in several places */
} finder;

static void emit_if_atomic(void *self, const wf_expr *update)
{
    const finder *const f = self;
    wf_emitter *const e = f->e;
    if (update->kind != WF_EXPR_UPDATE || f->is_done[update->id] ||
        !(update->is_atomic || wf_is_made_atomic(e, update)))
        return;
    f->is_done[update->id] = true;
    wf_emit(e, "WEFT_INLINE ");
    wf_emit_type_start(e, update->type);
    wf_emit(e, "%s_update_%u(", e->prefix, update->id);
    wf_emit_type_start(e, update->operand[0]->type);
    wf_emit(e, "*target");
    for (uint32_t k = 1; k < update->count; k++) {
        wf_emit(e, ", ");
        wf_emit_type_start(e, wf_basic_type(update->operand[k]->type->kind));
        wf_emit(e, "%s", k == 1 ? "operand" : "expected");
    }
    wf_emit(e, ")\n{\n    typedef ");
    wf_emit_type_start(e, update->type);
    wf_emit(e, "number;\n");
    if (e->options->is_for_gpu && wf_lvalue_root(update->operand[0])->kind == WF_EXPR_DEREF)
        emit_case_of_variable(e, update);
    emit_steps(e, update);
    wf_emit(e, "    return ");
    emit_result(e, update, update->is_postfix || update->is_unused);
    wf_emit(e, ";\n}\n");
}

void wf_emit_atomic_updates(wf_emitter *e)
{
    wf_arena arena = {0};
    finder f = {e, WF_TAKE(&arena, bool, e->program->expr_count)};
    e->out->failed |= !f.is_done;
    for (const wf_function *function = e->program->functions; function && f.is_done;
         function = function->next)
        wf_visit_stmts(&(wf_visitor){&f, emit_if_atomic, NULL}, function->body);
    wf_arena_free(&arena);
}

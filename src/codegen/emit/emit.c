/* The order of the parts of a kernel's source, and its functions. */
#include "codegen/emit/emitter.h"

typedef struct {
    wf_emitter *e;
    bool is_needed;
} state_finder;

static void find_use_of_state(void *self, const wf_expr *expr)
{
    state_finder *const finder = self;
    const wf_emitter *const e = finder->e;
    finder->is_needed |=
        expr->array || (expr->kind == WF_EXPR_BUILTIN && expr->builtin == WF_BUILTIN_FAIL) ||
        e->summary->sites[expr->id].escaped_arrays || wf_is_idle_wrap(e, expr) ||
        wf_is_paired_halving(e, expr) || (expr->kind == WF_EXPR_INDEX && wf_is_guarded(e, expr)) ||
        (expr->kind == WF_EXPR_CALL && (!expr->function || e->needs_state[expr->function->id]));
}

/* The list has callees before their callers, so only recursion takes more than two rounds. */
static void find_uses_of_state(wf_emitter *e)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (const wf_function *function = e->program->functions; function;
             function = function->next) {
            state_finder finder = {e, function == e->program->body};
            wf_visit_stmts(&(wf_visitor){&finder, find_use_of_state, NULL}, function->body);
            has_changed |= finder.is_needed && !e->needs_state[function->id];
            e->needs_state[function->id] |= finder.is_needed;
        }
    }
}

static void emit_signature(wf_emitter *e, const wf_function *function)
{
    const bool is_inlined =
        e->needs_state[function->id] && !function->is_recursive && !function->is_address_taken;
    wf_emit(e, "%s ", is_inlined ? "WEFT_INLINE" : "static inline");
    wf_emit_type_start(e, function->result);
    wf_emit_function_name(e, function);
    wf_emit(e, "(%s_state *weft", e->prefix);
    for (uint32_t k = 0; k < function->parameter_count; k++) {
        wf_emit(e, ", ");
        wf_emit_declaration(e, function->parameters[k]);
    }
    wf_emit(e, ")");
    wf_emit_type_end(e, function->result);
}

/* C lets a function end without the value that nobody uses, and C++ does not. */
static void emit_last_return(wf_emitter *e, const wf_function *function)
{
    const wf_stmt *last = function->body;
    while (last && last->next)
        last = last->next;
    if (function->result->kind == WF_VOID || (last && last->kind == WF_STMT_RETURN))
        return;
    wf_emit(e, "    ");
    wf_emit_type_start(e, function->result);
    wf_emit(e, "nothing");
    wf_emit_type_end(e, function->result);
    wf_emit(e, ";\n    WEFT_CLEAR(nothing);\n    return nothing;\n");
}

static void emit_function(wf_emitter *e, const wf_function *function)
{
    emit_signature(e, function);
    wf_emit(e, "\n{\n");
    for (const wf_variable *variable = function->variables; variable; variable = variable->next) {
        if (!variable->is_temporary || !variable->is_used)
            continue;
        wf_emit(e, "    ");
        wf_emit_declaration(e, variable);
        wf_emit(e, ";\n");
    }
    if (function == e->program->body && e->program->is_team)
        wf_emit_scratch_layout(e);
    e->indent = 1;
    wf_emit_stmts(e, function->body);
    emit_last_return(e, function);
    wf_emit(e, "}\n");
}

static void emit_combiner(wf_emitter *e, uint32_t k)
{
    const char *const prefix = e->prefix;
    const wf_combiner_ir *const combiner = &e->program->combiners[k];
    wf_emit(e, "static inline %s_type_%u %s_identity_%u(void)\n{\n    return ", prefix, k, prefix,
            k);
    wf_emit_function_name(e, combiner->identity);
    wf_emit(e,
            "(0);\n}\nstatic inline %s_type_%u %s_combine_%u(%s_type_%u a, %s_type_%u b)\n{\n    "
            "return ",
            prefix, k, prefix, k, prefix, k, prefix, k);
    wf_emit_function_name(e, combiner->combine);
    wf_emit(e, "(0, a, b);\n}\n");
}

static void emit_all(wf_emitter *e)
{
    const wf_program *const program = e->program;
    find_uses_of_state(e);
    wf_emit(e, "struct %s_state;\n", e->prefix);
    wf_emit_records(e);
    wf_emit_state(e);
    for (const wf_function *function = program->functions; function; function = function->next) {
        emit_signature(e, function);
        wf_emit(e, ";\n");
    }
    wf_emit_constants(e);
    wf_emit_accessors(e);
    wf_emit_race_checks(e);
    wf_emit_atomic_updates(e);
    for (const wf_function *function = program->functions; function; function = function->next)
        emit_function(e, function);
    for (uint32_t k = 0; k < program->parameter_count && e->options->is_for_gpu; k++)
        if (program->combiners[k].combine)
            emit_combiner(e, k);
}

void wf_emit_kernel(wf_text *source, const wf_kernel *kernel, const wf_emit_options *options)
{
    const wf_body_summary *const summary = kernel->summary;
    wf_emit_options completed = *options;
    for (uint32_t k = 0, array = 0; k < kernel->buffer_count;
         array += kernel->buffers[k++]->rank != 0)
        if (kernel->strided >> k & 1)
            completed.unit[array] = wf_unit_dimension(kernel, k);
    wf_arena arena = {0};
    wf_emitter e = {source,
                    kernel,
                    summary,
                    summary->program,
                    &completed,
                    options->prefix,
                    WF_TAKE(&arena, bool, summary->program->function_count),
                    0,
                    false,
                    NULL};
    source->failed |= !e.needs_state;
    if (e.needs_state)
        emit_all(&e);
    wf_arena_free(&arena);
}

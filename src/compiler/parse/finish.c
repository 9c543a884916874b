/* The last step of parsing. Only now is it known what the kernel really evaluates: the operand of a
 * sizeof, or a branch whose condition is constant, may hold things that no GPU has. */
#include <string.h>

#include "compiler/fold.h"
#include "compiler/parse/parser.h"

typedef struct {
    wf_parser *p;
    bool *is_reached; /* by function */
    wf_function **waiting;
    uint32_t waiting_count;
    bool moves_pointers, calls_pointers, has_function_type;
    const char *with_function; /* the first parameter that may hold a pointer to a function */
} finisher;

static void reach(finisher *f, wf_function *function)
{
    if (!function || f->is_reached[function->id])
        return;
    f->is_reached[function->id] = true;
    f->waiting[f->waiting_count++] = function;
}

static void check_type(finisher *f, const wf_type *type, const char *name);

/* Typedefs can make the text of a function's type exponentially long, so its parameters count as
 * operations. */
static void check_parameters(finisher *f, const wf_type *function, const char *name)
{
    f->has_function_type = true;
    wf_nest(f->p);
    wf_count_repeated(f->p, (uint64_t)function->length);
    for (int64_t k = 0; k < function->length; k++)
        check_type(f, function->parameters[k], name);
    wf_unnest(f->p);
}

/* The name is NULL for an expression. */
static void check_type(finisher *f, const wf_type *type, const char *name)
{
    const char *const quote = name ? "'" : "";
    for (; type->base; type = type->base) {
        if (type->kind == WF_ARRAY && wf_size_of(type) <= 0)
            wf_refuse_text(f->p,
                           "%s%s%s has rows of variable length, which a GPU does not allow; "
                           "a helper takes a kernel's array as a WEFT_ARRAY",
                           quote, name ? name : "an expression", quote);
        if (type->kind == WF_FUNCTION)
            check_parameters(f, type, name);
    }
    if (type->kind == WF_LONG_DOUBLE)
        wf_refuse_text(f->p, "%s%s%s needs long double, which no GPU has", quote,
                       name ? name : "an expression", quote);
    f->p->program->has_complex |= wf_is_complex(type);
    if (type->kind != WF_RECORD || type->record->is_used)
        return;
    type->record->is_used = true;
    wf_nest(f->p);
    for (const wf_field *member = type->record->members; member; member = member->next)
        check_type(f, member->type, member->name ? member->name : name);
    wf_unnest(f->p);
}

static void finish_expr(void *self, const wf_expr *expr);

static void use_constant(finisher *f, wf_variable *constant)
{
    const bool was_used = constant->is_used;
    constant->is_used = true;
    if (constant->storage != WF_CONSTANT_STORAGE || was_used)
        return;
    wf_nest(f->p);
    for (const wf_init *init = constant->init; init; init = init->next)
        wf_visit_expr(&(wf_visitor){f, finish_expr, NULL}, init->value);
    wf_unnest(f->p);
}

static void note_address(const wf_expr *address)
{
    const wf_expr *const root = wf_lvalue_root(address->operand[0]);
    if (root->variable)
        root->variable->is_address_taken = true;
    if (address->is_escape)
        root->array->escapes = true;
}

static void check_extent(wf_parser *p, const wf_expr *extent)
{
    wf_wide d = 0;
    if (wf_fold_integer(extent->operand[0], &d) && (d < 0 || d >= extent->array->rank))
        wf_refuse_mistake(p,
                          "WEFT_EXTENT(%s, %d) names a dimension that '%s' does not have: its rank "
                          "is %u, and dimensions count from 0",
                          extent->array->name, (int)d, extent->array->name, extent->array->rank);
}

/* memcpy and its kin step from one element to the next in memory. */
static void note_byte_range(finisher *f, const wf_expr *call)
{
    wf_wide bytes = 0;
    const bool is_known =
        wf_takes_byte_count(call) && wf_fold_integer(call->operand[call->count - 1], &bytes);
    if (!wf_takes_byte_count(call) && strncmp(call->text, "str", strlen("str")) != 0)
        return;
    for (uint32_t k = 0; k < call->count; k++) {
        const wf_expr *const element = wf_element_addressed(call->operand[k]);
        if (element)
            element->array->has_raw_steps |=
                element->array->rank > 1 && !(is_known && bytes <= wf_size_of(element->type));
        else
            f->moves_pointers |= call->operand[k]->type->kind == WF_POINTER;
    }
}

static void finish_expr(void *self, const wf_expr *expr)
{
    finisher *const f = self;
    wf_program *const program = f->p->program;
    if (expr->kind == WF_EXPR_REFERENCE || expr->kind == WF_EXPR_EXTENTS)
        wf_refuse_text(f->p, "a pointer into '%s' is used where it cannot be followed",
                       expr->array->name);
    check_type(f, expr->type,
               expr->variable && !expr->variable->is_temporary ? expr->variable->name
               : expr->kind == WF_EXPR_BUILTIN                 ? expr->text
                                                               : NULL);
    reach(f, expr->function);
    if (expr->variable)
        use_constant(f, expr->variable);
    if (expr->kind == WF_EXPR_FUNCTION)
        expr->function->is_address_taken = true;
    if (expr->kind == WF_EXPR_ADDRESS)
        note_address(expr);
    if (expr->kind == WF_EXPR_EXTENT)
        check_extent(f->p, expr);
    f->calls_pointers |= expr->kind == WF_EXPR_CALL && !expr->function;
    program->has_atomics |= expr->is_atomic;
    if (expr->kind == WF_EXPR_BUILTIN) {
        if (expr->builtin == WF_BUILTIN_MEMORY)
            note_byte_range(f, expr);
        program->has_printf |= expr->builtin == WF_BUILTIN_PRINTF;
        program->has_assertion |= expr->builtin == WF_BUILTIN_FAIL;
    }
    f->moves_pointers |= (expr->kind == WF_EXPR_BINARY || expr->kind == WF_EXPR_UPDATE) &&
                         expr->op != WF_COMMA && expr->type->kind == WF_POINTER;
}

static void finish_stmt(void *self, const wf_stmt *stmt)
{
    if (stmt->variable)
        check_type(self, stmt->variable->type, stmt->variable->name);
}

static void finish_function(finisher *f, wf_function *function)
{
    f->p->frame.function = function;
    check_type(f, function->result, function->name);
    for (uint32_t k = 0; k < function->parameter_count; k++)
        check_type(f, function->parameters[k]->type, function->parameters[k]->name);
    wf_visit_stmts(&(wf_visitor){f, finish_expr, finish_stmt}, function->body);
    f->p->frame.function = NULL;
}

static void finish_declarations(finisher *f)
{
    const wf_program *const program = f->p->program;
    const wf_visitor visitor = {f, finish_expr, NULL};
    for (uint32_t k = 0; k < program->parameter_count; k++) {
        check_type(f, program->parameter_types[k], f->p->kernel->parameters[k].name);
        if (f->has_function_type && !f->with_function)
            f->with_function = f->p->kernel->parameters[k].name;
        reach(f, program->combiners[k].identity);
        reach(f, program->combiners[k].combine);
    }
    for (const wf_array *array = program->arrays; array < program->arrays + program->array_count;
         array++) {
        check_type(f, array->element, array->name);
        for (uint32_t d = 0; d < array->rank; d++) {
            wf_visit_expr(&visitor, array->extent[d]);
            if (array->declared[d].unreadable)
                continue;
            wf_visit_expr(&visitor, array->declared[d].first);
            wf_visit_expr(&visitor, array->declared[d].second);
        }
    }
}

void wf_finish_program(wf_parser *p)
{
    wf_program *const program = p->program;
    finisher f = {.p = p,
                  .is_reached = WF_NEW(p->workspace, bool, program->function_count),
                  .waiting = WF_NEW(p->workspace, wf_function *, program->function_count)};
    reach(&f, program->body);
    finish_declarations(&f);
    while (f.waiting_count)
        finish_function(&f, f.waiting[--f.waiting_count]);
    if (f.calls_pointers && f.with_function)
        wf_refuse_text(p, "'%s' holds a pointer to a function of the host, which a GPU cannot call",
                       f.with_function);
    for (wf_function **link = &program->functions; *link;) {
        if (f.is_reached[(*link)->id])
            link = &(*link)->next;
        else
            *link = (*link)->next;
    }
    for (uint32_t k = 0; k < program->array_count; k++)
        program->arrays[k].has_raw_steps |= program->arrays[k].escapes && f.moves_pointers;
    for (wf_variable *constant = program->constants; constant; constant = constant->next)
        if (wf_needs_storage(constant))
            wf_flatten_constant(p, constant);
}

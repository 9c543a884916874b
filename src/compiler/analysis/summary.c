#include "compiler/analysis/summary.h"

#include <string.h>

#include "compiler/analysis/interpreter.h"
#include "compiler/compiler.h"
#include "util/error.h"

enum { MAX_STEPS = 1 << 20, MAX_TERMS = 1 << 16, MAX_MEMBERS = 1024 };

/* It never leaves this file. */
#define GAVE_UP WEFT_ERR_TIMEOUT

void wf_give_up(wf_interpreter *in)
{
    wf_workspace_fail(in->workspace, GAVE_UP);
}

void wf_spend(wf_interpreter *in, int64_t steps)
{
    in->budget -= steps;
    if (in->budget < 0 || in->terms.count > in->most_terms)
        wf_give_up(in);
}

void wf_descend(wf_interpreter *in)
{
    wf_spend(in, 1);
    if (in->nesting++ > 2 * WF_MAX_EXPRESSION_DEPTH)
        wf_give_up(in);
}

const wf_division *wf_find_bad_division(const wf_body_summary *summary, const void *args,
                                        struct wf_known_value *known)
{
    wf_valuation valuation = {.args = args, .known = known, .stamp = 1};
    for (const wf_division *one = summary->divisions;
         one < summary->divisions + summary->division_count; one++) {
        wf_wide value = 0;
        if (wf_term_evaluate(&valuation, one->path, &value) && value &&
            wf_term_evaluate(&valuation, one->divisor, &value) &&
            (!value || (value < 0 && one->divides_index)))
            return one;
    }
    return NULL;
}

static bool search_type(const wf_type *type, wf_type_test *is_sought, const wf_type *like,
                        int32_t *visits)
{
    while (type->kind == WF_ARRAY)
        type = type->base;
    if (--*visits < 0 || is_sought(type, like))
        return true;
    for (const wf_field *member = type->record ? type->record->members : NULL; member;
         member = member->next)
        if (search_type(member->type, is_sought, like, visits))
            return true;
    return false;
}

bool wf_may_hold(const wf_type *type, wf_type_test *is_sought, const wf_type *like)
{
    int32_t visits = MAX_MEMBERS;
    return search_type(type, is_sought, like, &visits);
}

static bool is_followed(const wf_type *type, const wf_type *like)
{
    (void)like;
    return type->kind == WF_POINTER || wf_is_integer(type);
}

bool wf_has_followed_parts(const wf_type *type)
{
    return wf_is_aggregate(type) ? wf_may_hold(type, is_followed, NULL) : is_followed(type, NULL);
}

static bool is_immutable(const wf_type *type)
{
    return type->is_const || (type->kind == WF_ARRAY && is_immutable(type->base));
}

static void choose_slots(wf_interpreter *in)
{
    const wf_program *const program = in->program;
    in->slots = WF_NEW(in->workspace, int32_t, program->variable_count);
    in->variables = WF_NEW(in->workspace, const wf_variable *, program->variable_count);
    memset(in->slots, 0xff, program->variable_count * sizeof *in->slots);
    for (const wf_function *function = program->functions; function; function = function->next)
        for (const wf_variable *variable = function->variables; variable; variable = variable->next)
            if (variable->is_used &&
                (!variable->is_address_taken || is_immutable(variable->type)) &&
                !variable->type->is_volatile && !function->is_unstructured &&
                wf_has_followed_parts(variable->type)) {
                in->variables[in->slot_count] = variable;
                in->slots[variable->id] = (int32_t)in->slot_count++;
            }
    in->now =
        (wf_flow_state){in->one, WF_NEW(in->workspace, const wf_term *, in->slot_count), NULL};
}

static void describe_dimension(wf_interpreter *in, const wf_array *array, uint32_t d)
{
    wf_terms *const terms = &in->terms;
    const wf_declared *const declared = &array->declared[d];
    wf_dimension *const dimension =
        &in->summary->dimensions[wf_array_number(in->program, array)][d];
    wf_expr number = {.kind = WF_EXPR_INTEGER, .integer = d};
    wf_expr *operand = &number;
    const wf_expr extent = {.kind = WF_EXPR_EXTENT,
                            .type = wf_basic_type(WF_LONG_INT),
                            .count = 1,
                            .operand = &operand,
                            .array = (wf_array *)(uintptr_t)array};
    in->described = array;
    in->described_dimension = d;
    in->now.path = in->one;
    dimension->extent = wf_interpret(in, array->is_scratch ? array->extent[d] : &extent);
    if (!declared->first)
        return;
    const wf_term *const first = wf_interpret(in, declared->first);
    const wf_term *const second = declared->second ? wf_interpret(in, declared->second) : in->zero;
    if (first->has_unknown || second->has_unknown || declared->unreadable)
        return;
    const bool is_span = declared->form == WF_SPAN;
    dimension->lo = is_span ? first : wf_term_operation(terms, WF_SUBTRACT, first, second);
    dimension->hi =
        is_span ? second
                : wf_term_operation(terms, WF_ADD, wf_term_operation(terms, WF_ADD, first, second),
                                    in->one);
}

/* Sets the subscripts that an array declares, and returns whether all of them are exact. */
static bool own_element(const wf_body_summary *summary, const wf_array *array,
                        const wf_term **index)
{
    bool is_exact = !array->escapes;
    for (uint32_t d = 0; d < array->rank; d++) {
        index[d] = summary->dimensions[wf_array_number(summary->program, array)][d].lo;
        is_exact &= array->declared[d].form == WF_EXACT && index[d];
    }
    return is_exact;
}

static void note_own_elements(wf_interpreter *in)
{
    wf_body_summary *const summary = in->summary;
    for (uint32_t k = 0; k < in->program->array_count; k++) {
        const wf_array *const array = &in->program->arrays[k];
        const wf_term *index[WEFT_MAX_RANK] = {NULL};
        bool is_own = own_element(summary, array, index);
        if (is_own && summary->is_complete && wf_has_written(in, array, index))
            summary->always_written |= 1U << k;
        for (const wf_element_access *access = summary->accesses;
             access < summary->accesses + summary->access_count; access++)
            is_own &= access->array != array || memcmp(access->index, index, sizeof index) == 0;
        summary->only_own |= (uint32_t)is_own << k;
        summary->used |= (uint32_t)array->escapes << k;
        summary->reads_old |= (uint32_t)array->escapes << k;
        summary->written |= (uint32_t)(array->escapes && !array->is_input) << k;
    }
}

static bool is_combiner(const wf_program *program, const wf_function *function)
{
    for (uint32_t k = 0; k < program->parameter_count; k++)
        if (program->combiners[k].identity == function || program->combiners[k].combine == function)
            return true;
    return false;
}

static void interpret_kernel(void *interpreter)
{
    wf_interpreter *const in = interpreter;
    const wf_term *const none = NULL;
    (void)wf_interpret_call(in, in->program->body, &none);
    const wf_flow_state end = in->now;
    for (const wf_function *function = in->program->functions; function;
         function = function->next) {
        in->now.path = in->one;
        if (function->is_address_taken || is_combiner(in->program, function))
            (void)wf_interpret_call(in, function, NULL);
    }
    in->now = end;
}

static void describe_dimensions(void *interpreter)
{
    wf_interpreter *const in = interpreter;
    in->activation = WF_NEW(in->workspace, wf_activation, 1);
    *in->activation = wf_new_activation(in, &(wf_function){0});
    for (uint32_t k = 0; k < in->program->array_count; k++)
        for (uint32_t d = 0; d < in->program->arrays[k].rank; d++)
            describe_dimension(in, &in->program->arrays[k], d);
}

/* Returns false if that takes too long, and leaves the interpreter as it was. */
static bool try_to_interpret(wf_interpreter *in, int64_t most_unrolled, uint32_t most_accesses,
                             bool *has_unrolled)
{
    const wf_program *const program = in->program;
    const wf_interpreter before = *in;
    const wf_body_summary so_far = *in->summary;
    in->summary->sites = WF_NEW(in->workspace, wf_site, program->expr_count);
    memcpy(in->summary->sites, so_far.sites, program->expr_count * sizeof(wf_site));
    in->calls_under_way = WF_NEW(in->workspace, uint32_t, program->function_count);
    in->inert_sizes = WF_NEW(in->workspace, int32_t, program->function_count);
    in->most_unrolled = most_unrolled;
    in->most_accesses = most_accesses;
    const weft_status status = wf_workspace_run(in->workspace, interpret_kernel, in);
    if (status != WEFT_OK && status != GAVE_UP)
        wf_workspace_fail(in->workspace, status);
    *has_unrolled = in->has_unrolled;
    if (status == GAVE_UP) {
        *in = before;
        *in->summary = so_far;
    }
    return status == WEFT_OK;
}

/* Where unrolling gives too much, fewer loops are unrolled. */
static bool interpret_body(wf_interpreter *in)
{
    static const struct {
        int64_t unrolled;
        uint32_t accesses;
    } limits[] = {{INT64_C(27) * 27, 384}, {27, 768}, {1, 0}};
    bool has_unrolled = true;
    for (size_t k = 0; k < WF_COUNT(limits) && has_unrolled; k++)
        if (try_to_interpret(in, limits[k].unrolled, limits[k].accesses, &has_unrolled))
            return true;
    return false;
}

static void summarize(void *interpreter)
{
    wf_interpreter *const in = interpreter;
    wf_body_summary *const summary = in->summary;
    const wf_program *const program = in->program;
    in->zero = wf_term_constant(&in->terms, 0);
    in->one = wf_term_constant(&in->terms, 1);
    in->calls_under_way = WF_NEW(in->workspace, uint32_t, program->function_count);
    in->inert_sizes = WF_NEW(in->workspace, int32_t, program->function_count);
    summary->sites = WF_NEW(in->workspace, wf_site, program->expr_count);
    for (uint32_t d = 0; d < program->rank; d++)
        in->indices[d] = wf_term_intern(
            &in->terms, (wf_term){.kind = WF_TERM_INDEX, .indices = 1U << d, .value = d});
    in->real = wf_term_unknown(&in->terms, NULL);
    for (uint32_t k = 0; k < program->array_count; k++)
        in->all_parts[k] = wf_parts_of(program->arrays[k].element);
    in->targets_of_all_pointers = program->body ? wf_find_targets_of_all_pointers(program) : 0;
    choose_slots(in);
    in->is_dry = true;
    const weft_status status = wf_workspace_run(in->workspace, describe_dimensions, in);
    if (status != WEFT_OK)
        wf_workspace_fail(in->workspace, status == GAVE_UP
                                             ? wf_fail(WEFT_ERR_COMPILE,
                                                       "its subscripts take too long to evaluate")
                                             : status);
    summary->has_loop = summary->has_long_loop = false;
    in->described = NULL;
    in->now.path = in->one;
    in->budget = MAX_STEPS;
    in->is_dry = false;
    summary->is_complete = !program->body || interpret_body(in);
    summary->operations = (uint32_t)wf_min(
        summary->is_complete ? MAX_STEPS - in->budget + in->skipped : MAX_STEPS, MAX_STEPS);
    in->budget = INT64_MAX;
    in->most_terms = UINT32_MAX;
    if (!summary->is_complete)
        wf_assume_worst(in);
    note_own_elements(in);
    wf_find_sums(summary);
    wf_find_wraps(in);
    wf_find_halvings(in);
    for (uint32_t k = 0; k < program->expr_count; k++)
        summary->has_fixed_guards |= summary->sites[k].escaped_arrays != 0;
    wf_find_inputs(in);
}

weft_status wf_summarize(const weft_kernel_ *kernel, wf_program *program, wf_body_summary *summary)
{
    wf_workspace workspace = {.arena = &program->arena};
    wf_interpreter in = {.workspace = &workspace,
                         .terms.workspace = &workspace,
                         .kernel = kernel,
                         .program = program,
                         .summary = summary,
                         .budget = MAX_STEPS,
                         .unrolled = 1,
                         .most_unrolled = 27,
                         .most_terms = MAX_TERMS};
    *summary = (wf_body_summary){.program = program};
    return wf_workspace_run(&workspace, summarize, &in);
}

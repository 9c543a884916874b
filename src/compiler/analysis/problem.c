/* From terms to linear sums and formulas. */
#include "compiler/analysis/problem.h"

/* Past this many unknowns, a condition on data is taken to go either way. */
enum { CROWDED = WF_MAX_UNKNOWNS * 5 / 8 };

/* Below this many operations that are not linear, as in a hash, only a term's bounds are used. */
enum { DEEPEST_NESTING = 8 };

struct wf_translation {
    struct wf_translation *next;
    const wf_term *term;
    const wf_linear *sum;
    const wf_formula *truth[2];
    bool has_truth[2];
};

static wf_linear constant(wf_wide value)
{
    return (wf_linear){.constant = value};
}

wf_linear wf_new_unknown(wf_problem *problem, wf_wide least, wf_wide greatest)
{
    if (least == greatest)
        return constant(least);
    problem->is_too_large |= problem->unknowns == WF_MAX_UNKNOWNS || least < -WF_LARGEST_VALUE ||
                             greatest > WF_LARGEST_VALUE;
    if (problem->is_too_large)
        return constant(0);
    problem->least[problem->unknowns] = least;
    problem->greatest[problem->unknowns] = greatest;
    return (wf_linear){.count = 1, .unknown = {(uint8_t)problem->unknowns++}, .factor = {1}};
}

wf_iteration *wf_iteration_new(wf_problem *problem, const wf_iteration *same)
{
    wf_iteration *const iteration = wf_workspace_take(
        problem->workspace, sizeof *iteration + (size_t)problem->range->rank * sizeof(wf_linear),
        alignof(wf_iteration));
    iteration->problem = problem;
    for (int32_t d = 0; d < problem->range->rank; d++)
        iteration->index[d] = same ? same->index[d]
                                   : wf_new_unknown(problem, problem->range->dim[d].lo,
                                                    problem->range->dim[d].hi - 1);
    return iteration;
}

wf_linear wf_linear_sum(wf_problem *problem, wf_linear a, const wf_linear *b, wf_wide factor,
                        wf_wide constant_part)
{
    wf_linear sum;
    a.constant += constant_part;
    if (wf_linear_add(&sum, &a, b, factor))
        return sum;
    problem->is_too_large = true;
    return constant(0);
}

static struct wf_translation *translation_of(wf_iteration *iteration, const wf_term *term)
{
    wf_problem *const problem = iteration->problem;
    struct wf_translation **const bucket =
        &iteration->translations[term->id % WF_COUNT(iteration->translations)];
    for (struct wf_translation *found = *bucket; found; found = found->next, --*problem->budget)
        if (found->term == term)
            return found;
    struct wf_translation *const made = WF_NEW(problem->workspace, struct wf_translation, 1);
    problem->is_too_large |= --*problem->budget < 0;
    *made = (struct wf_translation){.next = *bucket, .term = term};
    return *bucket = made;
}

void wf_bind_counter(wf_iteration *iteration, const wf_term *counter, const wf_linear *value)
{
    wf_linear *const kept = WF_NEW(iteration->problem->workspace, wf_linear, 1);
    *kept = *value;
    translation_of(iteration, counter)->sum = kept;
}

/* Without the terms for its two sides, it gives the condition's truth. */
static wf_linear choice(wf_iteration *iteration, const wf_term *condition, const wf_term *yes,
                        const wf_term *no)
{
    const wf_formula *const holds = wf_holds(iteration, condition, true);
    const wf_formula *const fails = wf_holds(iteration, condition, false);
    const bool may_hold = holds != wf_never();
    const bool may_fail = fails != wf_never();
    const wf_linear first = yes && may_hold ? wf_linear_of(iteration, yes) : constant(1);
    const wf_linear second = no && may_fail ? wf_linear_of(iteration, no) : constant(0);
    return !may_fail   ? first
           : !may_hold ? second
                       : wf_linear_choice(iteration->problem, holds, &first, fails, &second);
}

static wf_linear operation(wf_iteration *iteration, const wf_term *term)
{
    const wf_operator op = term->op;
    if (op >= WF_LESS && op <= WF_NOT && op != WF_NEGATE)
        return choice(iteration, term, NULL, NULL);
    const wf_linear a = wf_linear_of(iteration, term->operand[0]);
    if (op == WF_NEGATE || op == WF_COMPLEMENT)
        return wf_linear_sum(iteration->problem, constant(0), &a, -1, op == WF_NEGATE ? 0 : -1);
    const wf_linear b = wf_linear_of(iteration, term->operand[1]);
    return wf_linear_operation(iteration->problem, op, &a, &b);
}

static wf_linear within_bounds_of(wf_problem *problem, const wf_term *term)
{
    const wf_wide far = WF_BEYOND_64_BITS;
    return wf_new_unknown(problem, term->least < far ? wf_greater(term->least, -far) : 0,
                          term->greatest > -far ? wf_lesser(term->greatest, far) : 0);
}

static wf_linear translate(wf_iteration *iteration, const wf_term *term)
{
    wf_problem *const problem = iteration->problem;
    if (term->kind == WF_TERM_WRAP) {
        const wf_linear a = wf_linear_of(iteration, term->operand[0]);
        return wf_linear_wrap(problem, &a, term->type);
    }
    if (term->kind == WF_TERM_OPERATION && term->op <= WF_MULTIPLY)
        return operation(iteration, term);
    if ((term->kind != WF_TERM_OPERATION && term->kind != WF_TERM_SELECT) ||
        problem->nesting == DEEPEST_NESTING || problem->unknowns > CROWDED)
        return within_bounds_of(problem, term);
    problem->nesting++;
    const wf_linear sum = term->kind == WF_TERM_SELECT ? choice(iteration, term->operand[0],
                                                                term->operand[1], term->operand[2])
                                                       : operation(iteration, term);
    problem->nesting--;
    return sum;
}

wf_linear wf_linear_of(wf_iteration *iteration, const wf_term *term)
{
    wf_problem *const problem = iteration->problem;
    wf_wide value = 0;
    if (term->kind == WF_TERM_INDEX)
        return iteration->index[term->value];
    if (problem->is_too_large ||
        (wf_term_is_uniform(term) && wf_term_evaluate(problem->valuation, term, &value)))
        return constant(value);
    if (term->kind == WF_TERM_OPERATION && term->op == WF_ADD &&
        term->operand[1]->kind == WF_TERM_CONSTANT) {
        wf_linear moved = wf_linear_of(iteration, term->operand[0]);
        moved.constant += term->operand[1]->value;
        return moved;
    }
    struct wf_translation *const known = translation_of(iteration, term);
    if (!known->sum) {
        wf_linear *const sum = WF_NEW(problem->workspace, wf_linear, 1);
        *sum = translate(iteration, term);
        known->sum = sum;
    }
    return *known->sum;
}

static const wf_formula *formula_of(wf_iteration *iteration, const wf_term *term, bool is_true)
{
    static const wf_operator opposites[] = {
        [WF_LESS] = WF_GREATER_EQUAL, [WF_LESS_EQUAL] = WF_GREATER, [WF_GREATER] = WF_LESS_EQUAL,
        [WF_GREATER_EQUAL] = WF_LESS, [WF_EQUAL] = WF_NOT_EQUAL,    [WF_NOT_EQUAL] = WF_EQUAL};
    wf_problem *const problem = iteration->problem;
    const wf_operator op = term->kind == WF_TERM_OPERATION ? term->op : WF_COMMA;
    if (op == WF_NOT)
        return wf_holds(iteration, term->operand[0], !is_true);
    if (op == WF_AND || op == WF_OR) {
        const wf_formula *const a = wf_holds(iteration, term->operand[0], is_true);
        const bool needs_both = (op == WF_AND) == is_true;
        if (a == (needs_both ? wf_never() : NULL))
            return a;
        const wf_formula *const b = wf_holds(iteration, term->operand[1], is_true);
        return needs_both ? wf_both(problem, a, b) : wf_either(problem, a, b);
    }
    if (term->has_unknown && problem->unknowns > CROWDED)
        return NULL;
    const bool compares = op >= WF_LESS && op <= WF_NOT_EQUAL;
    const wf_linear a = wf_linear_of(iteration, compares ? term->operand[0] : term);
    const wf_linear b = compares ? wf_linear_of(iteration, term->operand[1]) : constant(0);
    const wf_operator relation = compares ? op : WF_NOT_EQUAL;
    return wf_compare(problem, &a, is_true ? relation : opposites[relation], &b);
}

const wf_formula *wf_holds(wf_iteration *iteration, const wf_term *condition, bool is_true)
{
    wf_wide value = 0;
    if (iteration->problem->is_too_large)
        return NULL;
    if (wf_term_is_uniform(condition) &&
        wf_term_evaluate(iteration->problem->valuation, condition, &value))
        return (value != 0) == is_true ? NULL : wf_never();
    struct wf_translation *const known = translation_of(iteration, condition);
    if (!known->has_truth[is_true]) {
        known->truth[is_true] = formula_of(iteration, condition, is_true);
        known->has_truth[is_true] = true;
    }
    return known->truth[is_true];
}

wf_wide wf_solved_value(const wf_problem *problem, const wf_linear *sum)
{
    wf_wide value = sum->constant;
    for (uint32_t k = 0; k < sum->count; k++)
        value += sum->factor[k] * problem->solution[sum->unknown[k]];
    return value;
}

static bool counter_value(const void *self, const wf_term *counter, wf_wide *value)
{
    const wf_iteration *const iteration = self;
    const struct wf_translation *found =
        iteration->translations[counter->id % WF_COUNT(iteration->translations)];
    while (found && (found->term != counter || !found->sum))
        found = found->next;
    *value = found ? wf_solved_value(iteration->problem, found->sum) : 0;
    return true;
}

void wf_enter_solution(const wf_iteration *iteration, int64_t *at)
{
    const wf_problem *const problem = iteration->problem;
    for (int32_t d = 0; d < problem->range->rank; d++)
        at[d] = (int64_t)wf_solved_value(problem, &iteration->index[d]);
    problem->valuation->at = at;
    problem->valuation->counter = counter_value;
    problem->valuation->self = iteration;
    problem->valuation->stamp++;
}

/* Proves that an iteration writes every element that it declares, so that the old contents of a
 * WEFT_OUT need not travel. It looks for a declared element that no store reaches. */
#include <string.h>

#include "compiler/analysis/prover.h"

enum { MAX_COUNTERS = 8, DEEPEST_LOOKED_AT = 24 };

typedef struct {
    uint32_t count;
    const wf_term *of[MAX_COUNTERS];
    bool is_incomplete;
} counters;

static void find_counters(const wf_term *term, counters *found, int32_t *visits)
{
    if (!term || !term->has_counter || found->is_incomplete)
        return;
    found->is_incomplete = --*visits < 0;
    for (size_t k = 0; k < WF_COUNT(term->operand); k++)
        find_counters(term->operand[k], found, visits);
    for (uint32_t k = 0; k < found->count; k++)
        if (found->of[k] == term)
            return;
    if (term->kind != WF_TERM_COUNTER)
        return;
    if (found->count == MAX_COUNTERS)
        found->is_incomplete = true;
    else
        found->of[found->count++] = term;
}

/* The sign with which the counter is a term of the sum, if it is one exactly once; else 0. */
static int32_t sign_in(const wf_term *sum, const wf_term *counter)
{
    if (sum == counter)
        return 1;
    if (sum->kind == WF_TERM_WRAP)
        return sign_in(sum->operand[0], counter);
    if (sum->kind != WF_TERM_OPERATION || sum->op > WF_SUBTRACT || !sum->has_counter ||
        sum->depth > DEEPEST_LOOKED_AT)
        return 0;
    const int32_t first = sign_in(sum->operand[0], counter);
    const int32_t second = sign_in(sum->operand[1], counter);
    return first && second ? 0 : first + (sum->op == WF_ADD ? second : -second);
}

static bool stores_same(const wf_element_access *store, const wf_element_access *other)
{
    return other->array == store->array && other->is_whole_write &&
           memcmp(other->index, store->index, sizeof store->index) == 0;
}

/* Chooses the rounds of the store's loops in which it would reach the element. Any choice is sound,
 * since the store is then shown to be made in those rounds. A counter that no index settles is 0.
 * The later stores with the same index count too, since they may be the other sides of a branch.
 */
static const wf_formula *misses(wf_problem *problem, const wf_iteration *own,
                                const wf_element_access *store, const wf_element_access *end,
                                const wf_linear *element)
{
    counters all = {0};
    int32_t visits = 4096;
    for (const wf_element_access *other = store; other < end; other++)
        if (stores_same(store, other))
            find_counters(other->path, &all, &visits);
    for (uint32_t d = 0; d < store->array->rank; d++)
        find_counters(store->index[d], &all, &visits);
    if (all.is_incomplete)
        return NULL;
    wf_iteration *const at_start = wf_iteration_new(problem, own);
    wf_iteration *const chosen = wf_iteration_new(problem, own);
    const wf_linear zero = {0};
    for (uint32_t k = 0; k < all.count; k++)
        wf_bind_counter(at_start, all.of[k], &zero);
    const wf_formula *fails = wf_never();
    uint32_t settled = 0; /* a bit for each dimension */
    for (uint32_t k = 0; k < all.count; k++) {
        wf_linear rounds = zero;
        uint32_t d = 0;
        while (d < store->array->rank && (settled >> d & 1 || !sign_in(store->index[d], all.of[k])))
            d++;
        if (d < store->array->rank) {
            const wf_linear start = wf_linear_of(at_start, store->index[d]);
            const wf_linear distance = wf_linear_sum(problem, element[d], &start, -1, 0);
            rounds =
                wf_linear_sum(problem, zero, &distance, sign_in(store->index[d], all.of[k]), 0);
            settled |= 1U << d;
        }
        wf_bind_counter(chosen, all.of[k], &rounds);
        fails = wf_either(problem, fails, wf_compare(problem, &rounds, WF_LESS, &zero));
    }
    for (uint32_t d = 0; d < store->array->rank; d++) {
        const wf_linear index = wf_linear_of(chosen, store->index[d]);
        fails = wf_either(problem, fails, wf_compare(problem, &index, WF_NOT_EQUAL, &element[d]));
    }
    const wf_formula *is_skipped = NULL;
    for (const wf_element_access *other = store; other < end; other++)
        if (stores_same(store, other))
            is_skipped = wf_both(problem, is_skipped, wf_holds(chosen, other->path, false));
    return wf_either(problem, fails, is_skipped);
}

static bool is_overwritten(wf_prover *prover, const wf_array *array)
{
    const wf_body_summary *const summary = prover->summary;
    wf_problem *const problem = wf_start_problem(prover);
    wf_iteration *const own = wf_iteration_new(problem, NULL);
    wf_linear element[WEFT_MAX_RANK];
    const wf_formula *goal = NULL;
    for (uint32_t d = 0; d < array->rank; d++) {
        wf_linear lo;
        wf_linear hi;
        const wf_derived *const derived =
            &prover->derived[wf_subscript_number(summary->program, array, d)];
        const wf_linear extent = wf_linear_of(
            own, summary->dimensions[wf_array_number(summary->program, array)][d].extent);
        const wf_form form = derived->form == WF_ALL ? array->declared[d].form : derived->form;
        if (form == WF_PERIODIC || (derived->form != WF_ALL && derived->divisor != 1))
            return false;
        if (derived->form != WF_ALL) {
            lo = wf_derived_line(own, derived, derived->least);
            hi = wf_derived_line(own, derived, derived->greatest + 1);
        } else if (form == WF_ALL) {
            lo = (wf_linear){0};
            hi = extent;
        } else if (!wf_declared_bounds(prover, own, array, d, &lo, &hi)) {
            return false;
        }
        if (extent.constant < 1)
            return false;
        element[d] = form == WF_EXACT ? lo : wf_new_unknown(problem, 0, extent.constant - 1);
        goal = wf_both(problem, goal,
                       wf_both(problem, wf_compare(problem, &element[d], WF_GREATER_EQUAL, &lo),
                               wf_compare(problem, &element[d], WF_LESS, &hi)));
    }
    const wf_element_access *const end = summary->accesses + summary->access_count;
    for (const wf_element_access *store = summary->accesses; store < end && !problem->is_too_large;
         store++) {
        const wf_element_access *first = summary->accesses;
        if (store->array != array || !store->is_whole_write)
            continue;
        while (!stores_same(store, first))
            first++;
        prover->budget -= summary->access_count / 16;
        if (first == store)
            goal = wf_both(problem, goal, misses(problem, own, store, end, element));
    }
    return wf_solve(problem, goal) == WF_IMPOSSIBLE;
}

void wf_prove_overwrites(wf_prover *prover)
{
    const wf_body_summary *const summary = prover->summary;
    for (uint32_t k = 0; k < summary->program->array_count; k++) {
        const wf_array *const array = &summary->program->arrays[k];
        if (array->is_scratch || prover->proof->widened >> k & 1 ||
            !((summary->written & ~summary->reads_old) >> k & 1) ||
            prover->kernel->parameters[array->parameter].role != WEFT_ROLE_OUT_)
            continue;
        if (summary->always_written >> k & 1 || is_overwritten(prover, array))
            prover->proof->overwritten |= 1U << k;
    }
}

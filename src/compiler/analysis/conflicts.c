/* Proves that no iteration touches an element that another writes, or finds two that do. Where they
 * meet only in updates that may be made in any order, the array is marked as a reduction. */
#include <string.h>

#include "compiler/analysis/prover.h"

/* Pairs of accesses for one launch. Beyond it, the rest may conflict. */
enum { MAX_PAIRS = 1 << 20 };

typedef struct {
    int64_t at[2][WEFT_MAX_RANK], index[WEFT_MAX_RANK];
} meeting;

/* Updates that change places without changing the result, rounding aside, have the same kind. */
static int32_t kind_of_update(const wf_element_access *access)
{
    const wf_expr *const update = access->update;
    if (!update || !wf_can_be_atomic(update))
        return -1;
    return update->op == WF_SUBTRACT ? WF_ADD : (int32_t)update->op;
}

static bool is_atomic(const wf_element_access *access)
{
    return access->update && access->update->is_atomic;
}

static const wf_formula *same_element(wf_problem *problem, wf_iteration *first,
                                      const wf_element_access *a, wf_iteration *second,
                                      const wf_element_access *b)
{
    const wf_formula *same = NULL;
    for (uint32_t d = 0; d < a->array->rank && same != wf_never(); d++) {
        const wf_linear one = wf_linear_of(first, a->index[d]);
        const wf_linear other = wf_linear_of(second, b->index[d]);
        same = wf_both(problem, same, wf_compare(problem, &one, WF_EQUAL, &other));
    }
    if (same == wf_never())
        return same;
    return wf_both(
        problem, same,
        wf_both(problem, wf_holds(first, a->path, true), wf_holds(second, b->path, true)));
}

static _Noreturn void refuse(wf_prover *prover, const wf_element_access *a,
                             const wf_element_access *b, const meeting *found)
{
    wf_text text = {0};
    wf_add_iteration(&text, prover->kernel, found->at[0]);
    wf_text_add(&text, " writes ");
    wf_add_element(&text, a->array, found->index);
    wf_text_add(&text, ", and ");
    wf_add_iteration(&text, prover->kernel, found->at[1]);
    wf_text_format(&text,
                   " %s; iterations run at the same time, so write to another buffer than is read, "
                   "or use a scan or a reduction",
                   b->writes ? "writes it too" : "reads it");
    wf_set_message_from(&text);
    wf_workspace_fail(&prover->workspace, WEFT_ERR_ACCESS);
}

/* Whether both accesses certainly happen in the problem's solution, and to one element. */
static bool confirm_both(wf_prover *prover, const wf_iteration *first, const wf_element_access *a,
                         const wf_iteration *second, const wf_element_access *b, meeting *found)
{
    int64_t other[WEFT_MAX_RANK] = {0};
    return wf_confirm(prover, first, a, found->at[0], found->index) &&
           wf_confirm(prover, second, b, found->at[1], other) &&
           memcmp(found->index, other, sizeof other) == 0;
}

/* `a` writes. With `is_forbidden`, a meeting that certainly happens refuses the launch. */
static bool iterations_may_meet(wf_prover *prover, const wf_element_access *a,
                                const wf_element_access *b, bool is_forbidden)
{
    const wf_term *shared[WEFT_MAX_RANK] = {NULL};
    for (uint32_t d = 0; d < a->array->rank; d++)
        shared[d] = a->index[d] == b->index[d] ? a->index[d] : NULL;
    if (wf_is_one_to_one(shared, a->array->rank, (uint32_t)prover->range->rank))
        return false;
    wf_problem *const problem = wf_start_problem(prover);
    wf_iteration *const first = wf_iteration_new(problem, NULL);
    wf_iteration *const second = wf_iteration_new(problem, NULL);
    const wf_formula *const same = same_element(problem, first, a, second, b);
    const wf_formula *differ = wf_never();
    for (int32_t d = 0; d < prover->range->rank && same != wf_never(); d++)
        differ = wf_either(problem,
                           wf_compare(problem, &first->index[d], a == b ? WF_LESS : WF_NOT_EQUAL,
                                      &second->index[d]),
                           differ);
    const wf_feasibility verdict = wf_solve(problem, wf_both(problem, differ, same));
    meeting found = {0};
    if (verdict == WF_POSSIBLE && is_forbidden && confirm_both(prover, first, a, second, b, &found))
        refuse(prover, a, b, &found);
    return verdict != WF_IMPOSSIBLE;
}

static _Noreturn void refuse_in_team(wf_prover *prover, const wf_element_access *a,
                                     const wf_element_access *b, const meeting *found)
{
    wf_text text = {0};
    wf_text_add(&text, "in the team of ");
    wf_add_iteration(&text, prover->kernel, found->at[0]);
    wf_text_add(&text, ", one iteration of a team loop writes ");
    wf_add_element(&text, a->array, found->index);
    wf_text_format(&text,
                   ", and another %s; they run at the same time, so use two loops, or write to "
                   "another array than is read",
                   b->writes ? "writes it too" : "reads it");
    wf_set_message_from(&text);
    wf_workspace_fail(&prover->workspace, WEFT_ERR_ACCESS);
}

/* Barriers part the loops of a team, so only accesses in one loop can be at the same time. They
 * also part the loops of a warp's lanes, within one iteration of the warps' loop. */
static bool threads_may_meet(wf_prover *prover, const wf_element_access *a,
                             const wf_element_access *b, bool is_forbidden)
{
    if (!a->team_counters[0] || !prover->summary->is_complete)
        return a->team_counters[0] != NULL;
    if (a->team_counters[0] != b->team_counters[0])
        return false;
    wf_problem *const problem = wf_start_problem(prover);
    wf_iteration *const first = wf_iteration_new(problem, NULL);
    wf_iteration *const second = wf_iteration_new(problem, first);
    const wf_formula *differ = wf_never();
    for (size_t k = 0;
         k < WF_MAX_TEAM_LOOPS && a->team_counters[k] && a->team_counters[k] == b->team_counters[k];
         k++) {
        const wf_linear one = wf_linear_of(first, a->team_counters[k]);
        const wf_linear other = wf_linear_of(second, b->team_counters[k]);
        differ = wf_either(problem, wf_compare(problem, &one, WF_NOT_EQUAL, &other), differ);
    }
    /* The team goes through the loops around this one together. */
    for (uint32_t k = 0; k < a->shared_counter_count; k++) {
        const wf_linear round = wf_linear_of(first, a->shared_counters[k]);
        wf_bind_counter(second, a->shared_counters[k], &round);
    }
    const wf_feasibility verdict =
        wf_solve(problem, wf_both(problem, differ, same_element(problem, first, a, second, b)));
    meeting found = {0};
    if (verdict == WF_POSSIBLE && is_forbidden && confirm_both(prover, first, a, second, b, &found))
        refuse_in_team(prover, a, b, &found);
    return verdict != WF_IMPOSSIBLE;
}

static bool are_apart(const wf_element_access *a, const wf_element_access *b)
{
    for (uint32_t d = 0; d < a->array->rank; d++)
        if (a->index[d]->greatest < b->index[d]->least ||
            b->index[d]->greatest < a->index[d]->least)
            return true;
    return a->offset >= b->offset + b->size || b->offset >= a->offset + a->size;
}

/* Only such accesses can be shown to meet. */
static bool may_be_certain(const wf_element_access *a, const wf_element_access *b)
{
    for (uint32_t d = 0; d < a->array->rank; d++)
        if (a->index[d]->has_unknown || b->index[d]->has_unknown)
            return false;
    return true;
}

static void examine_pair(wf_prover *prover, const wf_element_access *a, const wf_element_access *b)
{
    wf_proof *const proof = prover->proof;
    const uint32_t bit = 1U << wf_array_number(prover->summary->program, a->array);
    const bool are_atomic = is_atomic(a) && is_atomic(b);
    const bool commute =
        are_atomic || (kind_of_update(a) >= 0 && kind_of_update(a) == kind_of_update(b));
    /* Two stores of one value have one result. A look at what atomics change is the author's
     * choice. */
    if ((a->constant && a->constant == b->constant) || (is_atomic(a) && !b->writes))
        return;
    if (commute && !(proof->team_accumulated & bit) && threads_may_meet(prover, a, b, false))
        proof->team_accumulated |= bit;
    if (!commute && may_be_certain(a, b))
        (void)threads_may_meet(prover, a, b, true);
    if (a->array->is_scratch ||
        (commute ? proof->accumulated & bit : proof->may_race & bit && !may_be_certain(a, b)))
        return;
    if (iterations_may_meet(prover, a, b, !commute))
        *(commute ? &proof->accumulated : &proof->may_race) |= bit;
}

/* Whether each iteration keeps to elements of its own, such as a[i][j][m] for all m. That spares a
 * long body most of its pairs. */
static bool is_partitioned(const wf_prover *prover, const wf_array *array)
{
    const wf_body_summary *const summary = prover->summary;
    const wf_term *shared[WEFT_MAX_RANK] = {NULL};
    bool is_first = true;
    for (uint32_t k = 0; k < summary->access_count; k++) {
        const wf_element_access *const access = &summary->accesses[k];
        if (access->array != array)
            continue;
        if (access->team_counters[0])
            return false;
        for (uint32_t d = 0; d < array->rank; d++)
            shared[d] = is_first || shared[d] == access->index[d] ? access->index[d] : NULL;
        is_first = false;
    }
    return wf_is_one_to_one(shared, array->rank, (uint32_t)prover->range->rank);
}

/* Returns false if the pairs run out. */
static bool examine_array(wf_prover *prover, const wf_array *array, int64_t *pairs)
{
    const wf_body_summary *const summary = prover->summary;
    for (uint32_t m = 0; m < summary->access_count; m++) {
        const wf_element_access *const a = &summary->accesses[m];
        for (uint32_t n = 0; a->array == array && a->writes && n < summary->access_count; n++) {
            const wf_element_access *const b = &summary->accesses[n];
            if (--*pairs < 0)
                return false;
            if (b->array == array && (!b->writes || n >= m) && !are_apart(a, b))
                examine_pair(prover, a, b);
        }
    }
    return true;
}

void wf_prove_independence(wf_prover *prover)
{
    const wf_body_summary *const summary = prover->summary;
    wf_proof *const proof = prover->proof;
    int64_t pairs = MAX_PAIRS;
    for (uint32_t k = 0; k < summary->program->array_count; k++) {
        const wf_array *const array = &summary->program->arrays[k];
        if (!(summary->written >> k & 1) || is_partitioned(prover, array) ||
            examine_array(prover, array, &pairs))
            continue;
        const uint32_t bit = 1U << k;
        proof->team_accumulated |= summary->program->is_team ? summary->updated & bit : 0;
        proof->accumulated |= array->is_scratch ? 0 : summary->updated & bit;
        proof->may_race |= array->is_scratch ? 0 : bit;
    }
}

/* Holds the solver of linear systems against a search of every point. */
#include "../../support/numbers.h"
#include "compiler/analysis/linear.h"

enum { MOST_UNKNOWNS = 4, MOST_CONSTRAINTS = 6 };

typedef struct {
    wf_constraint constraints[MOST_CONSTRAINTS];
    const wf_constraint *list[MOST_CONSTRAINTS];
    wf_wide least[MOST_UNKNOWNS], greatest[MOST_UNKNOWNS];
    wf_system system;
} problem;

static int64_t between(uint64_t *state, int64_t least, int64_t greatest)
{
    return least + (int64_t)(next_random(state) % (uint64_t)(greatest - least + 1));
}

/* The box lies round `origin` in each unknown. */
static void make_problem(uint64_t *state, int64_t largest_factor, wf_wide origin, problem *p)
{
    p->system =
        (wf_system){p->list, 0, (uint32_t)between(state, 1, MOST_UNKNOWNS), p->least, p->greatest};
    p->system.count = (uint32_t)between(state, 1, MOST_CONSTRAINTS);
    for (uint32_t k = 0; k < p->system.unknowns; k++) {
        p->least[k] = origin + between(state, -4, 1);
        p->greatest[k] = p->least[k] + between(state, 0, 6);
    }
    for (uint32_t c = 0; c < p->system.count; c++) {
        wf_linear sum = {.constant = between(state, -largest_factor, 2 * largest_factor)};
        for (uint32_t k = 0; k < p->system.unknowns; k++) {
            sum.unknown[sum.count] = (uint8_t)k;
            sum.factor[sum.count] =
                between(state, 0, 3) ? between(state, -largest_factor, largest_factor) : 0;
            sum.constant -= sum.factor[sum.count] * origin;
            sum.count += sum.factor[sum.count] != 0;
        }
        p->constraints[c] = (wf_constraint){sum, !between(state, 0, 4)};
        p->list[c] = &p->constraints[c];
    }
}

static bool is_solution(const problem *p, const wf_wide *point)
{
    for (uint32_t k = 0; k < p->system.unknowns; k++)
        if (point[k] < p->least[k] || point[k] > p->greatest[k])
            return false;
    for (const wf_constraint *c = p->constraints; c < p->constraints + p->system.count; c++) {
        wf_wide value = c->sum.constant;
        for (uint32_t k = 0; k < c->sum.count; k++)
            value += c->sum.factor[k] * point[c->sum.unknown[k]];
        if (value < 0 || (value && c->is_equation))
            return false;
    }
    return true;
}

static bool has_solution(const problem *p, wf_wide *point, uint32_t k)
{
    if (k == p->system.unknowns)
        return is_solution(p, point);
    for (point[k] = p->least[k]; point[k] <= p->greatest[k]; point[k]++)
        if (has_solution(p, point, k + 1))
            return true;
    return false;
}

static wf_feasibility solve(const problem *p, int64_t budget, wf_wide *solution)
{
    wf_arena arena = {0};
    return wf_linear_solve(&(wf_workspace){.arena = &arena}, &p->system, &budget, solution);
}

/* At most one in `rarity` may stay undecided. */
static void check_systems(int64_t largest_factor, wf_wide origin, int64_t rarity)
{
    const int64_t rounds = rounds_of(20000);
    int64_t verdicts[3] = {0};
    uint64_t state = (uint64_t)largest_factor;
    for (int64_t round = 0; round < rounds && !case_has_failed(); round++) {
        problem p;
        wf_wide point[WF_MAX_UNKNOWNS];
        make_problem(&state, largest_factor, origin, &p);
        const wf_feasibility verdict = solve(&p, 1 << 16, point);
        verdicts[verdict]++;
        if (verdict == WF_POSSIBLE
                ? !CHECK(is_solution(&p, point))
                : verdict == WF_IMPOSSIBLE && !CHECK(!has_solution(&p, point, 0)))
            note("in round %d", (int)round);
    }
    note("%d impossible, %d possible, %d undecided", (int)verdicts[WF_IMPOSSIBLE],
         (int)verdicts[WF_POSSIBLE], (int)verdicts[WF_UNDECIDED]);
    CHECK(verdicts[WF_UNDECIDED] <= rounds / rarity + 1);
}

TEST(systems_with_small_factors_are_decided_rightly)
{
    check_systems(1, 0, 10000);
    check_systems(3, 0, 200);
}

TEST(systems_with_larger_factors_are_never_decided_wrongly)
{
    check_systems(12, 0, 10);
    check_systems(INT64_C(1) << 39, 0, 2);
}

TEST(systems_far_from_zero_are_decided_rightly)
{
    check_systems(3, (wf_wide)1 << 64, 200);
}

TEST(a_spent_budget_leaves_a_system_undecided)
{
    uint64_t state = 1;
    for (int32_t round = 0; round < 1000; round++) {
        problem p;
        wf_wide point[WF_MAX_UNKNOWNS];
        make_problem(&state, 3, 0, &p);
        CHECK_EQ(solve(&p, 0, point), WF_UNDECIDED);
        const wf_feasibility verdict = solve(&p, round % 40, point);
        CHECK(verdict == WF_UNDECIDED || (verdict == WF_POSSIBLE) == has_solution(&p, point, 0));
    }
}

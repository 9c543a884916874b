/* Follows loops. A short one is run round by round. Of a longer one only the middle round is run,
 * and it counts for all of them. */
#include "compiler/count/counter.h"

enum { MOST_ROUNDS = 32, MOST_NESTED_ROUNDS = 1024 };
#define LONGEST_LOOP (INT64_C(1) << 40)

/* An integer variable that only the loop's step changes, and always by the same amount. */
typedef struct {
    wf_counted_value *value;
    wf_counted_value start;
    int64_t step;
} induction;

static wf_counted_value test(wf_flop_counter *counter, const wf_stmt *loop)
{
    const wf_counted_value holds = loop->expr ? wf_count_expr(counter, loop->expr)
                                              : (wf_counted_value){.integer = 1, .is_known = true};
    counter->count.depends_on_launch |= holds.from_launch;
    return holds;
}

typedef struct {
    const wf_variable *variable;
    bool is_assigned;
} search;

static void find_assignment(void *self, const wf_expr *expr)
{
    search *const sought = self;
    sought->is_assigned |= (expr->kind == WF_EXPR_ASSIGN || expr->kind == WF_EXPR_UPDATE) &&
                           expr->operand[0]->variable == sought->variable;
}

static bool find_induction(wf_flop_counter *counter, const wf_stmt *loop, induction *found)
{
    enum { LARGEST_STEP = 1 << 20 };
    const wf_expr *step = loop->step;
    while (step && (step->kind == WF_EXPR_CONVERT ||
                    (step->kind == WF_EXPR_BINARY && step->op == WF_COMMA)))
        step = step->operand[0];
    if (!step || step->kind != WF_EXPR_UPDATE || step->op > WF_SUBTRACT ||
        step->operand[0]->kind != WF_EXPR_VARIABLE || !loop->expr || loop->expr->may_write)
        return false;
    search sought = {step->operand[0]->variable, false};
    wf_visit_stmts(&(wf_visitor){&sought, find_assignment, NULL}, loop->body);
    const wf_counted_value amount = wf_count_expr(counter, step->operand[1]);
    found->value = &counter->variables[sought.variable->id];
    found->start = wf_count_expr(counter, step->operand[0]);
    found->start.varies |= amount.varies;
    found->start.from_launch |= amount.from_launch;
    if (sought.is_assigned || !found->start.is_known || !amount.is_known ||
        amount.integer > LARGEST_STEP || amount.integer < -LARGEST_STEP ||
        found->start.integer > INT64_MAX / 2 || found->start.integer < INT64_MIN / 2)
        return false;
    found->step = step->op == WF_ADD ? amount.integer : -amount.integer;
    return true;
}

static void enter_round(const induction *index, int64_t round)
{
    *index->value = index->start;
    index->value->integer += round * index->step;
}

/* Finds the first round in which the condition fails, by doubling and then by bisection. Returns -1
 * if there is none to be found. */
static int64_t count_rounds(wf_flop_counter *counter, const wf_stmt *loop, const induction *index)
{
    int64_t passed = -1;
    int64_t failed = LONGEST_LOOP;
    bool varies = false;
    while (passed + 1 < failed) {
        const int64_t round = wf_min(2 * passed + 2, passed + (failed - passed) / 2);
        enter_round(index, round);
        const wf_counted_value holds = test(counter, loop);
        *(holds.integer ? &passed : &failed) = round;
        varies |= holds.varies;
        if (!holds.is_known)
            failed = passed = LONGEST_LOOP;
    }
    enter_round(index, 0);
    if (varies && wf_has_flops(counter, loop->body))
        wf_count_doubt(counter, WF_COUNTED_ROUGHLY);
    return failed < LONGEST_LOOP ? failed : -1;
}

/* Makes unknown all that the loop changes. */
static void forget(wf_flop_counter *counter, const wf_stmt *loop)
{
    wf_stmt alone = *loop;
    alone.next = NULL;
    wf_count_forget(counter, &alone);
}

/* The loop's length is unknown, which matters only if it has something to count. */
static wf_counted_flow pass_over(wf_flop_counter *counter, const wf_stmt *loop)
{
    wf_stmt alone = *loop;
    alone.next = NULL;
    if (wf_has_flops(counter, &alone))
        wf_count_doubt(counter, WF_NOT_COUNTED);
    wf_count_forget(counter, &alone);
    counter->varying_jumps++;
    return WF_GOES_ON;
}

static wf_counted_flow run_middle_round(wf_flop_counter *counter, const wf_stmt *loop,
                                        const induction *index, int64_t rounds)
{
    const double repeats = counter->repeats;
    forget(counter, loop);
    enter_round(index, rounds / 2);
    index->value->varies = true;
    counter->repeats *= (double)rounds;
    wf_count_stmts(counter, loop->body);
    counter->repeats = repeats;
    forget(counter, loop);
    enter_round(index, rounds);
    return WF_GOES_ON;
}

static wf_counted_flow run_each_round(wf_flop_counter *counter, const wf_stmt *loop)
{
    enum { MOST_PLAIN_ROUNDS = 4096 };
    for (int32_t round = 0; round < MOST_PLAIN_ROUNDS; round++) {
        if (round || !loop->tests_last) {
            const wf_counted_value holds = test(counter, loop);
            if (!holds.is_known)
                break;
            if (holds.varies && !round && wf_has_flops(counter, loop->body))
                wf_count_doubt(counter, WF_COUNTED_ROUGHLY);
            if (!holds.integer)
                return WF_GOES_ON;
        }
        const wf_counted_flow flow = wf_count_stmts(counter, loop->body);
        if (flow >= WF_BREAKS)
            return flow == WF_BREAKS ? WF_GOES_ON : flow;
        wf_count_expr(counter, loop->step);
    }
    return pass_over(counter, loop);
}

wf_counted_flow wf_count_loop(wf_flop_counter *counter, const wf_stmt *loop)
{
    induction index;
    const int64_t rounds =
        find_induction(counter, loop, &index) ? count_rounds(counter, loop, &index) : -1;
    const int64_t outer = counter->unrolled;
    if (rounds > MOST_ROUNDS || (rounds > 1 && rounds * outer > MOST_NESTED_ROUNDS))
        return run_middle_round(counter, loop, &index, rounds);
    counter->unrolled *= wf_max(rounds, 1);
    const wf_counted_flow flow = run_each_round(counter, loop);
    counter->unrolled = outer;
    return flow;
}

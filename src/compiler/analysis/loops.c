/* Interprets loops. A short one is unrolled, and any other is run for one arbitrary round. */
#include "compiler/analysis/interpreter.h"
#include "compiler/fold.h"

/* Unrolling is what resolves a table of offsets, and the largest usual one has 27 entries. */
enum { MAX_ROUNDS = 27 };

static struct wf_change *change_of(const wf_loop_effects *effects, const wf_variable *variable)
{
    const int32_t slot = variable ? effects->in->slots[variable->id] : -1;
    return slot < 0 ? NULL : &effects->slots[slot];
}

static void note_expr(void *self, const wf_expr *expr)
{
    wf_loop_effects *const effects = self;
    const bool assigns = expr->kind == WF_EXPR_ASSIGN || expr->kind == WF_EXPR_UPDATE;
    struct wf_change *const change =
        assigns ? change_of(effects, wf_lvalue_root(expr->operand[0])->variable) : NULL;
    wf_spend(effects->in, 1);
    if (change) {
        change->is_changed = true;
        change->is_reassigned |= expr->kind == WF_EXPR_ASSIGN;
    }
    effects->may_fail |= effects->in->program->has_assertion &&
                         (expr->kind == WF_EXPR_CALL || expr->builtin == WF_BUILTIN_FAIL);
}

static void note_stmt(void *self, const wf_stmt *stmt)
{
    wf_loop_effects *const effects = self;
    struct wf_change *const change = change_of(effects, stmt->variable);
    wf_spend(effects->in, 1);
    if (change)
        *change = (struct wf_change){true, true, true};
    effects->returns |= stmt->kind == WF_STMT_RETURN;
    effects->jumps |= stmt->kind == WF_STMT_GOTO;
}

/* Sets what the body does, and what the whole loop does. */
static void find_effects(wf_interpreter *in, const wf_stmt *loop, wf_loop_effects *of_body,
                         wf_loop_effects *of_loop)
{
    wf_spend(in, 1 + in->slot_count / 8);
    *of_body =
        (wf_loop_effects){in, .slots = WF_NEW(in->workspace, struct wf_change, in->slot_count)};
    wf_visit_stmts(&(wf_visitor){of_body, note_expr, note_stmt}, loop->body);
    *of_loop = *of_body;
    of_loop->slots = WF_NEW(in->workspace, struct wf_change, in->slot_count);
    for (uint32_t k = 0; k < in->slot_count; k++)
        of_loop->slots[k] = of_body->slots[k];
    wf_visit_expr(&(wf_visitor){of_loop, note_expr, note_stmt}, loop->expr);
    wf_visit_expr(&(wf_visitor){of_loop, note_expr, note_stmt}, loop->step);
}

static bool has_own_break(const wf_stmt *first)
{
    for (const wf_stmt *stmt = first; stmt; stmt = stmt->next)
        if (stmt->kind == WF_STMT_BREAK ||
            (stmt->kind != WF_STMT_LOOP && stmt->kind != WF_STMT_SWITCH &&
             (has_own_break(stmt->body) || has_own_break(stmt->otherwise))))
            return true;
    return false;
}

/* A pointer that only moves stays in the object that it was in. */
void wf_forget(wf_interpreter *in, const wf_loop_effects *effects)
{
    wf_spend(in, 1 + in->slot_count / 8);
    for (uint32_t k = 0; k < in->slot_count; k++) {
        const wf_type *const type = in->variables[k]->type;
        const struct wf_change change = effects->slots[k];
        if (change.is_changed && type->kind == WF_POINTER && !change.is_reassigned)
            in->now.values[k] = wf_moved_pointer(in, in->now.values[k], NULL);
        else if (change.is_changed)
            in->now.values[k] = change.is_declared ? NULL : wf_unknown(in, type);
    }
}

/* A part that is older than the loop's counter is the same in each round. */
static bool is_linear_in(const wf_term *term, const wf_term *rounds, int32_t *visits)
{
    if (term->age < rounds->age || term == rounds)
        return true;
    const wf_term *const a = term->operand[0];
    const wf_term *const b = term->operand[1];
    return --*visits > 0 && term->kind == WF_TERM_OPERATION && term->op <= WF_MULTIPLY &&
           is_linear_in(a, rounds, visits) && is_linear_in(b, rounds, visits) &&
           (term->op != WF_MULTIPLY || a->age < rounds->age || b->age < rounds->age);
}

/* Whether a condition that holds in the first round and in a later one holds in all between. */
static bool is_convex(const wf_term *condition, const wf_term *rounds, int32_t *visits)
{
    if (condition->age < rounds->age)
        return true;
    if (condition->kind != WF_TERM_OPERATION || --*visits < 0)
        return false;
    const wf_term *const a = condition->operand[0];
    const wf_term *const b = condition->operand[1];
    if (condition->op == WF_AND)
        return is_convex(a, rounds, visits) && is_convex(b, rounds, visits);
    return condition->op >= WF_LESS && condition->op <= WF_GREATER_EQUAL &&
           is_linear_in(a, rounds, visits) && is_linear_in(b, rounds, visits);
}

const wf_term *wf_peek_condition(wf_interpreter *in, const wf_stmt *loop, bool is_dry)
{
    const wf_flow_state saved = in->now;
    const bool was_dry = in->is_dry;
    in->now = wf_copy_state(in, &saved);
    in->is_dry |= is_dry;
    const wf_term *const holds = loop->expr ? wf_interpret(in, loop->expr) : in->one;
    in->is_dry = was_dry;
    in->now = saved;
    return holds;
}

/* The list is copied, since the accesses so far point to it. */
static void add_shared_counter(wf_interpreter *in, const wf_term *counter)
{
    const wf_term **const longer =
        WF_NEW(in->workspace, const wf_term *, in->shared_counter_count + 1);
    for (uint32_t k = 0; k < in->shared_counter_count; k++)
        longer[k] = in->shared_counters[k];
    longer[in->shared_counter_count++] = counter;
    in->shared_counters = longer;
}

/* The condition under which the body runs in the round that has been entered. */
static const wf_term *test_round(wf_interpreter *in, const wf_stmt *loop, const wf_term *rounds)
{
    if (loop->tests_last)
        return loop->expr->has_effects
                   ? wf_perhaps(in)
                   : wf_term_operation(&in->terms, WF_OR,
                                       wf_term_operation(&in->terms, WF_EQUAL, rounds, in->zero),
                                       wf_peek_condition(in, loop, true));
    /* The condition is evaluated once more than the body, so its own accesses are never certain. */
    const wf_term *const path = in->now.path;
    in->now.path = wf_and(in, path, wf_perhaps(in));
    const wf_term *const holds = loop->expr ? wf_interpret(in, loop->expr) : in->one;
    in->now.path = path;
    return holds;
}

static void run_any_round(wf_interpreter *in, const wf_stmt *loop, const wf_loop_effects *effects,
                          const wf_inductions *inductions)
{
    const wf_term *const starts = loop->tests_last ? in->one : wf_peek_condition(in, loop, false);
    /* A proof may choose the value of a counter. It may not choose the round in which a loop is
     * left, which the values that a jump takes along depend on. */
    const bool hands_on =
        effects->jumps || (effects->returns && in->activation->function != in->program->body);
    const wf_term *const rounds =
        hands_on ? wf_term_between(&in->terms, 0, WF_MOST_ROUNDS) : wf_term_counter(&in->terms);
    const wf_term *const is_in_reach = wf_enter_round(in, inductions, rounds);
    const wf_term *const holds = wf_and(in, test_round(in, loop, rounds), is_in_reach);
    int32_t visits = 256;
    in->now.path = wf_and(in, wf_and(in, in->now.path, starts), holds);
    if (effects->returns || effects->jumps || effects->may_fail || has_own_break(loop->body) ||
        !is_convex(holds, rounds, &visits))
        in->now.path = wf_and(in, in->now.path, wf_perhaps(in));

    const wf_term **const team_counter = &in->team_counters[in->team_counters[0] != NULL];
    const wf_term *const outer_counter = *team_counter;
    *team_counter = loop->is_team ? rounds : outer_counter;
    const bool is_shared = in->program->is_team && !in->team_counters[0];
    if (is_shared)
        add_shared_counter(in, rounds);
    wf_flow_state broken = {0};
    wf_interpret_round(in, loop, &broken);
    if (loop->step || loop->tests_last)
        (void)wf_interpret(in, loop->step ? loop->step : loop->expr);
    in->shared_counter_count -= is_shared;
    *team_counter = outer_counter;
}

/* Where nothing is recorded, a round matters only for the jumps that leave the loop. */
static void summarize_loop(wf_interpreter *in, const wf_stmt *loop, const wf_loop_effects *effects,
                           const wf_loop_effects *of_body)
{
    const wf_inductions *const inductions = wf_find_inductions(in, loop, effects, of_body);
    const wf_flow_state entry = wf_copy_state(in, &in->now);
    const uint32_t exits = in->activation->exits + in->failures;
    if (!in->is_dry || in->described || effects->returns || effects->jumps)
        run_any_round(in, loop, effects, inductions);
    in->now = entry;
    wf_leave_loop(in, inductions);
    if (in->activation->exits + in->failures != exits)
        in->now.path = wf_and(in, entry.path, wf_perhaps(in));
}

/* The number of rounds, if the condition and the step alone settle it and it is small; else -1. */
static int64_t count_rounds(wf_interpreter *in, const wf_stmt *loop, const wf_loop_effects *of_body)
{
    wf_wide repeats = 1;
    if (loop->tests_last)
        return wf_fold_integer(loop->expr, &repeats) && !repeats ? 1 : -1;
    if (!loop->step || !loop->expr || loop->is_team)
        return -1;
    const int64_t most = wf_clamp(in->most_unrolled / in->unrolled, 1, MAX_ROUNDS);
    const wf_flow_state saved = in->now;
    const bool was_dry = in->is_dry;
    in->now = wf_copy_state(in, &saved);
    in->is_dry = true;
    int64_t rounds = 0;
    const wf_term *holds = NULL;
    for (wf_forget(in, of_body);
         (holds = wf_interpret(in, loop->expr)) == in->one && rounds <= most; rounds++) {
        wf_forget(in, of_body);
        (void)wf_interpret(in, loop->step);
    }
    in->is_dry = was_dry;
    in->now = saved;
    return holds == in->zero && rounds <= most ? rounds : -1;
}

void wf_interpret_loop(wf_interpreter *in, const wf_stmt *loop)
{
    if (!wf_is_reached(in))
        return;
    wf_loop_effects of_body;
    wf_loop_effects effects;
    find_effects(in, loop, &of_body, &effects);
    const int64_t rounds = count_rounds(in, loop, &of_body);
    in->summary->has_loop |= !loop->tests_last || rounds < 0;
    if (rounds < 0) {
        in->summary->has_long_loop |= !in->is_dry;
        summarize_loop(in, loop, &effects, &of_body);
        return;
    }
    const int64_t outer = in->unrolled;
    wf_flow_state broken = {0};
    in->unrolled *= wf_max(rounds, 1);
    in->has_unrolled |= rounds > 1;
    for (int64_t round = 0; round <= rounds && wf_is_reached(in); round++) {
        if (!loop->tests_last)
            (void)wf_interpret(in, loop->expr);
        if (round < rounds)
            wf_interpret_round(in, loop, &broken);
        if (round < rounds && loop->step)
            (void)wf_interpret(in, loop->step);
    }
    in->unrolled = outer;
    wf_join(in, &in->now, &broken);
}

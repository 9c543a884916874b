/* Finds how a loop changes its variables. One round is interpreted with a symbol for the value that
 * each variable starts with, and the value that it ends with is then matched with a few patterns.
 */
#include "compiler/analysis/interpreter.h"

/* A value is a symbol plus `exact`, which is the same in each round, or NULL. It is in any case the
 * symbol plus something from `least` to `greatest`. */
typedef struct {
    bool is_known;
    bool wraps; /* so all that holds only modulo the range of the variable's type */
    const wf_term *exact;
    wf_wide least, greatest;
} difference;

typedef enum {
    UNKNOWN,
    UNCHANGED, /* or a pointer that only moves */
    STEPS,     /* k += 2, or if (...) count++ */
    SHRINKS,   /* s /= 2 */
    GROWS,     /* s *= 2 */
    COPIES,    /* if (...) best = k */
} pattern;

typedef struct {
    uint32_t slot;
    const wf_term *entry, *symbol;
    pattern kind;
    difference step, exit; /* after a whole round, and where the loop is left */
    const wf_term *copied;
    /* The loop's condition says that the symbol is `relation` to the `limit`, if that is there. A
     * do loop says so only from its second round on. */
    bool is_tested_last;
    wf_operator relation;
    const wf_term *limit;
} induction;

struct wf_inductions {
    const wf_stmt *loop;
    const wf_loop_effects *effects;
    uint32_t count;
    induction *of;
    uint32_t age; /* a term that is no younger is the same in each round */
};

typedef struct {
    wf_interpreter *in;
    const wf_inductions *found;
    induction *one;
    struct remembered {
        const wf_term *term;
        difference value;
    } recent[4]; /* the two sides of a choice share most of their terms */
    uint32_t next;
    int64_t visits;
} matcher;

enum { MAX_VISITS = 512 };

static const wf_term *apply(wf_interpreter *in, wf_operator op, const wf_term *a, const wf_term *b)
{
    return wf_term_operation(&in->terms, op, a, b);
}

static const wf_term *number(wf_interpreter *in, wf_wide value)
{
    return wf_term_constant(&in->terms, value);
}

static const wf_type *type_of(const wf_interpreter *in, const induction *one)
{
    return in->variables[one->slot]->type;
}

static wf_wide add_bounds(wf_wide a, wf_wide b, wf_wide none)
{
    return a == none || b == none ? none
                                  : wf_greater(wf_lesser(a + b, WF_UNBOUNDED), -WF_UNBOUNDED);
}

static difference difference_of(matcher *m, const wf_term *term);

static difference difference_of_sum(matcher *m, const wf_term *term)
{
    const wf_term *added = term->operand[1];
    difference sum = difference_of(m, term->operand[0]);
    if (!sum.is_known && term->op == WF_ADD) {
        sum = difference_of(m, added);
        added = term->operand[0];
    }
    if (!sum.is_known)
        return sum;
    added = term->op == WF_ADD ? added : apply(m->in, WF_SUBTRACT, m->in->zero, added);
    sum.exact =
        sum.exact && added->age <= m->found->age ? apply(m->in, WF_ADD, sum.exact, added) : NULL;
    sum.least = add_bounds(sum.least, added->least, -WF_UNBOUNDED);
    sum.greatest = add_bounds(sum.greatest, added->greatest, WF_UNBOUNDED);
    return sum;
}

static difference difference_of(matcher *m, const wf_term *term)
{
    difference found = {0};
    if (term == m->one->symbol)
        return (difference){.is_known = true, .exact = m->in->zero};
    for (size_t k = 0; k < WF_COUNT(m->recent); k++)
        if (m->recent[k].term == term)
            return m->recent[k].value;
    if (term->age < m->one->symbol->age || ++m->visits > MAX_VISITS)
        return found;
    if (term->kind == WF_TERM_OPERATION && term->op <= WF_SUBTRACT) {
        found = difference_of_sum(m, term);
    } else if (term->kind == WF_TERM_WRAP &&
               wf_size_of(term->type) >= wf_size_of(type_of(m->in, m->one))) {
        found = difference_of(m, term->operand[0]);
        found.wraps = true;
    } else if (term->kind == WF_TERM_SELECT) {
        const difference yes = difference_of(m, term->operand[1]);
        const difference no = difference_of(m, term->operand[2]);
        found = (difference){yes.is_known && no.is_known, yes.wraps || no.wraps,
                             yes.exact == no.exact ? yes.exact : NULL,
                             wf_lesser(yes.least, no.least), wf_greater(yes.greatest, no.greatest)};
    }
    m->recent[m->next++ % WF_COUNT(m->recent)] = (struct remembered){term, found};
    return found;
}

static const induction *induction_with(const wf_inductions *found, const wf_term *term)
{
    const wf_term *const symbol = term->kind == WF_TERM_WRAP ? term->operand[0] : term;
    for (const induction *one = found->of; one < found->of + found->count; one++)
        if (one->symbol == symbol)
            return one;
    return NULL;
}

/* Whether the term is the symbol, or one other value, or a choice among such terms. */
static bool only_copies(matcher *m, const wf_term *term)
{
    if (term == m->one->symbol || term == m->one->copied)
        return true;
    if (term->kind == WF_TERM_SELECT && term->age > m->found->age)
        return ++m->visits < MAX_VISITS && only_copies(m, term->operand[1]) &&
               only_copies(m, term->operand[2]);
    if (m->one->copied)
        return false;
    m->one->copied = term;
    return term->age <= m->found->age || induction_with(m->found, term);
}

static void find_limit(matcher *m, const wf_term *condition, const wf_term *tested)
{
    static const wf_operator mirrored[] = {[WF_LESS] = WF_GREATER,
                                           [WF_LESS_EQUAL] = WF_GREATER_EQUAL,
                                           [WF_GREATER] = WF_LESS,
                                           [WF_GREATER_EQUAL] = WF_LESS_EQUAL,
                                           [WF_NOT_EQUAL] = WF_NOT_EQUAL};
    const wf_operator op = condition->op;
    if (condition->kind != WF_TERM_OPERATION || ++m->visits > MAX_VISITS)
        return;
    for (size_t side = 0; side < 2 && op == WF_AND; side++)
        find_limit(m, condition->operand[side], tested);
    for (size_t side = 0; side < 2 && wf_is_comparison(op) && op != WF_EQUAL; side++) {
        if (condition->operand[side] != tested || m->one->limit ||
            condition->operand[!side]->age > m->found->age)
            continue;
        m->one->limit = condition->operand[!side];
        m->one->is_tested_last = m->found->loop->tests_last;
        m->one->relation = side ? mirrored[op] : op;
    }
}

/* Doubling is followed only up to a limit, since a bit may be shifted out of a signed number. */
static pattern scaling_of(const induction *one, const wf_type *type, const wf_term *end)
{
    const bool is_wrapped = end->kind == WF_TERM_WRAP;
    if (is_wrapped &&
        (!wf_is_signed(end->type) || end->type->kind < WF_INT || end->type->kind != type->kind))
        return UNKNOWN;
    end = is_wrapped ? end->operand[0] : end;
    if (end->kind != WF_TERM_OPERATION || !end->operand[1])
        return UNKNOWN;
    const size_t own = end->op == WF_MULTIPLY && end->operand[1] == one->symbol;
    if (end->operand[own] != one->symbol || end->operand[!own]->least < 1)
        return UNKNOWN;
    if (end->op == WF_DIVIDE || end->op == WF_SHIFT_RIGHT)
        return SHRINKS;
    return end->op == (is_wrapped ? WF_SHIFT_LEFT : WF_MULTIPLY) && one->limit &&
                   one->relation <= WF_LESS_EQUAL
               ? GROWS
               : UNKNOWN;
}

static pattern classify(matcher *m, const wf_term *end, const wf_term *left, const wf_term *holds)
{
    induction *const one = m->one;
    const wf_type *const type = type_of(m->in, one);
    if (!wf_is_integer(type) || wf_size_of(type) > 8)
        return end == one->symbol && left == end ? UNCHANGED : UNKNOWN;
    find_limit(m, holds, m->found->loop->tests_last ? end : one->symbol);
    one->step = difference_of(m, end);
    one->exit = difference_of(m, left);
    if (one->step.is_known)
        return STEPS;
    const pattern scaling = scaling_of(one, type, end);
    if (scaling != UNKNOWN)
        return scaling;
    return only_copies(m, end) && only_copies(m, left) && one->copied ? COPIES : UNKNOWN;
}

/* The threads of a team share the rounds of its loop, so only the step counts them. */
static bool needs_body(const wf_interpreter *in, const wf_stmt *loop,
                       const wf_loop_effects *of_body)
{
    bool needs = loop->tests_last;
    for (uint32_t k = 0; k < in->slot_count && !loop->is_team; k++)
        needs |= of_body->slots[k].is_changed && !of_body->slots[k].is_declared;
    return needs;
}

/* Leaves the state after the round. Returns the condition, and sets the state in which the loop
 * ends. */
static const wf_term *probe(wf_interpreter *in, const wf_stmt *loop, const wf_loop_effects *of_body,
                            wf_flow_state *left)
{
    const wf_term *holds = in->one;
    if (loop->expr && !loop->tests_last) {
        holds = wf_interpret(in, loop->expr);
        *left = wf_branch(in, wf_perhaps(in));
    }
    if (needs_body(in, loop, of_body)) {
        wf_interpret_round(in, loop, left);
    } else {
        wf_forget(in, of_body);
        *left = wf_copy_state(in, &in->now);
    }
    if (loop->step)
        (void)wf_interpret(in, loop->step);
    if (loop->tests_last) {
        holds = wf_interpret(in, loop->expr);
        wf_join(in, left, &in->now);
    }
    return holds;
}

const wf_inductions *wf_find_inductions(wf_interpreter *in, const wf_stmt *loop,
                                        const wf_loop_effects *of_loop,
                                        const wf_loop_effects *of_body)
{
    wf_inductions *const found = WF_NEW(in->workspace, wf_inductions, 1);
    *found = (wf_inductions){.loop = loop, .effects = of_loop, .age = in->terms.count};
    const wf_flow_state entry = in->now;
    in->now = wf_copy_state(in, &(wf_flow_state){in->one, entry.values, NULL});
    for (uint32_t k = 0; k < in->slot_count; k++) {
        if (!of_loop->slots[k].is_changed || of_loop->slots[k].is_declared)
            continue;
        in->now.values[k] = wf_unknown(in, in->variables[k]->type);
        if (!entry.values[k])
            continue;
        found->of = wf_workspace_grow(in->workspace, found->of, found->count, sizeof(induction));
        found->of[found->count++] =
            (induction){.slot = k, .entry = entry.values[k], .symbol = in->now.values[k]};
    }
    wf_activation *const real = in->activation;
    wf_activation trial = wf_new_activation(in, real->function);
    const bool was_dry = in->is_dry;
    const uint32_t failures = in->failures;
    wf_flow_state left = {0};
    in->activation = &trial;
    in->is_dry = true;
    const wf_term *const holds = probe(in, loop, of_body, &left);
    for (induction *one = found->of; one < found->of + found->count; one++) {
        matcher m = {.in = in, .found = found, .one = one};
        const wf_term *const end = wf_is_reached(in) ? in->now.values[one->slot] : one->symbol;
        one->kind = classify(&m, end, left.path ? left.values[one->slot] : one->symbol, holds);
        wf_spend(in, 1 + m.visits + found->count / 8);
    }
    in->activation = real;
    in->is_dry = was_dry;
    in->failures = failures;
    in->now = entry;
    return found;
}

/* The direction in which the variable moves towards its limit, or 0. */
static int32_t direction_of(const wf_interpreter *in, const induction *one)
{
    if (one->kind != STEPS || !one->step.exact || !one->limit || one->is_tested_last)
        return 0;
    if (one->relation != WF_NOT_EQUAL)
        return one->relation <= WF_LESS_EQUAL ? 1 : -1;
    return one->step.exact == in->one ? 1 : wf_term_is(one->step.exact, -1) ? -1 : 0;
}

/* A condition under which the limit stops the variable before it can wrap round. */
static const wf_term *stops_in_time(wf_interpreter *in, const induction *one)
{
    const int32_t direction = direction_of(in, one);
    const wf_type *const type = type_of(in, one);
    const wf_operator within = direction > 0 ? WF_LESS_EQUAL : WF_GREATER_EQUAL;
    if (!direction)
        return in->zero;
    const bool is_strict = one->relation != within;
    const wf_wide end = direction > 0 ? wf_greatest_of(type) : wf_least_of(type);
    return wf_and(in,
                  one->relation == WF_NOT_EQUAL ? apply(in, within, one->entry, one->limit)
                                                : apply(in, within, in->zero, one->step.exact),
                  apply(in, within, apply(in, WF_ADD, one->limit, one->step.exact),
                        number(in, is_strict ? end + direction : end)));
}

static const wf_term *unwrapped_value(wf_interpreter *in, const induction *one,
                                      const wf_term *rounds)
{
    return wf_term_is(one->step.exact, -1)
               ? apply(in, WF_SUBTRACT, one->entry, rounds)
               : apply(in, WF_ADD, one->entry, apply(in, WF_MULTIPLY, one->step.exact, rounds));
}

static const wf_term *lesser_of(wf_interpreter *in, const wf_term *a, const wf_term *b)
{
    return wf_term_select(&in->terms, apply(in, WF_LESS, a, b), a, b);
}

static const wf_term *any_distance(wf_interpreter *in)
{
    return wf_term_between(&in->terms, 0, UINT64_MAX);
}

static const wf_term *stepped_value(wf_interpreter *in, const induction *one, const wf_term *rounds)
{
    const difference *const step = &one->step;
    if (step->exact) {
        const wf_term *const value = unwrapped_value(in, one, rounds);
        return step->wraps ? wf_term_select(&in->terms, stops_in_time(in, one), value,
                                            wf_term_wrap(&in->terms, type_of(in, one), value))
                           : value;
    }
    if (step->wraps || (step->least < 0 && step->greatest > 0))
        return wf_unknown(in, type_of(in, one));
    const wf_wide longest = wf_greater(step->greatest, -step->least);
    return apply(
        in, step->least < 0 ? WF_SUBTRACT : WF_ADD, one->entry,
        longest > INT16_MAX
            ? any_distance(in)
            : lesser_of(in, any_distance(in), apply(in, WF_MULTIPLY, rounds, number(in, longest))));
}

static const wf_term *value_in_round(wf_interpreter *in, const induction *one,
                                     const wf_term *rounds)
{
    if (one->kind == STEPS)
        return stepped_value(in, one, rounds);
    if (one->kind != SHRINKS && one->kind != GROWS)
        return one->kind == UNCHANGED ? wf_moved_pointer(in, one->entry, NULL)
                                      : wf_unknown(in, type_of(in, one));
    return wf_term_select(&in->terms, apply(in, WF_GREATER_EQUAL, one->entry, in->zero),
                          one->kind == SHRINKS ? lesser_of(in, any_distance(in), one->entry)
                                               : apply(in, WF_ADD, one->entry, any_distance(in)),
                          wf_unknown(in, type_of(in, one)));
}

/* Leaves the copies unknown. */
static void advance(wf_interpreter *in, const wf_inductions *found, const wf_term *rounds)
{
    wf_forget(in, found->effects);
    for (const induction *one = found->of; one < found->of + found->count; one++)
        if (one->kind != UNKNOWN)
            in->now.values[one->slot] = value_in_round(in, one, rounds);
}

static const wf_term *any_rounds(wf_interpreter *in)
{
    return wf_term_between(&in->terms, 0, WF_MOST_ROUNDS);
}

/* A copy has its first value, or else one from the start of some round that ran. */
static void set_copies(wf_interpreter *in, const wf_inductions *found)
{
    const wf_stmt *const loop = found->loop;
    const wf_flow_state now = in->now;
    for (const induction *one = found->of; one < found->of + found->count; one++) {
        if (one->kind != COPIES)
            continue;
        const induction *const source = induction_with(found, one->copied);
        const wf_term *copied = one->copied;
        const wf_term *was_copied = wf_perhaps(in);
        if (source) {
            in->now = wf_copy_state(in, &now);
            advance(in, found, any_rounds(in));
            copied = in->now.values[source->slot];
            copied = one->copied == source->symbol
                         ? copied
                         : wf_term_wrap(&in->terms, one->copied->type, copied);
            if (!loop->tests_last && loop->expr && !loop->expr->has_effects)
                was_copied = wf_and(in, was_copied, wf_peek_condition(in, loop, true));
        }
        now.values[one->slot] = wf_term_select(&in->terms, was_copied, copied, one->entry);
    }
    in->now = now;
}

const wf_term *wf_enter_round(wf_interpreter *in, const wf_inductions *found, const wf_term *rounds)
{
    advance(in, found, rounds);
    set_copies(in, found);
    const wf_term *holds = in->one;
    for (const induction *one = found->of; one < found->of + found->count; one++) {
        const int32_t direction = direction_of(in, one);
        if (one->is_tested_last)
            holds = wf_and(in, holds,
                           apply(in, WF_OR, apply(in, WF_EQUAL, rounds, in->zero),
                                 apply(in, one->relation, in->now.values[one->slot], one->limit)));
        if (!direction || one->relation != WF_NOT_EQUAL)
            continue;
        const wf_term *const is_short = apply(in, direction > 0 ? WF_LESS : WF_GREATER,
                                              unwrapped_value(in, one, rounds), one->limit);
        holds = wf_and(in, holds,
                       apply(in, WF_OR, apply(in, WF_NOT, stops_in_time(in, one), NULL), is_short));
    }
    return holds;
}

void wf_leave_loop(wf_interpreter *in, const wf_inductions *found)
{
    advance(in, found, any_rounds(in));
    set_copies(in, found);
    for (const induction *one = found->of; one < found->of + found->count; one++) {
        const difference *const exit = &one->exit;
        const wf_term **const value = &in->now.values[one->slot];
        if (one->kind != STEPS && one->kind != SHRINKS && one->kind != GROWS)
            continue;
        if (!exit->is_known || exit->wraps)
            *value = wf_unknown(in, type_of(in, one));
        else
            *value = apply(in, WF_ADD, *value,
                           exit->exact ? exit->exact
                                       : wf_term_between(&in->terms, exit->least, exit->greatest));
    }
}

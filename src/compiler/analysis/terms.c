#include "compiler/analysis/terms.h"

#include <string.h>

#include "compiler/fold.h"

enum { DEEPEST_TERM = 120 };

static wf_term *new_term(wf_terms *terms, wf_term like)
{
    wf_term *const term = WF_NEW(terms->workspace, wf_term, 1);
    *term = like;
    term->id = terms->count++;
    return term;
}

const wf_term *wf_term_between(wf_terms *terms, wf_wide least, wf_wide greatest)
{
    return new_term(terms, (wf_term){.kind = WF_TERM_UNKNOWN,
                                     .has_unknown = true,
                                     .age = terms->count + 1,
                                     .least = least,
                                     .greatest = greatest});
}

const wf_term *wf_term_unknown(wf_terms *terms, const wf_type *type)
{
    return type && wf_is_integer(type) && wf_size_of(type) <= 8
               ? wf_term_between(terms, wf_least_of(type), wf_greatest_of(type))
               : wf_term_between(terms, -WF_UNBOUNDED, WF_UNBOUNDED);
}

const wf_term *wf_term_counter(wf_terms *terms)
{
    return new_term(terms, (wf_term){.kind = WF_TERM_COUNTER,
                                     .has_counter = true,
                                     .age = terms->count + 1,
                                     .greatest = WF_MOST_ROUNDS});
}

static bool is_truth(const wf_term *term)
{
    if (term->kind == WF_TERM_OPERATION)
        return wf_is_comparison(term->op) || term->op == WF_AND || term->op == WF_OR ||
               term->op == WF_NOT;
    return term->least >= 0 && term->greatest <= 1;
}

static bool is_bounded(const wf_term *term)
{
    return term->least > -WF_UNBOUNDED && term->greatest < WF_UNBOUNDED;
}

static void set_bounds(wf_term *term, wf_wide least, wf_wide greatest)
{
    if (least <= -WF_UNBOUNDED || greatest >= WF_UNBOUNDED)
        return;
    term->least = least;
    term->greatest = greatest;
}

/* A sum, a difference or a product is at its extremes where both operands are. */
static void bound_by_corners(wf_term *term, const wf_term *a, const wf_term *b)
{
    wf_wide least = WF_UNBOUNDED;
    wf_wide greatest = -WF_UNBOUNDED;
    for (size_t corner = 0; corner < 4; corner++) {
        wf_wide value = 0;
        if (!wf_fold_operator(term->op, corner / 2 ? a->least : a->greatest,
                              corner % 2 ? b->least : b->greatest, &value))
            return;
        least = wf_lesser(least, value);
        greatest = wf_greater(greatest, value);
    }
    set_bounds(term, least, greatest);
}

static void bound_operation(wf_term *term)
{
    const wf_term *const a = term->operand[0];
    const wf_term *const b = term->operand[1];
    const wf_operator op = term->op;
    if (is_truth(term))
        set_bounds(term, 0, 1);
    else if (op <= WF_MULTIPLY && is_bounded(a) && is_bounded(b))
        bound_by_corners(term, a, b);
    else if ((op == WF_BIT_AND || op == WF_REMAINDER) && b->kind == WF_TERM_CONSTANT &&
             b->value > 0)
        set_bounds(term, op == WF_BIT_AND || a->least >= 0 ? 0 : 1 - b->value,
                   b->value - (op == WF_REMAINDER));
}

static void find_bounds(wf_term *term)
{
    term->least = -WF_UNBOUNDED;
    term->greatest = WF_UNBOUNDED;
    if (term->kind == WF_TERM_CONSTANT)
        set_bounds(term, term->value, term->value);
    else if (term->kind == WF_TERM_INDEX)
        set_bounds(term, INT64_MIN, INT64_MAX);
    else if (term->kind == WF_TERM_OPERATION)
        bound_operation(term);
    else if (term->kind == WF_TERM_SELECT)
        set_bounds(term, wf_lesser(term->operand[1]->least, term->operand[2]->least),
                   wf_greater(term->operand[1]->greatest, term->operand[2]->greatest));
    else if (term->kind != WF_TERM_STORE && term->type && wf_is_integer(term->type))
        set_bounds(term, wf_least_of(term->type), wf_greatest_of(term->type));
}

const wf_term *wf_term_intern(wf_terms *terms, wf_term like)
{
    uint64_t hash = wf_mix((uint64_t)like.value) + like.kind * 32 + like.op;
    for (size_t k = 0; k < WF_COUNT(like.operand) && like.operand[k]; k++) {
        const wf_term *const operand = like.operand[k];
        hash = wf_mix(hash + operand->id);
        like.depth = (uint32_t)wf_max(like.depth, operand->depth + 1);
        like.age = (uint32_t)wf_max(like.age, operand->age);
        like.indices |= operand->indices;
        like.has_counter |= operand->has_counter;
        like.has_unknown |= operand->has_unknown;
    }
    wf_term **const bucket = &terms->buckets[hash % WF_TERM_BUCKETS];
    for (const wf_term *term = *bucket; term; term = term->next)
        if (term->kind == like.kind && term->op == like.op && term->value == like.value &&
            term->type == like.type && term->variable == like.variable &&
            memcmp(term->operand, like.operand, sizeof like.operand) == 0)
            return term;
    find_bounds(&like);
    if (like.depth > DEEPEST_TERM)
        return wf_term_between(terms, like.least, like.greatest);
    like.next = *bucket;
    return *bucket = new_term(terms, like);
}

const wf_term *wf_term_constant(wf_terms *terms, wf_wide value)
{
    if (value < -WF_UNBOUNDED || value > WF_UNBOUNDED)
        return wf_term_unknown(terms, NULL);
    const bool is_small = value >= 0 && value < (wf_wide)WF_COUNT(terms->small);
    if (is_small && terms->small[value])
        return terms->small[value];
    const wf_term *const term =
        wf_term_intern(terms, (wf_term){.kind = WF_TERM_CONSTANT, .value = value});
    if (is_small)
        terms->small[value] = term;
    return term;
}

static bool is_operation(const wf_term *term, wf_operator op)
{
    return term->kind == WF_TERM_OPERATION && term->op == op;
}

static bool are_opposite(const wf_term *a, const wf_term *b)
{
    return (is_operation(a, WF_NOT) && a->operand[0] == b) ||
           (is_operation(b, WF_NOT) && b->operand[0] == a);
}

/* The last rule gives back the condition of a path once its two branches have joined. */
static const wf_term *simplify_logic(wf_terms *terms, wf_operator op, const wf_term *a,
                                     const wf_term *b)
{
    const bool decides = op == WF_OR;
    if (a->kind == WF_TERM_CONSTANT)
        return (a->value != 0) == decides ? a : b;
    if (b->kind == WF_TERM_CONSTANT || a == b)
        return a == b || (b->value != 0) != decides ? a : b;
    if (are_opposite(a, b))
        return wf_term_constant(terms, decides);
    if (op == WF_OR && is_operation(a, WF_AND) && is_operation(b, WF_AND) &&
        a->operand[0] == b->operand[0])
        return wf_term_operation(terms, WF_AND, a->operand[0],
                                 wf_term_operation(terms, WF_OR, a->operand[1], b->operand[1]));
    return NULL;
}

/* Constants move outwards in a sum, so that i + 1 - 1 is the term i. */
static const wf_term *simplify_sum(wf_terms *terms, wf_operator op, const wf_term *a,
                                   const wf_term *b)
{
    if (op == WF_SUBTRACT && a == b)
        return wf_term_constant(terms, 0);
    if (wf_term_is(b, 0))
        return a;
    if (op == WF_ADD && a->kind == WF_TERM_CONSTANT)
        return wf_term_operation(terms, op, b, a);
    if (op == WF_SUBTRACT && b->kind == WF_TERM_CONSTANT)
        return wf_term_operation(terms, WF_ADD, a, wf_term_constant(terms, -b->value));
    if (!is_operation(a, WF_ADD) || a->operand[1]->kind != WF_TERM_CONSTANT)
        return NULL;
    if (b->kind == WF_TERM_CONSTANT)
        return wf_term_operation(terms, op, a->operand[0],
                                 wf_term_operation(terms, op, a->operand[1], b));
    return wf_term_operation(terms, WF_ADD, wf_term_operation(terms, op, a->operand[0], b),
                             a->operand[1]);
}

static const wf_term *simplify_order(wf_terms *terms, wf_operator op, const wf_term *a,
                                     const wf_term *b)
{
    wf_wide one = 0;
    wf_wide other = 0;
    return is_bounded(a) && is_bounded(b) && wf_fold_operator(op, a->least, b->greatest, &one) &&
                   wf_fold_operator(op, a->greatest, b->least, &other) && one == other
               ? wf_term_constant(terms, one)
               : NULL;
}

static const wf_term *simplify(wf_terms *terms, wf_operator op, const wf_term *a, const wf_term *b)
{
    switch (op) {
    case WF_AND:
    case WF_OR:
        return simplify_logic(terms, op, a, b);
    case WF_NOT:
        return is_operation(a, WF_NOT) ? a->operand[0] : NULL;
    case WF_ADD:
    case WF_SUBTRACT:
        return simplify_sum(terms, op, a, b);
    case WF_MULTIPLY:
        if (wf_term_is(a, 0) || wf_term_is(b, 1))
            return a;
        return wf_term_is(b, 0) || wf_term_is(a, 1) ? b : NULL;
    case WF_BIT_AND:
    case WF_BIT_OR:
        return is_truth(a) && is_truth(b)
                   ? wf_term_operation(terms, op == WF_BIT_AND ? WF_AND : WF_OR, a, b)
                   : NULL;
    case WF_NOT_EQUAL:
        return wf_term_is(b, 0) && is_truth(a) ? a : NULL;
    case WF_LESS:
    case WF_LESS_EQUAL:
    case WF_GREATER:
    case WF_GREATER_EQUAL:
        return simplify_order(terms, op, a, b);
    default:
        return NULL;
    }
}

const wf_term *wf_term_operation(wf_terms *terms, wf_operator op, const wf_term *a,
                                 const wf_term *b)
{
    wf_wide value = 0;
    if (a->kind == WF_TERM_CONSTANT && (!b || b->kind == WF_TERM_CONSTANT))
        return wf_fold_operator(op, a->value, b ? b->value : 0, &value)
                   ? wf_term_constant(terms, value)
                   : wf_term_unknown(terms, NULL);
    const wf_term *const simpler = b || op == WF_NOT ? simplify(terms, op, a, b) : NULL;
    return simpler ? simpler
                   : wf_term_intern(
                         terms, (wf_term){.kind = WF_TERM_OPERATION, .op = op, .operand = {a, b}});
}

const wf_term *wf_term_wrap(wf_terms *terms, const wf_type *type, const wf_term *a)
{
    if (wf_size_of(type) > 8)
        return wf_term_unknown(terms, NULL);
    if (a->kind == WF_TERM_CONSTANT)
        return wf_term_constant(terms, wf_wrap_to(type, a->value));
    if (type->kind == WF_BOOL)
        return wf_term_operation(terms, WF_NOT_EQUAL, a, wf_term_constant(terms, 0));
    if (a->least >= wf_least_of(type) && a->greatest <= wf_greatest_of(type))
        return a;
    /* A narrower wrap does all that a wider one before it has done. */
    if (a->kind == WF_TERM_WRAP && wf_size_of(a->type) >= wf_size_of(type))
        a = a->operand[0];
    return wf_term_intern(
        terms, (wf_term){.kind = WF_TERM_WRAP, .type = wf_basic_type(type->kind), .operand = {a}});
}

const wf_term *wf_term_select(wf_terms *terms, const wf_term *condition, const wf_term *yes,
                              const wf_term *no)
{
    if (condition->kind == WF_TERM_CONSTANT || yes == no)
        return condition->value ? yes : no;
    if (yes->kind == no->kind &&
        (yes->kind == WF_TERM_ESCAPED_POINTER || yes->kind == WF_TERM_PRIVATE_POINTER))
        return wf_term_intern(
            terms,
            (wf_term){.kind = yes->kind, .has_unknown = true, .value = yes->value | no->value});
    return wf_term_intern(terms,
                          (wf_term){.kind = WF_TERM_SELECT, .operand = {condition, yes, no}});
}

uint32_t wf_shifted_index(const wf_term *term)
{
    while (term->kind == WF_TERM_OPERATION && term->op <= WF_SUBTRACT &&
           (wf_term_is_uniform(term->operand[0]) || wf_term_is_uniform(term->operand[1])))
        term = term->operand[wf_term_is_uniform(term->operand[0])];
    return term->kind == WF_TERM_INDEX ? term->indices : 0;
}

wf_wide wf_read_integer(const void *address, const wf_type *type)
{
    if (type->kind == WF_INT) {
        int32_t value = 0;
        memcpy(&value, address, sizeof value);
        return value;
    }
    if (type->kind == WF_LONG_INT) {
        int64_t value = 0;
        memcpy(&value, address, sizeof value);
        return value;
    }
    uint64_t bits = 0; /* Weft runs only on little-endian machines */
    memcpy(&bits, address, (size_t)wf_min(wf_size_of(type), sizeof bits));
    return wf_wrap_to(type, bits);
}

/* One operand that is known may decide a logical operator. */
static bool evaluate_operation(wf_valuation *valuation, const wf_term *term, wf_wide *value)
{
    wf_wide a = 0;
    wf_wide b = 0;
    const bool knows_a = wf_term_evaluate(valuation, term->operand[0], &a);
    const bool knows_b = !term->operand[1] || wf_term_evaluate(valuation, term->operand[1], &b);
    *value = term->op == WF_OR;
    if ((term->op == WF_AND || term->op == WF_OR) &&
        ((knows_a && a == *value) || (knows_b && b == *value)))
        return true;
    return knows_a && knows_b && wf_fold_operator(term->op, a, b, value);
}

static bool evaluate(wf_valuation *valuation, const wf_term *term, wf_wide *value)
{
    switch (term->kind) {
    case WF_TERM_INDEX:
        *value = valuation->at ? valuation->at[term->value] : 0;
        return valuation->at != NULL;
    case WF_TERM_ARGUMENT:
        *value = wf_is_integer(term->type)
                     ? wf_read_integer((const char *)valuation->args + term->value, term->type)
                     : 0;
        return wf_is_integer(term->type);
    case WF_TERM_COUNTER:
        return valuation->counter && valuation->counter(valuation->self, term, value);
    case WF_TERM_OPERATION:
        return evaluate_operation(valuation, term, value);
    case WF_TERM_WRAP:
        if (!wf_term_evaluate(valuation, term->operand[0], value))
            return false;
        *value = wf_wrap_to(term->type, *value);
        return true;
    case WF_TERM_SELECT:
        return wf_term_evaluate(valuation, term->operand[0], value) &&
               wf_term_evaluate(valuation, term->operand[*value ? 1 : 2], value);
    default:
        return false;
    }
}

bool wf_term_evaluate(wf_valuation *valuation, const wf_term *term, wf_wide *value)
{
    if (term->kind == WF_TERM_CONSTANT) {
        *value = term->value;
        return true;
    }
    if (!valuation->known)
        return evaluate(valuation, term, value);
    struct wf_known_value *const known = &valuation->known[term->id];
    if (known->stamp != valuation->stamp && !(known->stamp && wf_term_is_uniform(term))) {
        known->is_known = evaluate(valuation, term, &known->value) &&
                          known->value >= -WF_UNBOUNDED && known->value <= WF_UNBOUNDED;
        known->stamp = valuation->stamp;
    }
    *value = known->value;
    return known->is_known;
}

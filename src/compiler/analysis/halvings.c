/* Finds the halvings of a body: where it divides the last index, plus a number that is the same
 * along a row, by two. Red-black sweeps and the transfers of multigrid do that. If a loop takes two
 * iterations at a time, each remainder is constant and each quotient steps by one. */
#include "compiler/analysis/interpreter.h"

/* Generated code repeats the dividend as a tree, so that must be small. */
enum { DEEPEST_DIVIDEND = 6 };

/* Whether the term has only sums, differences and products of indices, arguments and constants. */
static bool is_polynomial(const wf_term *term)
{
    if (term->kind != WF_TERM_OPERATION)
        return term->kind == WF_TERM_INDEX ||
               (term->kind == WF_TERM_CONSTANT && term->value == (int32_t)term->value) ||
               (term->kind == WF_TERM_ARGUMENT && wf_is_integer(term->type) &&
                term->greatest <= INT64_MAX);
    return term->op <= WF_MULTIPLY && is_polynomial(term->operand[0]) &&
           is_polynomial(term->operand[1]);
}

/* Whether the polynomial is the index whose bit is given, plus terms without that index. */
static bool steps_by_one(const wf_term *term, uint32_t index)
{
    if (term->kind != WF_TERM_OPERATION)
        return term->indices == index;
    const wf_term *const a = term->operand[0];
    const wf_term *const b = term->operand[1];
    if (term->op == WF_MULTIPLY || a->indices & b->indices & index)
        return false;
    return a->indices & index ? steps_by_one(a, index)
                              : term->op == WF_ADD && steps_by_one(b, index);
}

void wf_record_halving(wf_interpreter *in, const wf_expr *site, const wf_term *a, const wf_term *b)
{
    const bool takes_bits = site->op == WF_BIT_AND || site->op == WF_SHIFT_RIGHT;
    if ((!takes_bits && site->op != WF_DIVIDE && site->op != WF_REMAINDER) || !wf_is_reached(in) ||
        (in->is_dry && !in->described))
        return;
    wf_site *const noted = &in->summary->sites[site->id];
    noted->is_no_halving |= in->described || site->has_effects || !wf_is_integer(site->type) ||
                            !wf_term_is(b, takes_bits ? 1 : 2) ||
                            (noted->dividend && noted->dividend != a) ||
                            a->depth > DEEPEST_DIVIDEND || !is_polynomial(a) ||
                            !steps_by_one(a, 1U << (in->program->rank - 1));
    if (noted->is_no_halving || noted->dividend)
        return;
    noted->dividend = a;
    if (in->summary->halving_count < WF_MAX_HALVINGS)
        in->summary->halvings[in->summary->halving_count++] = site;
}

void wf_find_halvings(wf_interpreter *in)
{
    wf_body_summary *const summary = in->summary;
    const uint32_t count =
        summary->is_complete && !in->program->is_team ? summary->halving_count : 0;
    summary->halving_count = 0;
    for (uint32_t k = 0; k < count; k++) {
        wf_site *const site = &summary->sites[summary->halvings[k]->id];
        if (site->is_no_halving)
            continue;
        summary->halvings[summary->halving_count++] = summary->halvings[k];
        site->halving = (uint8_t)summary->halving_count;
    }
}

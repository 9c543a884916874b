#include "codegen/pairs.h"

/* Writes a polynomial for the first lane of the run. */
static void add_term(wf_text *source, const wf_kernel *kernel, const wf_term *term)
{
    const int32_t value = (int32_t)term->value;
    if (term->kind == WF_TERM_CONSTANT) {
        wf_text_format(source, "%dL", value);
    } else if (term->kind == WF_TERM_ARGUMENT) {
        wf_text_format(source, "(long)*(const %s *)((const char *)given + %d)",
                       wf_basic_type_name(term->type->kind), value);
    } else if (term->kind == WF_TERM_INDEX) {
        wf_text_format(source, (uint32_t)value + 1 < kernel->rank ? "at%d" : "from", value);
    } else {
        wf_text_add(source, "(");
        add_term(source, kernel, term->operand[0]);
        wf_text_add(source, term->op == WF_ADD ? " + " : term->op == WF_SUBTRACT ? " - " : " * ");
        add_term(source, kernel, term->operand[1]);
        wf_text_add(source, ")");
    }
}

/* C rounds a negative quotient towards zero, so a row with a negative dividend has no pairs. */
void wf_add_dividends(wf_text *source, const wf_kernel *kernel)
{
    const wf_body_summary *const summary = kernel->summary;
    for (uint32_t k = 0; k < summary->halving_count; k++) {
        wf_text_format(source, "    const long dividend%u = ", k);
        add_term(source, kernel, summary->sites[summary->halvings[k]->id].dividend);
        wf_text_add(source, ";\n");
    }
    wf_text_add(source, "    const long pairs = (0");
    for (uint32_t k = 0; k < summary->halving_count; k++)
        wf_text_format(source, " | dividend%u", k);
    wf_text_add(source, ") < 0 ? 0 : run / 2;\n");
}

void wf_add_halvings(wf_text *source, const wf_kernel *kernel, int32_t second)
{
    wf_text_add(source, "        weft.is_paired = 1;\n");
    for (uint32_t k = 0; k < kernel->summary->halving_count; k++) {
        const wf_operator op = kernel->summary->halvings[k]->op;
        wf_text_format(source,
                       op == WF_DIVIDE || op == WF_SHIFT_RIGHT
                           ? "        weft.halvings[%u] = ((dividend%u + %d) >> 1) + pair;\n"
                           : "        weft.halvings[%u] = (dividend%u + %d) & 1;\n",
                       k, k, second);
    }
}

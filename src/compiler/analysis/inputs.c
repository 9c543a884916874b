/* Prepares a summary for its proofs: what they depend on, and what they need not ask twice. */
#include "compiler/analysis/interpreter.h"

/* Evaluating a deeper term for each launch would cost more than it saves. */
enum { DEEPEST_INPUT = 3, RECENT = 64 };

typedef struct {
    wf_interpreter *in;
    struct mark {
        bool is_used, is_searched;
    } * marks;
    uint32_t count;
    wf_term **used;
} finder;

static void use(finder *f, const wf_term *term)
{
    if (!term || f->marks[term->id].is_used)
        return;
    f->marks[term->id].is_used = true;
    f->used = wf_workspace_grow(f->in->workspace, (void *)f->used, f->count, sizeof(wf_term *));
    f->used[f->count++] = (wf_term *)(uintptr_t)term;
    for (size_t k = 0; k < WF_COUNT(term->operand); k++)
        use(f, term->operand[k]);
}

/* Launches that differ only in a step number t mostly agree in t > 0, and in t % 2. */
static bool has_few_values(const wf_term *term)
{
    return term->kind == WF_TERM_OPERATION && wf_term_is_uniform(term) &&
           term->depth <= DEEPEST_INPUT && term->least >= INT16_MIN && term->greatest <= INT16_MAX;
}

static void add_inputs(finder *f, const wf_term *term)
{
    wf_body_summary *const summary = f->in->summary;
    use(f, term);
    if (!term || f->marks[term->id].is_searched)
        return;
    f->marks[term->id].is_searched = true;
    if (has_few_values(term) || (term->kind == WF_TERM_ARGUMENT && wf_is_integer(term->type))) {
        summary->inputs = wf_workspace_grow(f->in->workspace, summary->inputs, summary->input_count,
                                            sizeof(wf_input));
        summary->inputs[summary->input_count++] =
            (wf_input){term, (uint32_t)term->value,
                       term->kind == WF_TERM_ARGUMENT ? (uint32_t)wf_size_of(term->type) : 0};
        return;
    }
    for (size_t k = 0; k < WF_COUNT(term->operand); k++)
        add_inputs(f, term->operand[k]);
}

/* Whether an input follows from arguments that are inputs themselves. */
static bool is_implied(const finder *f, const wf_term *term)
{
    if (term->kind == WF_TERM_ARGUMENT)
        return f->marks[term->id].is_searched;
    for (size_t k = 0; k < WF_COUNT(term->operand) && term->operand[k]; k++)
        if (!is_implied(f, term->operand[k]))
            return false;
    return true;
}

static void add_access(finder *f, wf_element_access *access)
{
    const wf_element_access *const first = f->in->summary->accesses;
    add_inputs(f, access->path);
    for (size_t k = 0; k < WF_MAX_TEAM_LOOPS; k++)
        use(f, access->team_counters[k]);
    for (uint32_t k = 0; k < access->shared_counter_count; k++)
        use(f, access->shared_counters[k]);
    for (uint32_t d = 0; d < access->array->rank; d++) {
        add_inputs(f, access->index[d]);
        for (const wf_element_access *other = access;
             other > first && access - other < RECENT && !access->twin[d];) {
            other--;
            if (other->array == access->array && other->index[d] == access->index[d] &&
                (other->path == access->path || other->path == f->in->one))
                access->twin[d] = (uint8_t)(access - other);
        }
    }
}

void wf_find_inputs(wf_interpreter *in)
{
    wf_body_summary *const summary = in->summary;
    finder f = {in, WF_NEW(in->workspace, struct mark, in->terms.count), 0, NULL};
    for (uint32_t k = 0; k < summary->division_count; k++) {
        use(&f, summary->divisions[k].path);
        use(&f, summary->divisions[k].divisor);
    }
    summary->division_term_count = f.count;
    for (uint32_t k = 0; k < in->program->array_count; k++) {
        for (const wf_dimension *one = summary->dimensions[k];
             one < summary->dimensions[k] + in->program->arrays[k].rank; one++) {
            add_inputs(&f, one->extent);
            add_inputs(&f, one->lo);
            add_inputs(&f, one->hi);
        }
    }
    for (uint32_t k = 0; k < summary->access_count; k++)
        add_access(&f, &summary->accesses[k]);
    for (uint32_t k = 0; k < summary->inner_count; k++) {
        add_inputs(&f, summary->inner[k].index);
        add_inputs(&f, summary->inner[k].path);
    }
    for (uint32_t k = 0; k < summary->wrap_count; k++) {
        add_inputs(&f, summary->wraps[k].a);
        add_inputs(&f, summary->wraps[k].b);
        add_inputs(&f, summary->wraps[k].path);
        use(&f, summary->wraps[k].value);
    }
    const uint32_t count = summary->input_count;
    summary->input_count = 0;
    for (uint32_t k = 0; k < count; k++)
        if (summary->inputs[k].size || !is_implied(&f, summary->inputs[k].term))
            summary->inputs[summary->input_count++] = summary->inputs[k];
    /* Each proof has a table by term, and most terms have served only the interpreter. */
    for (uint32_t k = 0; k < f.count; k++)
        f.used[k]->id = k;
    summary->term_count = f.count;
}

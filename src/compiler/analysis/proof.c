#include "compiler/analysis/proof.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/analysis/prover.h"
#include "util/error.h"

/* Terms and constraints for one launch, which take some tens of milliseconds. Beyond it, what is
 * left is guarded and not proved. */
enum { MAX_WORK = 1 << 19 };

enum { FEW_TERMS = 128 };

wf_problem *wf_start_problem(wf_prover *prover)
{
    wf_arena_clear(prover->workspace.arena);
    prover->valuation.at = NULL;
    prover->valuation.counter = NULL;
    prover->valuation.stamp++;
    wf_problem *const problem = &prover->problem;
    problem->unknowns = 0;
    problem->definitions = NULL;
    problem->quotients = NULL;
    problem->is_too_large = --prover->budget < 0;
    return problem;
}

static bool first_round(const void *self, const wf_term *counter, wf_wide *value)
{
    (void)self, (void)counter;
    *value = 0;
    return true;
}

bool wf_sample(wf_prover *prover, const wf_term *term, const int64_t *at, wf_wide *value)
{
    wf_valuation *const valuation = &prover->valuation;
    valuation->at = at;
    valuation->counter = first_round;
    valuation->stamp++;
    prover->budget -= term->depth;
    const bool is_known = wf_term_evaluate(valuation, term, value);
    valuation->at = NULL;
    return is_known;
}

uint32_t wf_subscript_number(const wf_program *program, const wf_array *array, uint32_t d)
{
    for (const wf_array *earlier = program->arrays; earlier < array; earlier++)
        d += earlier->rank;
    return d;
}

static void evaluate_subscript(const wf_body_summary *summary, const weft_kernel_ *kernel,
                               const void *args, const wf_array *array, uint32_t d,
                               const int64_t *at, wf_wide *bounds)
{
    weft_reach_ found[WF_MAX_PARAMETERS * WEFT_MAX_RANK];
    kernel->reach(args, at, found);
    const weft_reach_ own = found[wf_subscript_number(summary->program, array, d)];
    const bool is_span = array->declared[d].form == WF_SPAN;
    bounds[0] = is_span ? own.first : (wf_wide)own.first - own.second;
    bounds[1] = is_span ? own.second : (wf_wide)own.first + own.second + 1;
}

/* A subscript that names something outside WEFT_COMMON is known through the program's own code for
 * it. The launch has been checked to be affine, so its slopes give all of it. */
static void sample_bounds(wf_prover *prover, const wf_iteration *iteration, const wf_array *array,
                          uint32_t d, wf_linear *bounds)
{
    const weft_box *const range = prover->range;
    int64_t at[WEFT_MAX_RANK] = {0};
    wf_wide first[2];
    for (int32_t e = 0; e < range->rank; e++)
        at[e] = range->dim[e].lo;
    evaluate_subscript(prover->summary, prover->kernel, prover->valuation.args, array, d, at,
                       first);
    bounds[0] = (wf_linear){.constant = first[0]};
    bounds[1] = (wf_linear){.constant = first[1]};
    for (int32_t e = 0; e < range->rank; e++) {
        wf_wide next[2];
        at[e]++;
        evaluate_subscript(prover->summary, prover->kernel, prover->valuation.args, array, d, at,
                           next);
        at[e]--;
        for (size_t end = 0; end < 2; end++)
            bounds[end] = wf_linear_sum(&prover->problem, bounds[end], &iteration->index[e],
                                        next[end] - first[end], -(next[end] - first[end]) * at[e]);
    }
}

bool wf_declared_bounds(wf_prover *prover, wf_iteration *iteration, const wf_array *array,
                        uint32_t d, wf_linear *lo, wf_linear *hi)
{
    const wf_dimension *const dimension =
        &prover->summary->dimensions[wf_array_number(prover->summary->program, array)][d];
    const wf_declared *const declared = &array->declared[d];
    if (dimension->lo) {
        *lo = wf_linear_of(iteration, dimension->lo);
        *hi = wf_linear_of(iteration, dimension->hi);
        return true;
    }
    if (declared->form == WF_ALL || declared->is_stepped)
        return false;
    wf_linear bounds[2];
    sample_bounds(prover, iteration, array, d, bounds);
    *lo = bounds[0];
    *hi = bounds[1];
    return true;
}

bool wf_confirm(wf_prover *prover, const wf_iteration *iteration, const wf_element_access *access,
                int64_t *at, int64_t *index)
{
    wf_wide value = 0;
    wf_enter_solution(iteration, at);
    if (!wf_term_evaluate(&prover->valuation, access->path, &value) || !value)
        return false;
    for (uint32_t d = 0; d < access->array->rank; d++) {
        if (!wf_term_evaluate(&prover->valuation, access->index[d], &value) ||
            value != (int64_t)value)
            return false;
        index[d] = (int64_t)value;
    }
    return true;
}

bool wf_is_one_to_one(const wf_term *const *index, uint32_t array_rank, uint32_t range_rank)
{
    uint32_t found = 0;
    for (uint32_t d = 0; d < array_rank; d++)
        found |= index[d] ? wf_shifted_index(index[d]) : 0;
    return found == (1U << range_rank) - 1;
}

void wf_add_iteration(wf_text *text, const weft_kernel_ *kernel, const int64_t *at)
{
    for (uint32_t d = 0; d < kernel->rank; d++)
        wf_text_format(text, "%s%s = %" PRId64, d ? ", " : "iteration ", kernel->index[d], at[d]);
}

void wf_add_element(wf_text *text, const wf_array *array, const int64_t *index)
{
    wf_text_add(text, array->name);
    for (uint32_t d = 0; d < array->rank; d++)
        wf_text_format(text, "[%" PRId64 "]", index[d]);
}

void wf_set_message_from(wf_text *text)
{
    wf_set_message("%s", text->failed
                             ? "an access is not allowed, and there is no memory to say which"
                             : text->data);
    wf_text_free(text);
}

static void add_box(wf_text *text, const wf_body_summary *summary, const weft_kernel_ *kernel,
                    const void *args, const wf_array *array, const int64_t *at)
{
    const char *const extents =
        (const char *)args + kernel->parameters[array->parameter].offset + sizeof(void *);
    for (uint32_t d = 0; d < array->rank; d++) {
        const wf_wide extent =
            wf_read_integer(extents + d * sizeof(int64_t), wf_basic_type(WF_LONG_INT));
        wf_wide bounds[2] = {0, extent};
        if (at && array->declared[d].form != WF_ALL)
            evaluate_subscript(summary, kernel, args, array, d, at, bounds);
        for (size_t end = 0; end < 2 && array->declared[d].form != WF_PERIODIC; end++)
            bounds[end] = bounds[end] < 0 ? 0 : bounds[end] > extent ? extent : bounds[end];
        wf_text_format(text, "%s[%" PRId64 ", %" PRId64 ")", d ? " x " : "", (int64_t)bounds[0],
                       (int64_t)bounds[1]);
    }
}

void wf_describe_stray_access(const wf_body_summary *summary, const weft_kernel_ *kernel,
                              const void *args, const wf_array *array, bool writes,
                              const int64_t *at, const int64_t *index)
{
    const char *const verb = writes ? "write" : "read";
    wf_text text = {0};
    wf_add_iteration(&text, kernel, at);
    wf_text_format(&text, " %ss ", verb);
    wf_add_element(&text, array, index);
    if (array->is_scratch || !args) {
        wf_text_format(&text, ", which is outside what it declares of '%s'", array->name);
    } else {
        wf_text_format(&text, ", but may %s only ", verb);
        add_box(&text, summary, kernel, args, array, at);
        wf_text_format(&text, " of '%s', whose shape is ", array->name);
        add_box(&text, summary, kernel, args, array, NULL);
    }
    wf_set_message_from(&text);
}

bool wf_prove_for_all(const wf_body_summary *summary, wf_proof *proof)
{
    const wf_program *const program = summary->program;
    *proof = (wf_proof){.overwritten = summary->always_written & ~summary->reads_old};
    if (summary->used & ~summary->only_own || (program->is_team && summary->written) ||
        summary->inner_count || summary->private_guards)
        return false;
    for (uint32_t k = 0; k < program->array_count; k++) {
        const wf_term *own[WEFT_MAX_RANK];
        for (uint32_t d = 0; d < program->arrays[k].rank; d++)
            own[d] = summary->dimensions[k][d].lo;
        if (summary->written >> k & 1 &&
            !wf_is_one_to_one(own, program->arrays[k].rank, program->rank))
            return false;
    }
    /* A launch may still show that an array is written whole, as when a value switches that on. */
    return !(summary->written & ~summary->reads_old & ~summary->always_written);
}

static void prove(void *argument)
{
    wf_prove_bounds(argument);
    wf_prove_independence(argument);
    wf_derive_footprints(argument);
    wf_prove_overwrites(argument);
    wf_prove_wraps(argument);
}

weft_status wf_prove(const wf_body_summary *summary, const weft_kernel_ *kernel, const void *args,
                     const weft_box *range, wf_proof *proof, wf_derived *derived,
                     struct weft_interval *interior)
{
    for (uint32_t k = 0, s = 0; k < kernel->parameter_count; k++)
        for (uint32_t d = 0; d < kernel->parameters[k].rank; d++)
            derived[s++].form = WF_ALL;
    wf_arena arena = {0};
    struct wf_known_value few[FEW_TERMS];
    wf_prover prover = {
        .summary = summary,
        .kernel = kernel,
        .range = range,
        .valuation = {.args = args,
                      .known = summary->term_count <= FEW_TERMS
                                   ? memset(few, 0, summary->term_count * sizeof *few)
                                   : calloc(summary->term_count, sizeof *few),
                      .stamp = 1},
        .proof = proof,
        .derived = derived,
        .interior = interior,
        .workspace.arena = &arena,
        .budget = MAX_WORK};
    prover.problem = (wf_problem){.workspace = &prover.workspace,
                                  .valuation = &prover.valuation,
                                  .range = range,
                                  .budget = &prover.budget};
    *proof = (wf_proof){0};
    const weft_status status = prover.valuation.known
                                   ? wf_workspace_run(&prover.workspace, prove, &prover)
                                   : wf_no_memory();
    if (prover.valuation.known != few)
        free(prover.valuation.known);
    wf_arena_free(&arena);
    return status;
}

#include "codegen/explain.h"

#include <inttypes.h>
#include <string.h>

#include "codegen/emit/emitter.h"
#include "region/box.h"
#include "util/thread.h"

/* Terms share their parts, so the text of one may be far larger than the term. */
enum { LONGEST_TERM = 200, MAX_SHOWN_ACCESSES = 64, MAX_SHOWN_CODE = 32 << 10 };

typedef struct {
    wf_text *text;
    const wf_kernel *kernel;
    const void *args;
    const weft_box *range;
} explainer;

static void add_argument(const explainer *x, uint64_t offset)
{
    const weft_parameter_ *parameter = x->kernel->parameters + x->kernel->parameter_count - 1;
    while (parameter->offset > offset)
        parameter--;
    offset -= parameter->offset;
    if (parameter->rank)
        wf_text_format(x->text, "WEFT_EXTENT(%s, %" PRIu64 ")", parameter->name,
                       offset / sizeof(int64_t) - 1);
    else if (parameter->basic != WEFT_NOT_BASIC_)
        wf_text_add(x->text, parameter->name);
    else
        wf_text_format(x->text, "<byte %" PRIu64 " of %s>", offset, parameter->name);
}

static void add_term(const explainer *x, const wf_term *term, bool is_operand, size_t end)
{
    static const char *const separators[] = {"", " ? ", " : "};
    if (x->text->length > end) {
        wf_text_add(x->text, "...");
    } else if (term->kind == WF_TERM_CONSTANT) {
        wf_text_format(x->text, "%" PRId64, (int64_t)term->value);
    } else if (term->kind == WF_TERM_INDEX) {
        wf_text_add(x->text, x->kernel->written->index[term->value]);
    } else if (term->kind == WF_TERM_ARGUMENT) {
        add_argument(x, (uint64_t)term->value);
    } else if (term->kind == WF_TERM_WRAP ||
               (term->kind == WF_TERM_OPERATION && !term->operand[1])) {
        wf_text_format(x->text, term->type ? "(%s)" : "%s",
                       term->type ? wf_basic_type_name(term->type->kind)
                                  : wf_operator_text(term->op));
        add_term(x, term->operand[0], true, end);
    } else if (term->kind == WF_TERM_OPERATION || term->kind == WF_TERM_SELECT) {
        wf_text_add(x->text, is_operand ? "(" : "");
        for (size_t k = 0; k < WF_COUNT(term->operand) && term->operand[k]; k++) {
            if (term->kind == WF_TERM_SELECT || !k)
                wf_text_add(x->text, separators[k]);
            else
                wf_text_format(x->text, " %s ", wf_operator_text(term->op));
            add_term(x, term->operand[k], true, end);
        }
        wf_text_add(x->text, is_operand ? ")" : "");
    } else {
        wf_text_add(x->text, term->kind == WF_TERM_COUNTER ? "<round>" : "<data>");
    }
}

static void add_access(const explainer *x, const wf_element_access *access)
{
    const uint32_t guard = x->kernel->summary->sites[access->site->id].guard;
    wf_text_format(x->text, "    %s %s",
                   access->update   ? "updates"
                   : access->writes ? "writes "
                                    : "reads  ",
                   access->array->name);
    for (uint32_t d = 0; d < access->array->rank; d++) {
        wf_text_add(x->text, "[");
        add_term(x, access->index[d], false, x->text->length + LONGEST_TERM);
        wf_text_add(x->text, "]");
    }
    if (!wf_term_is(access->path, 1)) {
        wf_text_add(x->text, " if ");
        add_term(x, access->path, false, x->text->length + LONGEST_TERM);
    }
    wf_text_add(x->text, x->kernel->proof.guarded >> (guard - 1) & 1 ? ": guarded as it runs\n"
                                                                     : ": proved in bounds\n");
}

/* Accesses in several places of the body often read alike. Returns whether the last line, which
 * starts at `line`, is the first of its kind since `first`. If not, it is removed. */
static bool keep_if_new(wf_text *text, size_t first, size_t line)
{
    if (text->failed ||
        !memmem(text->data + first, line - first, text->data + line, text->length - line))
        return true;
    text->data[text->length = line] = '\0';
    return false;
}

static void add_accesses(const explainer *x, const wf_array *array)
{
    const wf_body_summary *const summary = x->kernel->summary;
    const size_t first = x->text->length;
    uint32_t count = 0;
    for (const wf_element_access *access = summary->accesses;
         access < summary->accesses + summary->access_count; access++) {
        if (access->array != array)
            continue;
        const size_t line = x->text->length;
        if (count < MAX_SHOWN_ACCESSES)
            add_access(x, access);
        count += count >= MAX_SHOWN_ACCESSES || keep_if_new(x->text, first, line);
    }
    if (count > MAX_SHOWN_ACCESSES)
        wf_text_format(x->text, "    and %u more accesses\n", count - MAX_SHOWN_ACCESSES);
    if (!count && !array->escapes)
        wf_text_add(x->text, "    The body does not use it.\n");
}

static void add_derived(const explainer *x, const wf_subscript *subscript)
{
    const wf_derived_numbers *const numbers =
        (const void *)((const char *)x->args + subscript->derived_at);
    wf_text_add(x->text, numbers->divisor == 1 ? "" : "(");
    for (uint32_t d = 0; d < x->kernel->rank; d++) {
        if (numbers->slope[d] && numbers->slope[d] != 1)
            wf_text_format(x->text, "%" PRId64 " * ", numbers->slope[d]);
        if (numbers->slope[d])
            wf_text_format(x->text, "%s + ", x->kernel->written->index[d]);
    }
    if (numbers->least == numbers->greatest)
        wf_text_format(x->text, "%" PRId64, numbers->least);
    else
        wf_text_format(x->text, "(%" PRId64 " to %" PRId64 ")", numbers->least, numbers->greatest);
    if (numbers->divisor != 1)
        wf_text_format(x->text, ") / %" PRId64, numbers->divisor);
    wf_text_add(x->text, subscript->form == WF_PERIODIC ? ", periodic" : "");
}

static void add_conflicts(const explainer *x, const wf_array *array)
{
    const wf_kernel *const kernel = x->kernel;
    const uint32_t bit = 1U << wf_array_number(kernel->summary->program, array);
    if (kernel->proof.accumulated & bit)
        wf_text_format(
            x->text,
            "    Iterations may meet in its updates. The CPU uses %s, and a GPU uses %s.\n",
            kernel->sums.copied & bit ? "private copies" : "atomics",
            kernel->sums.in_registers & bit ? "partial sums"
            : kernel->sums.in_tables & bit  ? "shared memory"
                                            : "atomics");
    if (kernel->proof.may_race & bit)
        wf_text_add(x->text,
                    "    A race could not be ruled out. The option check=1 looks for one.\n");
    else if (kernel->summary->written & ~kernel->proof.accumulated & bit && !array->escapes)
        wf_text_add(x->text, "    Proved: iterations do not race in it.\n");
    if (kernel->proof.overwritten & bit)
        wf_text_add(x->text, "    Proved: each iteration overwrites all that it declares, and "
                             "reads none of it first.\n");
}

static void add_array(const explainer *x, const wf_array *array, const wf_subscript *subscripts)
{
    wf_text_format(x->text, "\n  %s", array->name);
    for (uint32_t d = 0; d < array->rank && !array->is_scratch; d++) {
        wf_text_format(x->text, "[%s", wf_subscript_describe(&subscripts[d]).text);
        if (subscripts[d].derived_at) {
            wf_text_add(x->text, ", found to be ");
            add_derived(x, &subscripts[d]);
        }
        wf_text_add(x->text, "]");
    }
    wf_text_add(x->text, array->is_scratch ? " (scratch)\n" : "\n");
    add_accesses(x, array);
    if (array->escapes)
        wf_text_add(x->text, "    The body makes a pointer into it that cannot be followed, so "
                             "nothing is proved of what\n"
                             "    that touches.\n");
    if (!array->is_scratch)
        add_conflicts(x, array);
}

static void add_notation(const explainer *x, size_t start)
{
    static const char *const notes[][2] = {
        {"<data>", "a value that is known only when the kernel runs"},
        {"<round>", "how often a loop of the body has gone round"}};
    const size_t end = x->text->length;
    for (size_t k = 0; k < WF_COUNT(notes) && !x->text->failed; k++)
        if (memmem(x->text->data + start, end - start, notes[k][0], strlen(notes[k][0])))
            wf_text_format(x->text, "%s  %s is %s.\n", x->text->length == end ? "\n" : "",
                           notes[k][0], notes[k][1]);
}

static void add_interior(const explainer *x)
{
    const struct weft_interval *const interior =
        (const void *)((const char *)x->args + x->kernel->interior_at);
    wf_text_add(x->text,
                "\n  The CPU's loop leaves out wraps and clamps of indices in the interior");
    const char *separator = ", where ";
    for (uint32_t d = 0; d < x->kernel->rank; d++) {
        if (interior[d].lo <= x->range->dim[d].lo && interior[d].hi >= x->range->dim[d].hi)
            continue;
        wf_text_format(x->text, "%s%s is in [%" PRId64 ", %" PRId64 ")", separator,
                       x->kernel->written->index[d], interior[d].lo, interior[d].hi);
        separator = " and ";
    }
    wf_text_add(x->text, ".\n");
}

/* Member arrays are proved or guarded apart from the elements that they are in. */
static void add_inner_indices(const explainer *x)
{
    const wf_body_summary *const summary = x->kernel->summary;
    bool is_guarded = false;
    for (uint32_t k = 0; k < summary->inner_count; k++)
        is_guarded |=
            x->kernel->proof.guarded >> (summary->sites[summary->inner[k].site->id].guard - 1) & 1;
    if (is_guarded)
        wf_text_add(x->text,
                    "\n  An index into an array within an element is guarded as it runs.\n");
}

static void add_code(const explainer *x)
{
    const wf_kernel *const kernel = x->kernel;
    wf_text *const text = x->text;
    wf_text_format(text, "\n  The CPU runs %s. In generated code, weft_k_run is one iteration:\n\n",
                   kernel->needs_generated_loop ? "generated code"
                   : kernel->prefers_generated_loop
                       ? "the compiled-in loop, and in a long run generated code"
                       : "the loop that the program's compiler built");
    const size_t start = text->length;
    wf_emit_kernel(text, kernel,
                   &(wf_emit_options){.prefix = "weft_k",
                                      .contracts = kernel->written->flags & WEFT_CONTRACTS_,
                                      .atomic = kernel->proof.accumulated & ~kernel->sums.copied,
                                      .is_private = kernel->sums.copied,
                                      .has_interior = kernel->interior_at != 0});
    if (text->failed || text->length - start <= MAX_SHOWN_CODE)
        return;
    text->length = start + MAX_SHOWN_CODE;
    wf_text_add(
        text, "\n\n  The rest is left out. The sources that WEFT_SOURCES saves have all of it.\n");
}

static weft_status explain(void *self)
{
    const explainer *const x = self;
    const wf_kernel *const kernel = x->kernel;
    const wf_program *const program = kernel->summary->program;
    wf_text_format(x->text, "Kernel '%s' at %s:%u, over %s\n", kernel->name, kernel->written->file,
                   kernel->written->line, wf_box_describe(x->range).text);
    if (kernel->is_host_only) {
        wf_text_add(x->text, "\n  It is only for the CPU. Its body is not read, and its "
                             "declarations are trusted.\n");
        return WEFT_OK;
    }
    const size_t start = x->text->length;
    if (!kernel->summary->is_complete)
        wf_text_add(x->text, "\n  The body is too large to follow, so every access is guarded.\n");
    for (uint32_t k = 0, s = 0; k < program->array_count; s += program->arrays[k++].rank)
        add_array(x, &program->arrays[k],
                  program->arrays[k].is_scratch ? NULL : &kernel->subscripts[s]);
    add_inner_indices(x);
    add_notation(x, start);
    if (kernel->interior_at)
        add_interior(x);
    add_code(x);
    return WEFT_OK;
}

weft_status wf_explain(wf_text *text, const wf_kernel *kernel, const void *args,
                       const weft_box *range)
{
    return wf_run_on_large_stack(explain, &(explainer){text, kernel, args, range});
}

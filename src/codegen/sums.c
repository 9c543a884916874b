/* The parts of a GPU kernel's entry point that deal with its sums. sums.cuh has the templates. */
#include "kernel/sums.h"

#include <inttypes.h>

#include "codegen/parts.h"

static uint32_t parameter_of(const wf_kernel *kernel, uint32_t array)
{
    return kernel->summary->program->arrays[array].parameter;
}

static void add_type(wf_text *source, const wf_kernel *kernel, uint32_t array)
{
    static const char symbols[] = {
        [WF_ADD] = '+',     [WF_MULTIPLY] = '*', [WF_BIT_AND] = '&', [WF_BIT_OR] = '|',
        [WF_BIT_XOR] = '^', [WF_MINIMUM] = '<',  [WF_MAXIMUM] = '>'};
    const wf_sum *const sum = &kernel->summary->sums[array];
    wf_text_format(source, "weft_partial_sum<weft_type_%u", parameter_of(kernel, array));
    for (const wf_sum_field *field = sum->fields; field < sum->fields + sum->field_count; field++) {
        uint64_t identity = 0;
        wf_sum_identity(field, &identity);
        wf_text_format(source, ", weft_field<%s, '%c', %#" PRIx64 "UL, %" PRId64 ", %" PRId64 ">",
                       wf_basic_type_name(field->type->kind), symbols[field->op], identity,
                       field->offset, field->count);
    }
    wf_text_add(source, ">");
}

void wf_add_sums_start(wf_text *source, const wf_kernel *kernel)
{
    wf_text_add(source, "char *weft_shared = weft_scratch();\n");
    for (uint32_t k = 0; k < kernel->summary->program->array_count; k++) {
        const uint32_t n = parameter_of(kernel, k);
        if (kernel->sums.in_registers >> k & 1) {
            add_type(source, kernel, k);
            wf_text_format(source,
                           " weft_sum_%u;\nweft_sum_%u.start();\nauto *const weft_private_%u = "
                           "&weft_sum_%u;\n",
                           n, n, n, n);
        } else if (kernel->sums.in_tables >> k & 1) {
            wf_text_add(source, "const weft_table<");
            add_type(source, kernel, k);
            wf_text_format(source, "> weft_table_%u(weft_shared, 1", n);
            for (uint32_t d = 0; d < kernel->parameters[n].rank; d++)
                wf_text_format(source, " * weft_given.p%u.extent[%u]", n, d);
            wf_text_format(source,
                           ", weft_sums);\nauto *const weft_private_%u = weft_table_%u.own();\n", n,
                           n);
        }
    }
}

/* The end of a call whose last argument is a function that finds an element in the array's memory.
 */
static void add_home(wf_text *source, const wf_kernel *kernel, const wf_variant *variant,
                     uint32_t n, const char *call)
{
    wf_add_state(source, "weft_k", "weft_given", kernel, variant, 0);
    wf_text_format(source, "weft_k.p%u = weft_base_%u;\nreturn weft_k_", n, n);
    wf_text_format(source, "%s_%u(&weft_k%s);\n});\n", call, n,
                   kernel->sums.in_tables ? ", weft_number" : "");
}

void wf_add_sum_passes(wf_text *source, const wf_kernel *kernel, const wf_variant *variant)
{
    const wf_body_summary *const summary = kernel->summary;
    for (uint32_t left = kernel->sums.in_registers, nth = 0; left; nth++) {
        const uint32_t pass = wf_next_sum_pass(summary, left);
        wf_text_format(source,
                       "if (weft_sums.pass == %u) {\nweft_sum_place<%u, %u> weft_place = "
                       "{weft_whole, weft_sums};\n"
                       "weft_place.run<%d>(weft_body);\n",
                       nth, summary->sums[__builtin_ctz(pass)].kept, kernel->rank, variant->unroll);
        for (uint32_t k = 0; k < summary->program->array_count; k++) {
            if (!(pass >> k & 1))
                continue;
            wf_text_format(
                source,
                "weft_place.finish(weft_sum_%u, weft_shared, [&](const int64_t *weft_at) {\n",
                parameter_of(kernel, k));
            add_home(source, kernel, variant, parameter_of(kernel, k), "own");
        }
        wf_text_add(source, "}\n");
        left &= ~pass;
    }
}

void wf_add_tables_finish(wf_text *source, const wf_kernel *kernel, const wf_variant *variant)
{
    for (uint32_t k = 0; k < kernel->summary->program->array_count; k++) {
        if (!(kernel->sums.in_tables >> k & 1))
            continue;
        wf_text_format(source,
                       "weft_table_%u.finish([&](unsigned weft_number) {\nconst int64_t *const "
                       "weft_at = weft_whole.lo;\n",
                       parameter_of(kernel, k));
        add_home(source, kernel, variant, parameter_of(kernel, k), "home");
    }
}

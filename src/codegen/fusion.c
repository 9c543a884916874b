/* Generates the source of a fused kernel. Member m has the prefix weft_m<m>. */
#include <stdio.h>

#include "codegen/parts.h"

typedef struct {
    char text[16];
} prefix;

static prefix prefix_of(uint32_t member)
{
    prefix made;
    (void)snprintf(made.text, sizeof made.text, "weft_m%u", member);
    return made;
}

static void add_member(wf_text *source, const wf_recipe *recipe, uint32_t m,
                       const wf_variant *variant)
{
    const wf_kernel *const kernel = recipe->members[m].kernel;
    const prefix own = prefix_of(m);
    wf_emit_options options = wf_gpu_emit_options(kernel, own.text, variant);
    for (uint32_t k = 0, number = 0; k < kernel->buffer_count;
         number += kernel->buffers[k++]->rank != 0) {
        const wf_fused_array *const array = &recipe->arrays[recipe->members[m].arrays[k]];
        if (!kernel->buffers[k]->rank)
            continue;
        options.held |= (uint32_t)array->is_held << number;
        options.located |= (uint32_t)(array->is_held && !array->is_temporary && array->member == m)
                           << number;
        options.unit[number] = array->is_temporary ? 0 : variant->unit[array->place];
    }
    wf_emit_kernel(source, kernel, &options);
}

void wf_add_members(wf_text *source, const wf_fusion *fusion, const wf_variant *variant)
{
    const wf_recipe *const recipe = &fusion->recipe;
    for (uint32_t m = 0; m < recipe->member_count; m++)
        add_member(source, recipe, m, variant);
    for (const wf_fused_array *array = recipe->arrays; array < recipe->arrays + recipe->array_count;
         array++) {
        if (!array->is_temporary)
            wf_text_format(source, "typedef weft_m%u_type_%u weft_type_%u;\n", array->member,
                           array->parameter, array->place);
        if (!wf_fused_parameter(recipe, array)->rank)
            wf_add_reduction(source, prefix_of(array->member).text,
                             recipe->members[array->member].kernel, array->parameter, array->place);
    }
    /* The struct lets an element that is itself an array be copied. */
    wf_text_add(source, "template <class T> struct weft_held { T value; };\n"
                        "struct weft_args {\nconst void *fusion;\nuint64_t skipped;\n");
    for (uint32_t m = 0; m < recipe->member_count; m++)
        wf_text_format(source, "weft_m%u_args m%u;\n", m, m);
    wf_text_add(source, "};\n");
}

static void add_load(wf_text *source, const wf_fused_array *array, uint32_t k, uint32_t packed)
{
    const uint32_t m = array->member;
    const uint32_t n = array->parameter;
    wf_text_format(source, "typedef weft_held<weft_m%u_type_%u> weft_held_type_%u;\n", m, n, k);
    if (!array->is_temporary) {
        wf_text_format(source, "weft_m%u.p%u = (weft_type_%u *)weft_base_%u;\n", m, n, array->place,
                       array->place);
        wf_text_format(source, "weft_held_type_%u *const weft_address_%u = (weft_held_type_%u *)",
                       k, k, k);
        if (packed >> array->place & 1)
            wf_text_format(source, "weft_element_%u;\n", array->place);
        else
            wf_text_format(source, "weft_m%u_own_%u(&weft_m%u);\n", m, n, m);
    }
    if (array->loads && !array->is_temporary)
        wf_text_format(source, "weft_held_type_%u weft_held_%u = *weft_address_%u;\n", k, k, k);
    else
        wf_text_format(source, "weft_held_type_%u weft_held_%u = {};\n", k, k);
}

static void add_call(wf_text *source, const wf_recipe *recipe, uint32_t m, bool is_masked)
{
    const wf_kernel *const kernel = recipe->members[m].kernel;
    for (uint32_t k = 0; k < kernel->buffer_count; k++) {
        const uint32_t n = (uint32_t)(kernel->buffers[k] - kernel->parameters);
        const uint32_t own = recipe->members[m].arrays[k];
        const wf_fused_array *const array = &recipe->arrays[own];
        wf_text_format(source, "weft_m%u.p%u = (weft_m%u_type_%u *)%s_%u;\n", m, n, m, n,
                       array->is_held             ? "&weft_held"
                       : kernel->buffers[k]->rank ? "weft_base"
                                                  : "&weft_partial",
                       array->is_held ? own : array->place);
    }
    if (is_masked)
        wf_text_format(source, "if (!(weft_given.skipped >> %u & 1))\n", m);
    wf_text_format(source, "weft_m%u_run(&weft_m%u);\n", m, m);
}

void wf_add_fused_body(wf_text *source, const wf_fusion *fusion, const wf_variant *variant)
{
    const wf_recipe *const recipe = &fusion->recipe;
    for (uint32_t m = 0; m < recipe->member_count; m++) {
        char args[32];
        (void)snprintf(args, sizeof args, "weft_given.m%u", m);
        wf_add_state(source, prefix_of(m).text, args, recipe->members[m].kernel, variant, m);
    }
    for (uint32_t k = 0; k < recipe->array_count; k++)
        if (recipe->arrays[k].is_held)
            add_load(source, &recipe->arrays[k], k, variant->packed);
    for (uint32_t m = 0; m < recipe->member_count; m++)
        add_call(source, recipe, m, variant->is_masked);
    for (uint32_t k = 0; k < recipe->array_count; k++) {
        const wf_fused_array *const array = &recipe->arrays[k];
        if (array->is_held && array->stores && !array->is_temporary)
            wf_text_format(source, "*weft_address_%u = weft_held_%u;\n", k, k);
    }
}

#include "kernel/subscript.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

weft_status wf_subscript_declare(wf_subscript *subscript, const weft_kernel_ *kernel,
                                 const wf_body_summary *summary, const wf_array *array, uint32_t d)
{
    const wf_declared *const declared = &array->declared[d];
    const wf_term *const lo = summary->dimensions[wf_array_number(summary->program, array)][d].lo;
    *subscript =
        (wf_subscript){.parameter = &kernel->parameters[array->parameter],
                       .text = declared->text,
                       .form = declared->form,
                       .indices = declared->indices,
                       .is_stepped = declared->is_stepped,
                       .mixes_indices = declared->indices & (declared->indices - 1),
                       .is_index = declared->form == WF_EXACT && lo && lo->kind == WF_TERM_INDEX,
                       .is_readable = !declared->unreadable};
    if (!declared->is_non_affine)
        return WEFT_OK;
    return wf_invalid("the subscript '%s' of '%s' is not affine in the indices; say what it can "
                      "touch with WEFT_NEAR, WEFT_PERIODIC, WEFT_SPAN or WEFT_ALL",
                      wf_subscript_describe(subscript).text, array->name);
}

weft_status wf_check_divisions(const weft_kernel_ *kernel, const wf_body_summary *summary,
                               const void *args)
{
    enum { FEW_TERMS = 64 };
    const uint32_t count = summary->division_term_count;
    struct wf_known_value few[FEW_TERMS];
    struct wf_known_value *const known =
        count <= FEW_TERMS ? memset(few, 0, count * sizeof *few) : calloc(count, sizeof *few);
    if (!known)
        return wf_no_memory();
    const wf_division *const bad = wf_find_bad_division(summary, args, known);
    if (known != few)
        free(known);
    if (!bad)
        return WEFT_OK;
    if (bad->array->is_scratch)
        return wf_invalid("an extent of its scratch memory divides by zero");
    const wf_subscript subscript = {
        .text = kernel->parameters[bad->array->parameter].subscript[bad->d]};
    return wf_invalid("the subscript '%s' of '%s' has a divisor that is not positive",
                      wf_subscript_describe(&subscript).text, bad->array->name);
}

wf_subscript_text wf_subscript_describe(const wf_subscript *subscript)
{
    static const char *const spellings[][2] = {{"weft_near_(", "WEFT_NEAR("},
                                               {"weft_periodic_(", "WEFT_PERIODIC("},
                                               {"weft_between_(", "WEFT_SPAN("},
                                               {"weft_all_()", "WEFT_ALL"},
                                               {"", ""}};
    size_t k = 0;
    while (strncmp(subscript->text, spellings[k][0], strlen(spellings[k][0])) != 0)
        k++;
    wf_subscript_text described;
    (void)snprintf(described.text, sizeof described.text, "%s%s", spellings[k][1],
                   subscript->text + strlen(spellings[k][0]));
    return described;
}

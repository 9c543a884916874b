#include "kernel/strided.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

typedef struct version {
    struct version *next;
    const wf_kernel *original;
    wf_kernel kernel;
} version;

/* Like the kernels themselves, these are never freed. Two threads may add the same version, which
 * costs only memory and a compile. */
static _Atomic(version *) buckets[64];

static weft_status check_array(const wf_kernel *kernel, const weft_parameter_ *parameter)
{
    const wf_array *const array =
        kernel->summary->program->parameter_arrays[parameter - kernel->parameters];
    if (kernel->is_host_only)
        return wf_invalid("it is host-only, and so cannot take '%s', whose slice skips elements: "
                          "copy that to a buffer of its own first",
                          parameter->name);
    if (array->has_raw_steps)
        return wf_invalid("it moves a pointer over '%s', whose slice skips elements: index the "
                          "array in full, and pass it to helpers as a WEFT_ARRAY",
                          parameter->name);
    return WEFT_OK;
}

weft_status wf_kernel_for_sections(const wf_kernel **kernel, const wf_footprint *footprints)
{
    const wf_kernel *const original = *kernel;
    uint32_t strided = 0;
    uint32_t skipping = 0;
    for (uint32_t k = 0; k < original->buffer_count; k++) {
        const wf_section_form *const form = footprints[k].section.form;
        if (!form || !original->buffers[k]->rank || wf_section_has_pitches(form))
            continue;
        WF_TRY(check_array(original, original->buffers[k]));
        strided |= 1U << k;
        skipping |= (uint32_t)wf_section_skips(form) << k;
    }
    if (strided == original->strided && skipping == original->skipping)
        return WEFT_OK;
    _Atomic(version *) *const bucket = &buckets[wf_mix((uintptr_t)original) % WF_COUNT(buckets)];
    version *found = atomic_load(bucket);
    while (found && (found->original != original || found->kernel.strided != strided ||
                     found->kernel.skipping != skipping))
        found = found->next;
    if (!found) {
        found = calloc(1, sizeof *found);
        if (!found)
            return wf_no_memory();
        memcpy(&found->kernel, original, offsetof(wf_kernel, specialisations));
        found->original = original;
        found->kernel.strided = strided;
        found->kernel.skipping = skipping;
        wf_kernel_complete(&found->kernel);
        found->next = atomic_load(bucket);
        while (!atomic_compare_exchange_weak(bucket, &found->next, found))
            continue;
    }
    *kernel = &found->kernel;
    return WEFT_OK;
}

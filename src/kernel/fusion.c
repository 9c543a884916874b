#include "kernel/fusion.h"

#include <stdalign.h>

static weft_parameter_ parameter_for(const wf_recipe *recipe, const wf_fused_array *array)
{
    weft_parameter_ made = *wf_fused_parameter(recipe, array);
    made.offset += recipe->members[array->member].args_at;
    if (made.rank)
        made.role = !array->stores ? WEFT_ROLE_IN_
                    : array->loads ? WEFT_ROLE_INOUT_
                                   : WEFT_ROLE_OUT_;
    return made;
}

/* Computes `packable` of wf_kernel. The members' bodies were examined when they were fused, so only
 * the subscripts are left to check. */
static uint32_t packable_arrays(const wf_fusion *fusion)
{
    const wf_recipe *const recipe = &fusion->recipe;
    uint32_t packable = 0;
    for (const wf_fused_array *array = recipe->arrays; array < recipe->arrays + recipe->array_count;
         array++) {
        if (array->is_temporary)
            continue;
        const weft_parameter_ *const parameter = &fusion->parameters[array->place];
        if (parameter->rank != 1 || fusion->kernel.rank != 1)
            return 0;
        const wf_subscript *subscript = recipe->members[array->member].kernel->subscripts;
        while (subscript->parameter != wf_fused_parameter(recipe, array))
            subscript++;
        if (array->is_held && sizeof(float) % parameter->type.size == 0 && subscript->is_index)
            packable |= 1U << array->place;
        else if (array->is_held || array->stores || subscript->form != WF_EXACT ||
                 subscript->indices)
            return 0;
    }
    return packable;
}

void wf_fusion_complete(wf_fusion *fusion)
{
    const wf_recipe *const recipe = &fusion->recipe;
    const wf_member *const last = &recipe->members[recipe->member_count - 1];
    wf_kernel *const kernel = &fusion->kernel;
    *kernel = (wf_kernel){.kind = WF_FUSED_KERNEL,
                          .name = "fused",
                          .rank = last->kernel->rank,
                          .parameters = fusion->parameters,
                          .args_alignment = alignof(wf_fused_head),
                          .is_simple = true};
    for (const wf_member *member = recipe->members; member <= last; member++) {
        if (member->kernel->args_alignment > kernel->args_alignment)
            kernel->args_alignment = member->kernel->args_alignment;
        kernel->reduces |= member->kernel->reduces;
        kernel->is_simple &= member->kernel->is_simple;
        kernel->may_fault |= member->kernel->may_fault;
        kernel->is_host_only |= member->kernel->is_host_only;
    }
    kernel->args_size = wf_align(last->args_at + last->kernel->args_size, kernel->args_alignment);
    for (uint32_t k = 0; k < recipe->array_count; k++)
        if (!recipe->arrays[k].is_temporary)
            fusion->parameters[kernel->parameter_count++] =
                parameter_for(recipe, &recipe->arrays[k]);
    for (uint32_t k = 0; k < kernel->parameter_count; k++)
        kernel->overwritten |= (uint32_t)(fusion->parameters[k].role == WEFT_ROLE_OUT_) << k;
    kernel->packable = packable_arrays(fusion);
}

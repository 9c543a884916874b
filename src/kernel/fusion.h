/* A fusion runs several kernels, its members, as one: each iteration runs their bodies in turn.
 *
 * Devices treat a fusion as an ordinary kernel. Its arguments are a wf_fused_head, followed by the
 * arguments of each member. Its parameters are the members' arrays and reductions, each listed
 * once, without the temporary arrays. Each parameter is stored in the arguments of the first member
 * that uses it. */
#ifndef WF_KERNEL_FUSION_H
#define WF_KERNEL_FUSION_H

#include "kernel/kernel.h"

enum { WF_MAX_FUSED_KERNELS = 32, WF_MAX_FUSED_ARGUMENT_BYTES = 3072, WF_MAX_HELD_BYTES = 512 };

/* An array or reduction that one or more members use. */
typedef struct {
    uint8_t member, parameter; /* the first member that uses it, and as which parameter */
    uint8_t place;             /* its index among the fusion's parameters, unless it is temporary */
    bool is_held;              /* each iteration uses one element, which is held in a register */
    bool is_temporary;         /* it is held in a register, and never loaded or stored */
    bool loads, stores;        /* a temporary array loads zeros */
} wf_fused_array;

typedef struct {
    const wf_kernel *kernel;
    uint64_t args_at;
    /* For each buffer parameter of the member, an index into the recipe's `arrays`. */
    uint8_t arrays[WF_MAX_PARAMETERS];
} wf_member;

/* All that defines a fusion. Recipes are compared with memcmp, so the struct has no padding, and
 * unused entries are zero. */
typedef struct {
    uint32_t member_count, array_count;
    wf_member members[WF_MAX_FUSED_KERNELS];
    wf_fused_array arrays[WF_MAX_PARAMETERS];
} wf_recipe;

typedef struct wf_fusion {
    wf_kernel kernel;
    wf_recipe recipe;
    weft_parameter_ parameters[WF_MAX_PARAMETERS];
    struct wf_fusion *next;
} wf_fusion;

typedef struct {
    const wf_fusion *fusion;
    uint64_t skipped; /* a bit for each member that must not run */
} wf_fused_head;

/* Returns NULL if the kernel is not a fusion. */
static inline const wf_fusion *wf_fusion_of(const wf_kernel *kernel)
{
    return kernel->kind == WF_FUSED_KERNEL ? (const wf_fusion *)(const void *)kernel : NULL;
}

static inline const weft_parameter_ *wf_fused_parameter(const wf_recipe *recipe,
                                                        const wf_fused_array *array)
{
    return &recipe->members[array->member].kernel->parameters[array->parameter];
}

/* Fills in the fusion from its recipe, except for `next`. */
void wf_fusion_complete(wf_fusion *fusion);

#endif

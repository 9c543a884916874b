/* Several kernels as one: each iteration runs their bodies in turn.
 *
 * A fusion is a kernel to the devices. Its arguments are a wf_fused_head, and then each member's
 * own. Its parameters are the members' arrays and reductions, each once and without the temporary
 * ones, and lie in the arguments of the first member that names them. */
#ifndef WF_CODEGEN_FUSION_H
#define WF_CODEGEN_FUSION_H

#include "codegen/source.h"

enum { WF_MOST_MEMBERS = 32, WF_MOST_FUSED_ARGUMENTS = 3072, WF_MOST_HELD_BYTES = 512 };

typedef struct {
    uint8_t member, parameter; /* that name it first */
    uint8_t place;             /* among the fusion's parameters, unless it is temporary */
    bool is_held;              /* each iteration has one element, which stays in a register */
    bool is_temporary;         /* held, and not in memory at all */
    bool loads, stores;        /* a temporary loads zeros */
} wf_fused_array;

typedef struct {
    const weft_kernel_ *kernel;
    const void *identity; /* unlike the kernel's address, not reused after a dlclose */
    uint64_t args_at;
    uint8_t arrays[WF_MAX_PARAMETERS]; /* of its parameters that are no values */
} wf_member;

/* Compared as bytes, so it has no padding, and what is not in use is zero. */
typedef struct {
    uint32_t member_count, array_count;
    wf_member members[WF_MOST_MEMBERS];
    wf_fused_array arrays[WF_MAX_PARAMETERS];
} wf_recipe;

typedef struct wf_fusion {
    weft_kernel_ kernel; /* has no `reach` */
    wf_recipe recipe;
    weft_parameter_ parameters[WF_MAX_PARAMETERS];
    void *identity;
    struct wf_fusion *next;
} wf_fusion;

typedef struct {
    const wf_fusion *fusion;
    uint64_t skipped; /* a bit for each member */
} wf_fused_head;

/* NULL for a kernel of the user's. */
static inline const wf_fusion *wf_fusion_of(const weft_kernel_ *kernel)
{
    return kernel->reach ? NULL : (const wf_fusion *)(const void *)kernel;
}

static inline const weft_parameter_ *wf_fused_parameter(const wf_recipe *recipe,
                                                        const wf_fused_array *array)
{
    return &recipe->members[array->member].kernel->parameters[array->parameter];
}

/* Fills in all from the recipe, but for `next` and the kernel's loops. */
void wf_fusion_complete(wf_fusion *fusion);

#endif

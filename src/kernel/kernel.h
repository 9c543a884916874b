/* Kernels as the rest of the library sees them: their parameters, their subscripts, and what the
 * compiler has proved of their bodies. This folder also computes a launch's footprints. It knows no
 * context, buffer or device, and may call only compiler/, region/ and util/.
 *
 * A parameter is a value, an array or a reduction. The last two take a buffer as their argument,
 * and are called buffer parameters.
 *
 * Each WEFT_KERNEL has one general kernel, which has only the declared subscripts. Unless one proof
 * holds for all its launches, each launch replaces it with a specialisation: see specialise.h. */
#ifndef WF_KERNEL_KERNEL_H
#define WF_KERNEL_KERNEL_H

#include <stdatomic.h>

#include "compiler/analysis/proof.h"
#include "kernel/subscript.h"

enum { WF_MAX_REDUCED_BYTES = 1024 }; /* for all reductions of one kernel together */
enum { WF_MAX_SUBSCRIPTS = WF_MAX_PARAMETERS * WEFT_MAX_RANK };

/* One more flag of a weft_kernel_: see counted.h. */
enum { WF_IS_COUNTED = 1 << 30 };

typedef enum {
    WF_WRITTEN_KERNEL, /* defined by WEFT_KERNEL or one of its kin */
    WF_FUSED_KERNEL,   /* the first field of a wf_fusion */
} wf_kernel_kind;

/* How devices treat the arrays in whose updates iterations meet: see sums.h. The masks have a bit
 * for each of the program's arrays. Any other such array is updated with atomics. */
typedef struct {
    uint32_t copied;       /* on the host, each part of the range has a private copy */
    uint32_t in_registers; /* on a GPU, each thread has a partial sum of one element */
    uint32_t in_tables;    /* on a GPU, each block has copies in its shared memory */
    bool is_ordered; /* one is a sum along a dimension, so the copies merge in a fixed order */
    bool is_jammed;  /* the host's loop goes over several rows at once */
} wf_sum_plan;

/* The wf_kernel of a written kernel is never freed, so its address identifies the kernel even after
 * a dlclose. */
typedef struct {
    wf_kernel_kind kind;
    const char *name;
    uint32_t rank, parameter_count;
    const weft_parameter_ *parameters;
    size_t args_size, args_alignment;
    bool is_team, reduces;
    bool is_simple; /* the body and its helpers are short, and have no loop */
    bool may_fault; /* a guard or an assertion may stop it: see fault.h */

    /* These have a bit for each buffer parameter. The first is set if each iteration writes all of
     * its subscripts, and reads none of that first. The second is set if a GPU thread may load or
     * store four elements in one access: they are small, and the subscript is the only index. */
    uint32_t overwritten, packable;

    bool is_host_only; /* it is a WEFT_HOST_KERNEL, or a fusion with one */

    /* The remaining fields are set only for written kernels. */
    const weft_kernel_ *written;
    const wf_body_summary *summary;
    wf_proof proof;
    wf_sum_plan sums;
    uint32_t watched; /* the program's arrays in which the code looks for races: see races.h */
    /* The places in the arguments of the interior's bounds and of a wf_race_numbers, or 0. */
    uint32_t interior_at, races_at;
    uint32_t subscript_count, buffer_count;
    const wf_subscript *subscripts;
    const weft_parameter_ *buffers[WF_MAX_PARAMETERS]; /* the buffer parameters */
    bool is_stepped, mixes_indices, has_derived;       /* true if so for any subscript */
    bool uses_atomics;
    /* A bit for each of `buffers`, set if code cannot work on a private copy of its element. */
    uint32_t needs_memory;
    /* A bit for each of `buffers`, set if its argument has strides, and if the last of those is not
     * 1 either: see strided.h. */
    uint32_t strided, skipping;

    bool gains_from_generated_loop; /* see rounding.h */

    /* NULL in a specialisation, and in a general kernel that serves every launch. */
    struct wf_specialisations *specialisations;

    /* Whether the host needs a generated loop, since the compiled-in one lacks a guard, say. The
     * first launch then attaches the code: see device/host/code.h. */
    bool needs_generated_loop;
    bool relies_on_generated_loop; /* for more than speed */
    _Atomic(struct wf_host_code *) host_code;

    /* It needs no generated loop, but gets one in a long run: see device/host/tiering.h. */
    bool prefers_generated_loop;
    _Atomic int64_t host_work; /* a guess, in nanoseconds */

    /* What the CUDA and HIP compilers said about the kernel under the option `check`. Each is NULL
     * before the compile, "" after a success, and otherwise the compiler's log. */
    _Atomic(const char *) complaints[2];
} wf_kernel;

static inline bool wf_is_reduction(uint32_t role)
{
    return role >= WEFT_ROLE_SUM_;
}

static inline bool wf_is_array(uint32_t role)
{
    return role != WEFT_ROLE_VALUE_ && !wf_is_reduction(role);
}

/* The entry of `unit` in wf_emit_options that buffer parameter k needs on every device. */
static inline uint8_t wf_unit_dimension(const wf_kernel *kernel, uint32_t k)
{
    return (uint8_t)(kernel->strided >> k & 1
                         ? kernel->buffers[k]->rank + (kernel->skipping >> k & 1)
                         : 0);
}

/* Whether the program's own compiler has built no loop that could stand in for a generated one. */
static inline bool wf_has_only_generated_loop(const wf_kernel *kernel)
{
    return wf_is_from_text(kernel->written) || kernel->strided;
}

/* The slow path of wf_kernel_get. */
weft_status wf_kernel_make(const weft_kernel_ *written, const wf_kernel **kernel);

/* Returns the general kernel. The first call in the process parses and summarises the text, and
 * refuses a kernel that is invalid or could not run on a GPU. */
static inline weft_status wf_kernel_get(const weft_kernel_ *written, const wf_kernel **kernel)
{
    *kernel = __atomic_load_n(written->state, __ATOMIC_ACQUIRE);
    return WF_UNLIKELY(!*kernel) ? wf_kernel_make(written, kernel) : WEFT_OK;
}

/* Sets the fields that follow from the kernel's `proof` and `subscripts`. */
void wf_kernel_complete(wf_kernel *kernel);

/* The slow path of wf_kernel_reach. */
void wf_reach_derived(const wf_kernel *kernel, const void *args, const int64_t *at,
                      weft_reach_ *reaches);

/* Evaluates every subscript of a written kernel for one iteration. */
static inline void wf_kernel_reach(const wf_kernel *kernel, const void *args, const int64_t *at,
                                   weft_reach_ *reaches)
{
    if (WF_UNLIKELY(wf_is_from_text(kernel->written)))
        __builtin_memset(reaches, 0, kernel->subscript_count * sizeof *reaches);
    else
        kernel->written->reach(args, at, reaches);
    if (WF_UNLIKELY(kernel->written->flags & WF_IS_COUNTED))
        reaches[kernel->subscript_count - 1] = weft_exact_(0);
    if (WF_UNLIKELY(kernel->has_derived))
        wf_reach_derived(kernel, args, at, reaches);
}

/* Whether `type` names a struct of the kernel's WEFT_COMMON, and that is not the parameter's. */
bool wf_is_another_struct(const wf_kernel *kernel, const weft_parameter_ *parameter,
                          const char *type);

#endif

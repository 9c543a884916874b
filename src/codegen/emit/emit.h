/* Writes a kernel's tree as source text: C11 for the host, or C++ for CUDA and HIP.
 *
 * The text says all that the tree does, so it means the same in both languages. Every name gets a
 * number, so none can be a keyword or a name of the vendor's. What differs between the languages is
 * in macros, which host.h.in and prelude.cuh define.
 *
 * For a prefix P it defines:
 *
 *     P_type_K      the type of parameter K
 *     P_args        the struct of arguments, with the member pK for each
 *     P_state       what one iteration needs: `args`, `at[]`, `pK` for the memory of each array
 *                   and reduction, and `scratch`, `boundary` and `faults` where they apply
 *     P_run         runs the iteration of a P_state
 *     P_own_K       gives the element of array K at its exact subscripts, if asked for
 *     P_home_K      gives any element of a dense array K, in the array's own memory
 *     P_identity_K and P_combine_K, for a reduction with its own combiner
 */
#ifndef WF_CODEGEN_EMIT_EMIT_H
#define WF_CODEGEN_EMIT_EMIT_H

#include "kernel/kernel.h"
#include "util/text.h"

/* The masks of 32 bits have one for each of the program's arrays. */
typedef struct {
    const char *prefix;
    bool is_for_gpu;
    bool contracts;      /* a * b + c in one expression becomes a fused multiply-add */
    uint32_t atomic;     /* its updates are made atomic */
    uint32_t is_private; /* no other thread uses its memory, so even the text's atomics are plain */
    uint32_t dense;    /* its pointer in the state is that of a row-major copy of its whole slice */
    uint32_t held;     /* its pointer in the state is that of the iteration's one element */
    uint32_t located;  /* it needs its P_own_K */
    bool has_interior; /* the state's `is_interior` tells idle wraps to do nothing */
    bool has_pairs;    /* the state's `is_paired` says that its `halvings` are set */
    bool unrolls;      /* every loop has a short constant count, and is unrolled */
    bool crosses_boundary; /* every array is strided, and may be joined at its ends */
    /* 0, or it is strided and dimension unit - 1 is contiguous, if there is such a dimension. The
     * emitter adds the arrays that the kernel itself has as strided. */
    uint8_t unit[WF_MAX_PARAMETERS];
} wf_emit_options;

/* Whether `unrolls` may be set. A compiler folds the subscripts of a stencil, and vectorises it,
 * only once its loops are unrolled. For a longer body that would take too long to compile. */
static inline bool wf_can_unroll(const wf_kernel *kernel)
{
    enum { MAX_UNROLLED_OPERATIONS = 4000 };
    return !kernel->may_fault && !kernel->summary->has_long_loop &&
           kernel->summary->operations <= MAX_UNROLLED_OPERATIONS;
}

/* The recursion is as deep as the kernel's text, so this needs a large stack. */
void wf_emit_kernel(wf_text *source, const wf_kernel *kernel, const wf_emit_options *options);

#endif

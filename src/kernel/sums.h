/* Sums: the arrays in whose updates iterations meet, as in y[j] += a[i][j] * x[i] or h[bin[i]]++.
 * The word covers all reductions: products, bitwise updates, and atomic minima and maxima too.
 *
 * In a sum along a dimension, the subscripts leave out an index of the range and depend on no data.
 * Its partial results merge in an order that depends only on the range. Any other sum is a scatter,
 * whose order depends on timing. */
#ifndef WF_KERNEL_SUMS_H
#define WF_KERNEL_SUMS_H

#include "kernel/kernel.h"

/* In bytes: the largest element that a GPU thread sums in registers, and all tables of a block. */
enum { WF_MAX_REGISTER_SUM = 32, WF_MAX_TABLE_BYTES = 32 * 1024 };

/* For a kernel whose proof and subscripts are those of this launch. */
wf_sum_plan wf_plan_sums(const wf_kernel *kernel, const void *args, const weft_box *range);

/* About how many updates of the array these iterations make, given the box that they touch. */
double wf_count_updates(const wf_kernel *kernel, uint32_t array, const weft_box *range,
                        const weft_box *touched);

/* Whether iterations meet in an update that the text does not make atomic, and that has no copies.
 */
static inline bool wf_needs_atomics_on_host(const wf_kernel *kernel)
{
    return kernel->proof.accumulated & kernel->summary->plainly_updated & ~kernel->sums.copied;
}

/* A GPU goes over the range once for each set of kept indices among the sums in registers. Given
 * the arrays that are left, this returns those of the next pass. */
uint32_t wf_next_sum_pass(const wf_body_summary *summary, uint32_t left);

/* Stores the identity of a field's operator in one number of its type. */
void wf_sum_identity(const wf_sum_field *field, void *number);

#endif

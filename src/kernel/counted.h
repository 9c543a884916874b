/* Counted kernels, whose range ends at a number in a buffer (weft_up_to).
 *
 * Such a kernel is its original with one more parameter, and with its body inside a test of the
 * first index. So proofs, fusions, derivatives and GPUs need to know nothing of it. The host runs
 * the original's compiled-in loop, over the part of its box that is below the count. */
#ifndef WF_KERNEL_COUNTED_H
#define WF_KERNEL_COUNTED_H

#include "kernel/kernel.h"

/* `general` is a general kernel, and `type` that of an integer with 32 or 64 bits. */
weft_status wf_kernel_counted(const wf_kernel *general, const weft_type *type,
                              const wf_kernel **counted);

/* For the arguments of a counted kernel, in the host's memory. */
int64_t wf_count_in_arguments(const wf_kernel *kernel, const void *args);

#endif

/* Versions of a kernel for arrays that pitches cannot describe, such as a column of a matrix. The
 * arguments of those arrays have strides in place of pitches, so every device needs generated code.
 */
#ifndef WF_KERNEL_STRIDED_H
#define WF_KERNEL_STRIDED_H

#include "kernel/footprint.h"

/* Replaces *kernel with its version for the sections of these footprints, which may be the kernel
 * itself. It must need no further specialisation. */
weft_status wf_kernel_for_sections(const wf_kernel **kernel, const wf_footprint *footprints);

#endif

/* Finds the kernels whose generated loop would be much faster than the compiled-in one, and would
 * give the same bits. The host may then change from one loop to the other at any moment. */
#ifndef WF_KERNEL_ROUNDING_H
#define WF_KERNEL_ROUNDING_H

#include "kernel/kernel.h"

/* The bits are the same only between the compiled-in loop for WEFT_ISA_BASE_, and generated code
 * without contraction. This walks the kernel's tree, so it needs a large stack. */
bool wf_gains_from_generated_loop(const wf_kernel *kernel);

#endif

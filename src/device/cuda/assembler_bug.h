/* Detects code that NVIDIA's assembler is known to compile wrongly. */
#ifndef WF_DEVICE_CUDA_ASSEMBLER_BUG_H
#define WF_DEVICE_CUDA_ASSEMBLER_BUG_H

#include <stdbool.h>

/* From sm_90 on, ptxas merges 32-bit minima or maxima into instructions with three operands, and
 * may drop the negation of one operand: max(m, -x) becomes max(m, x). This was seen with CUDA 13.0.
 * Returns whether the PTX has a negated operand of such an instruction. If so, it must be assembled
 * without optimisation. */
bool wf_cuda_may_lose_a_negation(const char *ptx, const char *target);

#endif

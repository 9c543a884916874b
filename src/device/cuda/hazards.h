/* Code that NVIDIA's assembler is known to get wrong. */
#ifndef WF_DEVICE_CUDA_HAZARDS_H
#define WF_DEVICE_CUDA_HAZARDS_H

#include <stdbool.h>

/* From sm_90 on, ptxas joins 32-bit minima or maxima into instructions of three operands, and may
 * drop the negation of one: max(m, -x) becomes max(m, x). Seen with CUDA 13.0. Says whether the PTX
 * has a negated operand of such an instruction, in which case it must not be optimised. */
bool wf_cuda_may_lose_a_negation(const char *ptx, const char *target);

#endif

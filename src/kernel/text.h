/* Kernels that are made from text while the program runs. They have no compiled-in loop, so the
 * host always needs generated code for them. */
#ifndef WF_KERNEL_TEXT_H
#define WF_KERNEL_TEXT_H

#include "kernel/kernel.h"

/* Returns the general kernel. `draft` needs only a name, a body, a rank, a file, a line, flags and
 * parameters, which need no offsets and no subscripts. Every subscript is WEFT_ALL, and the indices
 * are i0, i1 and so on. Everything is copied, and equal drafts give one kernel, which is never
 * freed. */
weft_status wf_kernel_from_text(const weft_kernel_ *draft, const char *common,
                                const wf_kernel **kernel);

#endif

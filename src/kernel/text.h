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

/* Gives the parameter the next place in the kernel's arguments, as if they were a struct. */
void wf_place_argument(weft_kernel_ *written, weft_parameter_ *parameter);

/* The same type, with a name that any kernel's text knows. That is NULL unless it is an integer of
 * up to 64 bits, a float, a double or a complex number. */
weft_type wf_type_of_number(const weft_type *type);

#endif

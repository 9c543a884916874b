/* The C source of a kernel's loop for the host. It serves where the loop that the program's
 * compiler built does not: with guards, or where iterations meet in an update.
 *
 * It defines WF_HOST_ENTRY, a weft_loop_function_ that keeps the order of the compiled-in loop's
 * reductions, and WF_HOST_RAISE, a pointer to the function that it calls with a wf_kernel_fault. */
#ifndef WF_CODEGEN_HOST_H
#define WF_CODEGEN_HOST_H

#include "kernel/kernel.h"
#include "util/text.h"

#define WF_HOST_ENTRY "weft_loop"
#define WF_HOST_RAISE "weft_raise"

/* The text is the same for every processor. Whether the processor has fused multiply-adds is
 * decided by the flags with which it is compiled. */
weft_status wf_source_for_host(wf_text *source, const wf_kernel *kernel);

#endif

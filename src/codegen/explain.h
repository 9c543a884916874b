/* Says in words what the compiler has found about a launch. */
#ifndef WF_CODEGEN_EXPLAIN_H
#define WF_CODEGEN_EXPLAIN_H

#include "kernel/kernel.h"
#include "util/text.h"

/* Appends the kernel's accesses, what was proved of them, and its generated code. `args` and
 * `range` are those of a launch for which the kernel was specialised. */
weft_status wf_explain(wf_text *text, const wf_kernel *kernel, const void *args,
                       const weft_box *range);

#endif

/* Runs the system's C compiler as another process. */
#ifndef WF_DEVICE_HOST_C_COMPILER_H
#define WF_DEVICE_HOST_C_COMPILER_H

#include "util/text.h"

/* `command` and `flags` are words that spaces part, and no shell sees them. The caller frees
 * *output, which is what the compiler wrote. Fails with WEFT_ERR_NO_DEVICE if the compiler cannot
 * be started, and with WEFT_ERR_COMPILE and its log if it writes no ELF object. The compiler
 * inherits the calling thread's processors. */
weft_status wf_run_c_compiler(const char *command, const char *flags, const wf_text *source,
                              void **output, size_t *size);

#endif

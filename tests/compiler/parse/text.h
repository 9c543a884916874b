/* Kernels whose text is made while a test runs. They have no loop from the program's compiler, so
 * every result comes from generated code. Each has the index `i`, and these parameters:
 *
 *     WEFT_VALUE(int, one), WEFT_IN(int64_t, in, WEFT_ALL, WEFT_ALL),
 *     WEFT_INOUT(int64_t, out, WEFT_ALL, WEFT_ALL)
 */
#ifndef TESTS_COMPILER_PARSE_TEXT_H
#define TESTS_COMPILER_PARSE_TEXT_H

#include <weft.h>

/* The flags that a kernel of the including file would have. */
#define OWN_FLAGS (WEFT_LANGUAGE_ | WEFT_SIGN_OF_CHAR_ | WEFT_ORDER_OF_ARGUMENTS_)

/* A copy of a kernel with other texts, or NULL if memory runs out. `common` may be NULL, which
 * keeps the kernel's own. The body gets a trap that is never reached, since only generated code can
 * report a trap. The copy lasts until the process ends, as the library expects. */
const weft_kernel_ *kernel_with_text(const weft_kernel_ *like, const char *common, const char *body,
                                     uint32_t flags);

/* A kernel that has the parameters above. */
const weft_kernel_ *kernel_of_text(const char *common, const char *body, uint32_t flags);

weft_event launch_text(weft_queue *queue, const weft_kernel_ *kernel, int64_t iterations,
                       weft_buffer in, weft_buffer out);

#endif

/* The kinds of step in the model test, and the launch of those that are kernels. */
#ifndef TESTS_MODEL_KERNELS_H
#define TESTS_MODEL_KERNELS_H

#include <weft.h>

/* Kernels other than MIX exist up to this rank. */
enum { FULL_RANK = 3 };

typedef enum {
    MIX,
    STENCIL,
    PERIODIC,
    STRIDED,
    REVERSED,
    SUM,
    MAXIMUM,
    HISTOGRAM,
    KERNEL_KINDS,
    TASK_UPDATE = KERNEL_KINDS,
    TASK_WRITE,
    TASK_COMMUTE,
    FILL,
    COPY,
    FLUSH,
    PREFETCH,
    SCAN, /* these two only at rank 1 */
    SORT,
    FAILING,
    STEP_KINDS,
} step_kind;

/* `written` is the box that `to` names. Some kernels have a plain twin, which has WEFT_ALL for
 * every subscript and `+=` in place of an atomic. */
weft_event launch_kernel(weft_queue *queue, step_kind kind, bool prefers_plain, weft_box range,
                         uint32_t salt, weft_box written, weft_buffer from, weft_buffer to);

#endif
